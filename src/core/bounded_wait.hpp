#pragma once

#include <algorithm>
#include <chrono>
#include <optional>

namespace hilo {

/// A time limit, or the lack of one, as a duration that a clock can add without overflowing.
constexpr std::chrono::nanoseconds bounded_wait(std::optional<std::chrono::nanoseconds> limit) {
  constexpr std::chrono::nanoseconds longest = std::chrono::years(100);
  return std::min(limit.value_or(longest), longest);
}

}  // namespace hilo
