// Where the time of a call goes.
#pragma once

#include <chrono>
#include <cstddef>
#include <hilo/profile.hpp>
#include <map>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace hilo::cli {

/// Means over many calls, in nanoseconds for one call.
struct ProfileSummary {
  /// The host calls that have one target and the same types.
  struct Row {
    std::string name;
    std::string types;
    double count = 0;
    double time = 0;
    /// The engine's time between the end of the previous host call and the start of these.
    double engine_before = 0;
  };

  std::size_t calls = 0;
  double total = 0;
  /// While no host call was running. Host calls may overlap, so all the parts can exceed the total.
  double engine = 0;
  /// The slowest first.
  std::vector<Row> rows;
};

class CallProfile {
 public:
  /// One call that took `elapsed`, with its spans in order of their starts.
  void add(std::chrono::nanoseconds elapsed, std::span<const Span> spans);
  ProfileSummary summary() const;

 private:
  struct Sums {
    std::size_t count = 0;
    std::chrono::nanoseconds time{};
    std::chrono::nanoseconds engine_before{};
  };

  std::size_t calls_ = 0;
  std::chrono::nanoseconds total_{};
  std::chrono::nanoseconds in_host_calls_{};
  std::map<std::pair<std::string, std::string>, Sums> by_kind_;
};

}  // namespace hilo::cli
