#pragma once

#include <cstddef>
#include <hilo/api.hpp>

namespace hilo {

/// The bytes held by buffers. Scratch memory and code are in `Executable::memory`.
struct MemoryUsage {
  std::size_t live_bytes = 0;
  /// The most that was live since the last reset.
  std::size_t peak_bytes = 0;
};

/// Over every device in the process. `Device::memory_usage` gives one device's share.
HILO_API MemoryUsage memory_usage() noexcept;
/// Lowers the process-wide peak to what is live now.
HILO_API void reset_peak_memory() noexcept;

}  // namespace hilo
