// Where spans are recorded for the Profilers.
#pragma once

#include <atomic>
#include <chrono>
#include <hilo/profile.hpp>
#include <string>
#include <utility>

namespace hilo {

struct SpanLabel {
  std::string name;
  std::string detail = {};
};

namespace detail {

using SpanClock = std::chrono::steady_clock;

extern std::atomic<bool> has_profilers;

void record_span(Activity activity, SpanLabel label, SpanClock::time_point start, SpanClock::time_point end);

}  // namespace detail

/// Records its own lifetime as a span. With no Profiler it costs one relaxed load. `describe` gives the
/// SpanLabel, and is called only for a Profiler, after the span has ended.
template <class Describe>
class Recorded {
 public:
  Recorded(Activity activity, Describe describe) : activity_(activity), describe_(std::move(describe)) {
    if (detail::has_profilers.load(std::memory_order_relaxed)) [[unlikely]]
      start_ = detail::SpanClock::now();
  }
  Recorded(const Recorded&) = delete;
  Recorded& operator=(const Recorded&) = delete;
  ~Recorded() {
    if (start_ != detail::SpanClock::time_point()) [[unlikely]]
      record();
  }

 private:
  void record() const noexcept {
    const auto end = detail::SpanClock::now();
    try {
      detail::record_span(activity_, describe_(), start_, end);
    } catch (...) {  // NOLINT(bugprone-empty-catch): work does not fail for want of memory to record it.
    }
  }

  Activity activity_;
  Describe describe_;
  detail::SpanClock::time_point start_;
};

}  // namespace hilo
