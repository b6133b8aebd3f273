#include "core/recorder.hpp"

#include <unistd.h>

#include <algorithm>
#include <mutex>

#include "core/immortal.hpp"

namespace hilo {

std::atomic<bool> detail::has_profilers = false;

struct detail::ProfilerState {
  std::size_t capacity;
  SpanClock::time_point origin = SpanClock::now();
  std::vector<Span> spans = {};
  std::size_t dropped = 0;
};

namespace {

struct Profilers {
  /// Guards the states too.
  std::mutex mutex;
  std::vector<detail::ProfilerState*> all;
};

Profilers& profilers() {
  static Immortal<Profilers> instance;
  return *instance;
}

}  // namespace

void detail::record_span(Activity activity, SpanLabel label, SpanClock::time_point start,
                         SpanClock::time_point end) {
  thread_local const int thread = gettid();
  Span span{activity, std::move(label.name), std::move(label.detail), {}, end - start, thread};
  const std::lock_guard lock(profilers().mutex);
  for (ProfilerState* profiler : profilers().all) {
    if (start < profiler->origin) continue;
    span.start = start - profiler->origin;
    if (profiler->spans.size() < profiler->capacity) {
      profiler->spans.push_back(span);
    } else {
      ++profiler->dropped;
    }
  }
}

std::string_view to_string(Activity activity) noexcept {
  switch (activity) {
    case Activity::compile:
      return "compile";
    case Activity::prepare:
      return "prepare";
    case Activity::transfer:
      return "transfer";
    case Activity::run:
      return "run";
    case Activity::host_call:
      return "host call";
  }
  return "unknown";
}

Profiler::Profiler(std::size_t capacity) : state_(new detail::ProfilerState{capacity}) {
  const std::lock_guard lock(profilers().mutex);
  profilers().all.push_back(state_.get());
  detail::has_profilers = true;
}

Profiler::~Profiler() {
  const std::lock_guard lock(profilers().mutex);
  std::erase(profilers().all, state_.get());
  detail::has_profilers = !profilers().all.empty();
}

std::vector<Span> Profiler::take() {
  std::unique_lock lock(profilers().mutex);
  std::vector<Span> spans = std::exchange(state_->spans, {});
  lock.unlock();
  std::ranges::sort(spans, {}, &Span::start);
  return spans;
}

std::size_t Profiler::dropped() const {
  const std::lock_guard lock(profilers().mutex);
  return state_->dropped;
}

}  // namespace hilo
