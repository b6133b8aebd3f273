#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "engine/engine.hpp"
#include "pjrt/api.hpp"

namespace hilo::pjrt {

/// An array in an accelerator's memory.
class DeviceMemory final : public engine::Memory {
 public:
  /// `is_plain` if the device keeps it in row-major order, without tiles.
  DeviceMemory(const Type& type, Owned<PJRT_Buffer> buffer, bool is_plain);
  /// For a view of memory that `lender`, which may be null, keeps alive.
  static std::unique_ptr<DeviceMemory> over(const Type& type, Owned<PJRT_Buffer> view,
                                            std::shared_ptr<const void> lender);
  ~DeviceMemory() override;

  void wait() const override;
  const std::byte* host_bytes() const override { return nullptr; }
  void read(std::size_t offset, std::span<std::byte> destination) const override;
  const void* address() override;

  PJRT_Buffer* buffer() const noexcept { return buffer_.get(); }
  std::unique_ptr<DeviceMemory> copy_to(PJRT_Device* device) const;

  /// Whether others know its address. No run may then consume it.
  bool is_shared() const noexcept { return is_view_ || is_pinned_; }
  const std::shared_ptr<const void>& lender() const noexcept { return lender_; }

 private:
  const Api& api() const noexcept { return *buffer_.get_deleter().api; }
  void read_whole(std::span<std::byte> destination) const;
  bool try_read_range(std::size_t offset, std::span<std::byte> destination) const;

  Type type_;
  std::shared_ptr<const void> lender_;
  Owned<PJRT_Buffer> buffer_;
  bool is_plain_;
  bool is_view_ = false;
  /// The plugin does not guard its count of external references.
  std::mutex pin_mutex_;
  std::atomic<bool> is_pinned_ = false;
};

using Borrowed = std::vector<std::shared_ptr<const void>>;

/// Keeps what a run borrowed until its end. The plugin's own notice that it is done with a view is no use: on
/// a GPU it can come once the run is queued, since XLA's allocator reuses memory in the order of the stream.
void keep_until(const Api& api, PJRT_Event* end, Borrowed borrowed);

}  // namespace hilo::pjrt
