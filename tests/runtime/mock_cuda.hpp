// A stand-in for NVIDIA's driver, built as libcuda.so.1. It is strict where the real one is forgiving by
// luck: a device address faults if the host touches it, and a stream does nothing until it is synchronised.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

#define MOCK_API __attribute__((visibility("default")))

namespace mock_cuda {

/// A device address for host memory, some way into an allocation, as in XLA's pool.
MOCK_API void* expose(int gpu, void* host, std::size_t size);
/// The host memory behind a device address; null if there is none.
MOCK_API void* resolve(const void* address);
MOCK_API void withdraw(const void* address);

struct Stream;
MOCK_API Stream* create_stream(int gpu);
MOCK_API void enqueue(Stream* stream, std::function<void()> work);
/// Runs what is queued and destroys the stream. A copy that is still queued is a fault, and is not made: its
/// host memory may have gone.
MOCK_API void finish(Stream* stream);

/// Makes the next call of a function, such as "cuIpcGetMemHandle", give this error.
MOCK_API void fail_next(const std::string& function, int error);
/// Whatever was misused or is still open or retained; empty if all is well. Asking forgets the misuses.
MOCK_API std::string faults();
MOCK_API int open_handles();
MOCK_API int synchronisations();

}  // namespace mock_cuda

// What the tests' own GPU kernels call.
extern "C" {
MOCK_API int cuMemcpyDtoHAsync_v2(void* host, std::uint64_t device, std::size_t size,
                                  mock_cuda::Stream* stream);
MOCK_API int cuMemcpyHtoDAsync_v2(std::uint64_t device, const void* host, std::size_t size,
                                  mock_cuda::Stream* stream);
MOCK_API int cuStreamSynchronize(mock_cuda::Stream* stream);
}
