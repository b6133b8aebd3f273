#pragma once

#include <algorithm>
#include <atomic>
#include <hilo/memory.hpp>

namespace hilo::detail {

class MemoryCounter {
 public:
  static MemoryCounter& of_process() noexcept {
    static constinit MemoryCounter counter;
    return counter;
  }

  void add(std::size_t bytes) noexcept {
    const std::size_t live = live_.fetch_add(bytes, relaxed) + bytes;
    for (std::size_t peak = peak_.load(relaxed);
         peak < live && !peak_.compare_exchange_weak(peak, live, relaxed);) {
    }
  }
  void remove(std::size_t bytes) noexcept { live_.fetch_sub(bytes, relaxed); }

  MemoryUsage usage() const noexcept {
    const std::size_t live = live_.load(relaxed);
    return {live, std::max(live, peak_.load(relaxed))};
  }
  void reset_peak() noexcept { peak_.store(live_.load(relaxed), relaxed); }

 private:
  static constexpr auto relaxed = std::memory_order_relaxed;

  std::atomic<std::size_t> live_ = 0;
  std::atomic<std::size_t> peak_ = 0;
};

}  // namespace hilo::detail
