#pragma once

#include <atomic>
#include <optional>

#include "engine/engine.hpp"
#include "iree/runtime.hpp"

namespace hilo::iree {

/// An array that is complete, since IREE's calls return only then.
class ArrayMemory final : public engine::Memory {
 public:
  /// Over a tensor's own memory on the CPU, which must be aligned; else a copy. `is_lent` says that the
  /// tensor's owner may change it once this object has gone.
  ArrayMemory(const Device& device, const Tensor& tensor, bool is_lent);
  /// A result of `module`, which has this type there.
  ArrayMemory(const Device& device, Array array, const Type& type, std::shared_ptr<const Module> module);

  void wait() const override {}
  const std::byte* host_bytes() const override;
  void read(std::size_t offset, std::span<std::byte> destination) const override;

  const Array& array() const noexcept { return array_; }
  /// The type that `array` has. It has as many bytes as the buffer's.
  const Type& type() const noexcept { return type_; }
  bool is_lent() const noexcept { return is_lent_; }
  Tensor clone() const;

 private:
  const Device& device_;
  Type type_;
  bool is_lent_ = false;
  // These two outlive the array. The tensor's owner is then not released under the interpreter's lock.
  std::optional<Tensor> tensor_;
  std::shared_ptr<const Module> module_;
  Array array_;
  mutable std::atomic<const std::byte*> host_bytes_ = nullptr;
};

}  // namespace hilo::iree
