// What this machine's processor offers.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace hilo {

/// The architecture and the usable instruction-set extensions that a compiler may emit, sorted. Code built
/// for this processor runs on any whose list includes this one.
const std::vector<std::string>& processor_features();

/// The cores that this thread may run on.
std::size_t core_count();

/// Tells the processor that this is a busy wait.
inline void spin_pause() noexcept {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace hilo
