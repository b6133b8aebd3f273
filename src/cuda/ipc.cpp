#include "cuda/ipc.hpp"

#include "core/fail.hpp"
#include "cuda/driver.hpp"

namespace hilo::cuda {
namespace {

/// The context that XLA, like NVIDIA's own runtime, uses on a GPU.
class PrimaryContext {
 public:
  explicit PrimaryContext(int gpu) {
    driver().get_device(&device_, gpu);
    driver().retain_primary_context(&context_, device_);
  }
  PrimaryContext(const PrimaryContext&) = delete;
  PrimaryContext& operator=(const PrimaryContext&) = delete;
  ~PrimaryContext() {
    succeeds([&] { driver().release_primary_context(device_); });
  }

  ContextScope enter() const { return ContextScope(context_); }

 private:
  int device_ = 0;
  Context context_ = nullptr;
};

struct Allocation {
  Address start = 0;
  std::size_t size = 0;
};

Allocation allocation_around(Address address) {
  Allocation allocation;
  driver().get_allocation(&allocation.start, &allocation.size, address);
  return allocation;
}

/// The driver counts the openings of one handle, so buffers from the same pool can come and go in any order.
class OpenedHandle {
 public:
  OpenedHandle(int gpu, const IpcMemoryHandle& handle) : context_(gpu) {
    constexpr unsigned enable_peer_access = 1;  // The only value that the driver takes.
    const ContextScope scope = context_.enter();
    driver().open_ipc_handle(&start_, handle, enable_peer_access);
  }
  OpenedHandle(const OpenedHandle&) = delete;
  OpenedHandle& operator=(const OpenedHandle&) = delete;
  ~OpenedHandle() {
    succeeds([&] {
      const ContextScope scope = context_.enter();
      driver().close_ipc_handle(start_);
    });
  }

  /// From where the handle points to the end.
  Allocation allocation() const {
    const ContextScope scope = context_.enter();
    const Allocation whole = allocation_around(start_);
    return {start_, whole.size - (start_ - whole.start)};
  }

 private:
  PrimaryContext context_;
  Address start_ = 0;
};

}  // namespace

CudaIpcHandle ipc_handle_of(int gpu, const void* address) {
  const PrimaryContext context(gpu);
  const ContextScope scope = context.enter();
  const auto inside = reinterpret_cast<Address>(address);
  const Address start = allocation_around(inside).start;
  IpcMemoryHandle handle{};
  in_context("asking for a handle, which only the 'bfc' and 'platform' allocators' memory has",
             [&] { driver().get_ipc_handle(&handle, start); });
  return {handle.bytes, inside - start};
}

std::shared_ptr<const void> open_ipc_handle(int gpu, const CudaIpcHandle& handle, std::size_t size) {
  const auto opened = in_context("opening a handle, which must be of another process that still runs", [&] {
    return std::make_shared<OpenedHandle>(gpu, IpcMemoryHandle{handle.allocation});
  });
  const Allocation allocation = opened->allocation();
  if (handle.offset > allocation.size || size > allocation.size - handle.offset) {
    fail(ErrorCode::invalid_argument, "{} bytes are needed at offset {}, but the handle's allocation has {}",
         size, handle.offset, allocation.size);
  }
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return {opened, reinterpret_cast<const void*>(allocation.start + handle.offset)};
}

}  // namespace hilo::cuda
