// Running many jobs, each in a process of its own, so that a crash or a hang costs only that job.
#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <string>

namespace hilo::cli {

struct Verdict {
  enum class Kind : char { passed, failed, skipped };

  Kind kind = Kind::passed;
  std::string cause = {};
};

struct Jobs {
  std::size_t count;
  /// Runs in a child. An exception, a crash or running out of time is a failure.
  std::function<Verdict(std::size_t)> work;
  /// Runs in this process, in the order of the jobs.
  std::function<void(std::size_t, const Verdict&)> conclude;
  std::chrono::duration<double> time_limit;
  /// There are never more than there are cores.
  std::size_t most_at_once = 1;
};

/// It forks, so this process must have started no thread.
void run_jobs(const Jobs& jobs);

}  // namespace hilo::cli
