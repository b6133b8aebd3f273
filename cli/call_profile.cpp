#include "call_profile.hpp"

#include <algorithm>

namespace hilo::cli {

using std::chrono::nanoseconds;

void CallProfile::add(nanoseconds elapsed, std::span<const Span> spans) {
  ++calls_;
  total_ += elapsed;
  nanoseconds covered_until = spans.empty() ? nanoseconds() : spans.front().start;
  for (const Span& span : spans) {
    if (span.activity != Activity::host_call) continue;
    const nanoseconds newly_covered_from = std::max(span.start, covered_until);
    Sums& sums = by_kind_[{span.name, span.detail}];
    ++sums.count;
    sums.time += span.duration;
    sums.engine_before += newly_covered_from - covered_until;
    covered_until = std::max(covered_until, span.start + span.duration);
    in_host_calls_ += covered_until - newly_covered_from;
  }
}

ProfileSummary CallProfile::summary() const {
  const auto mean = [&](auto sum) { return static_cast<double>(sum) / static_cast<double>(calls_); };
  ProfileSummary summary{calls_, mean(total_.count()), mean((total_ - in_host_calls_).count()), {}};
  for (const auto& [kind, sums] : by_kind_) {
    summary.rows.push_back({kind.first, kind.second, mean(sums.count), mean(sums.time.count()),
                            mean(sums.engine_before.count())});
  }
  std::ranges::sort(summary.rows, std::greater(), &ProfileSummary::Row::time);
  return summary;
}

}  // namespace hilo::cli
