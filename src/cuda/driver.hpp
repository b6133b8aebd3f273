// The few functions of NVIDIA's driver that Hilo calls. The library is opened on first use, so neither it nor
// its headers are needed to build or to run elsewhere.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace hilo::cuda {

using Address = std::uint64_t;
using Context = struct OpaqueContext*;
using Stream = struct OpaqueStream*;
struct IpcMemoryHandle {
  std::array<std::byte, 64> bytes;
};

/// Null if the driver lacks it.
void* driver_symbol(const char* name);
[[noreturn]] void fail_for_missing(const char* function);
[[noreturn]] void fail_for_result(const char* function, int result);

/// A function of the driver. Calling it throws what it reports.
template <class... Parameters>
class Function {
 public:
  explicit Function(const char* name) : name_(name), entry_(reinterpret_cast<Entry>(driver_symbol(name))) {}

  void operator()(Parameters... arguments) const {
    if (entry_ == nullptr) fail_for_missing(name_);
    if (const int result = entry_(arguments...); result != 0) fail_for_result(name_, result);
  }

 private:
  using Entry = int (*)(Parameters...);

  const char* name_;
  Entry entry_;
};

struct Driver {
  Function<unsigned> initialize{"cuInit"};
  Function<int*, int> get_device{"cuDeviceGet"};
  Function<Context*, int> retain_primary_context{"cuDevicePrimaryCtxRetain"};
  Function<int> release_primary_context{"cuDevicePrimaryCtxRelease_v2"};
  Function<Context> push_context{"cuCtxPushCurrent_v2"};
  Function<Context*> pop_context{"cuCtxPopCurrent_v2"};

  Function<Address*, std::size_t*, Address> get_allocation{"cuMemGetAddressRange_v2"};
  Function<IpcMemoryHandle*, Address> get_ipc_handle{"cuIpcGetMemHandle"};
  Function<Address*, IpcMemoryHandle, unsigned> open_ipc_handle{"cuIpcOpenMemHandle_v2"};
  Function<Address> close_ipc_handle{"cuIpcCloseMemHandle"};

  Function<Stream, Context*> get_stream_context{"cuStreamGetCtx"};
  Function<void*, Address, std::size_t, Stream> queue_copy_to_host{"cuMemcpyDtoHAsync_v2"};
  Function<Address, const void*, std::size_t, Stream> queue_copy_to_device{"cuMemcpyHtoDAsync_v2"};
  Function<Stream> synchronize{"cuStreamSynchronize"};
};

/// Throws `not_found` where there is no driver.
const Driver& driver();

/// Makes a context this thread's, and then gives the thread back the one that it had.
class ContextScope {
 public:
  explicit ContextScope(Context context);
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope();
};

}  // namespace hilo::cuda
