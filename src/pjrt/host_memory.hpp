#pragma once

#include <atomic>
#include <forward_list>
#include <optional>

#include "core/spin_lock.hpp"
#include "engine/engine.hpp"
#include "pjrt/lanes.hpp"

namespace hilo::pjrt {

/// An array of the CPU engine: plain host memory in a Tensor's form, which each lane sees through a PJRT
/// buffer of its own, made on first use.
class HostMemory final : public engine::Memory {
 public:
  /// Over an aligned tensor. Runs may overwrite it only if `is_private`.
  HostMemory(const Tensor& tensor, bool is_private);
  /// Over a finished, row-major, unpacked result.
  HostMemory(const Type& type, Owned<PJRT_Buffer> result, const Lane& lane);

  /// A finished result of any layout and element type.
  static std::unique_ptr<HostMemory> from_result(const Type& type, const std::optional<Layout>& layout,
                                                 Owned<PJRT_Buffer> result, const Lane& lane);

  void wait() const override {}
  const std::byte* host_bytes() const override;
  void read(std::size_t offset, std::span<std::byte> destination) const override;

  Tensor borrowed() const;
  /// The lane that computed it, if any.
  const Lane* home() const noexcept { return home_lane_; }

  // The caller of each of the following holds `lane`, and its run ends before it lets go of this memory.

  /// A buffer for a run that only reads it.
  PJRT_Buffer* lend(const Lane& lane, const std::optional<Layout>& layout);
  /// A buffer that a run may consume without harm to this memory.
  Owned<PJRT_Buffer> expendable(const Lane& lane, const std::optional<Layout>& layout) const;
  /// A buffer that a run may consume and overwrite. After that, only `bequeath` may be called.
  Owned<PJRT_Buffer> surrender(const Lane& lane, const std::optional<Layout>& layout);
  /// Keeps the memory alive for a result that a run wrote over it.
  void bequeath(HostMemory& result) const;

 private:
  struct LaneView {
    const Lane* lane;
    std::optional<Layout> layout;
    Owned<PJRT_Buffer> buffer;
  };

  Type type_;
  /// Keeps the bytes alive. Null while `home_buffer_` does so itself.
  std::shared_ptr<const void> owner_;
  Owned<PJRT_Buffer> home_buffer_;
  const Lane* home_lane_ = nullptr;
  /// Null until it is needed: most results only feed the next run.
  mutable std::atomic<const std::byte*> bytes_ = nullptr;
  bool is_private_ = true;
  SpinLock views_lock_;
  std::forward_list<LaneView> views_;
};

}  // namespace hilo::pjrt
