#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <utility>

namespace hilo {

/// Starts a task on Hilo's threads at a given time, unless this is destroyed first.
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
