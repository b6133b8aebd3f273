// Memory that Hilo shares with other libraries and other processes.
//
// Shared memory is read-only for every side, and no run writes to it, even if its buffer is donated. An
// export waits for the buffer's contents. An import takes memory that is already complete, also on a GPU's
// streams.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <hilo/api.hpp>
#include <hilo/buffer.hpp>
#include <hilo/device.hpp>
#include <memory>
#include <string>
#include <string_view>

// From dlpack.h, which only those who look inside need.
struct DLManagedTensor;
struct DLManagedTensorVersioned;

namespace hilo {

/// What leads to a buffer's memory. The handle is good while a copy of `owner` lives, whatever becomes of the
/// buffer.
template <class Handle>
struct Exported {
  Handle handle;
  std::shared_ptr<const void> owner;
};

/// The address, on the buffer's device, of its elements in row-major order.
HILO_API Exported<const void*> export_pointer(const Buffer& buffer);

/// A buffer over row-major elements at an address on `device`, aligned to 64 bytes on the CPU and to 16 on a
/// GPU. `owner` is let go, on any thread, once no buffer, view or run uses the memory, or if this throws.
/// Without one, the caller keeps the memory alive for that long.
HILO_API Buffer import_pointer(const Device& device, const Type& type, const void* address,
                               std::shared_ptr<const void> owner = {});
/// The same, with a function that is called exactly once where the owner would be let go.
HILO_API Buffer import_pointer(const Device& device, const Type& type, const void* address,
                               std::function<void()> release);

/// Moves a buffer in host memory into a new POSIX shared memory object with these permission bits, and gives
/// its name. That copies once: the buffer then lives in the object, and exporting it again gives the same
/// name. The name is removed when both the buffer and `owner` have gone, or the process ends. Importers keep
/// their memory.
HILO_API Exported<std::string> export_shared_memory(const Buffer& buffer, unsigned permissions = 0400);

/// A buffer over the start of any POSIX shared memory object. A device with memory of its own gets a copy.
HILO_API Buffer import_shared_memory(const Device& device, const Type& type, std::string_view name);

/// Plain bytes, which may be sent to another process as they are.
struct CudaIpcHandle {
  /// The `CUipcMemHandle` of the allocation that holds the buffer. It opens all of that allocation.
  std::array<std::byte, 64> allocation;
  /// Where the buffer starts in it, in bytes.
  std::uint64_t offset;
};

/// Unlike with shared memory, the exporter must keep `owner` for as long as importers use the memory.
HILO_API Exported<CudaIpcHandle> export_cuda_ipc(const Buffer& buffer);
/// A buffer over memory that another process exported from the same GPU.
HILO_API Buffer import_cuda_ipc(const Device& device, const Type& type, const CudaIpcHandle& handle);

/// A read-only DLPack tensor over the buffer's memory. The caller calls its deleter, once, on any thread.
HILO_API DLManagedTensorVersioned* export_dlpack(const Buffer& buffer);
/// For consumers from before DLPack 1.0. Types narrower than a byte are packed into a copy.
HILO_API DLManagedTensor* export_legacy_dlpack(const Buffer& buffer);

/// What to do with memory that a device cannot use in place: strided, misaligned, packed or on the host.
enum class Copying { if_needed, never };

/// A buffer with the tensor's contents. Hilo calls the deleter, once and on any thread, even if this throws.
HILO_API Buffer import_dlpack(const Device& device, DLManagedTensorVersioned* tensor,
                              Copying copying = Copying::if_needed);
HILO_API Buffer import_dlpack(const Device& device, DLManagedTensor* tensor,
                              Copying copying = Copying::if_needed);

}  // namespace hilo
