#pragma once

#include <cstddef>
#include <hilo/api.hpp>
#include <hilo/type.hpp>
#include <initializer_list>
#include <iosfwd>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace hilo {

/// A dense, row-major array in host memory. Copies of a Tensor share that memory; `clone` does not.
class HILO_API Tensor {
 public:
  /// The alignment of the memory that a Tensor owns, and what a device needs to share memory with the host.
  static constexpr std::size_t alignment = 64;

  static Tensor zeros(const Type& type);
  static Tensor uninitialized(const Type& type);
  /// Copies `bytes`, which must be `type.byte_size()` long.
  static Tensor from_bytes(const Type& type, std::span<const std::byte> bytes);

  template <Element T>
  static Tensor of(std::span<const T> values, Dims dims) {
    return from_bytes(Type(dtype_of<T>(), std::move(dims)), std::as_bytes(values));
  }
  template <Element T>
  static Tensor of(std::initializer_list<T> values, Dims dims) {
    return of(std::span<const T>(values.begin(), values.size()), std::move(dims));
  }
  template <Element T>
  static Tensor scalar(T value) {
    return of<T>({value}, {});
  }

  /// Refers to the caller's memory, read-only. `owner` is released when the last Tensor or Buffer over the
  /// memory goes; without one, the caller keeps the memory alive for that long.
  static Tensor borrow(const Type& type, std::span<const std::byte> bytes,
                       std::shared_ptr<const void> owner = {});
  /// As `borrow`, but writable.
  static Tensor borrow_mutable(const Type& type, std::span<std::byte> bytes,
                               std::shared_ptr<const void> owner = {});

  const Type& type() const noexcept { return type_; }
  bool is_writable() const noexcept { return writable_; }

  std::span<const std::byte> bytes() const noexcept { return bytes_; }
  /// Throws if the tensor is read-only.
  std::span<std::byte> mutable_bytes();

  /// Throws unless `T` is the element type.
  template <Element T>
  std::span<const T> values() const {
    require_elements(dtype_of<T>(), alignof(T));
    return {reinterpret_cast<const T*>(bytes_.data()), bytes_.size() / sizeof(T)};
  }
  template <Element T>
  std::span<T> mutable_values() {
    require_elements(dtype_of<T>(), alignof(T));
    return {reinterpret_cast<T*>(mutable_bytes().data()), bytes_.size() / sizeof(T)};
  }
  template <Element T>
  std::vector<T> to_vector() const {
    const auto all = values<T>();
    return {all.begin(), all.end()};
  }

  /// An owned, writable copy.
  Tensor clone() const;
  /// The same memory under another type of the same byte size.
  Tensor reinterpret(const Type& type) const;

 private:
  Tensor(const Type& type, std::span<const std::byte> bytes, std::shared_ptr<const void> owner,
         bool writable);
  void require_elements(DType dtype, std::size_t element_alignment) const;

  Type type_;
  std::span<const std::byte> bytes_;
  std::shared_ptr<const void> owner_;
  bool writable_;
};

/// Prints nested lists on one line, such as "[[7, 11], [9, 13]]". A large tensor shows its edges only.
HILO_API std::ostream& operator<<(std::ostream& out, const Tensor& tensor);

}  // namespace hilo
