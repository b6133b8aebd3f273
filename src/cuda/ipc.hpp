// GPU memory between processes. A GPU is named by the driver's ordinal for it.
#pragma once

#include <hilo/sharing.hpp>

namespace hilo::cuda {

/// The memory may lie inside a larger allocation, as it does in XLA's pool.
CudaIpcHandle ipc_handle_of(int gpu, const void* address);

/// Points at `size` bytes of the exporter's memory, and closes the handle when the last copy goes.
std::shared_ptr<const void> open_ipc_handle(int gpu, const CudaIpcHandle& handle, std::size_t size);

}  // namespace hilo::cuda
