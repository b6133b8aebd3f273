#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <utility>

namespace hilo {

/// Runs a brief task at a given time, however busy Hilo's threads are, unless this is destroyed first.
class Alarm {
 public:
  using Time = std::chrono::steady_clock::time_point;
  using Key = std::pair<Time, std::uint64_t>;

  Alarm(Time time, std::function<void()> task);
  Alarm(const Alarm&) = delete;
  Alarm& operator=(const Alarm&) = delete;
  ~Alarm();

 private:
  Key key_;
};

}  // namespace hilo
