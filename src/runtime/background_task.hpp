#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "core/alarm.hpp"
#include "core/completion.hpp"

namespace hilo::detail {

/// Work for Hilo's threads that waits for other work without holding a thread.
class BackgroundTask {
 public:
  /// Runs `work` once all of `after` have finished, well or badly; null entries count as finished. The work
  /// and all that it holds are destroyed, and then `done` finishes with what it threw. Work that has not
  /// begun by `deadline` is abandoned then.
  static std::weak_ptr<BackgroundTask> start(std::function<void()> work,
                                             std::span<const std::shared_ptr<Completion>> after,
                                             std::shared_ptr<Completion> done,
                                             std::optional<Alarm::Time> deadline = {});

  /// Finishes with `reason` in place of the work, and returns true, unless the work has begun.
  bool abandon(const Error& reason);

  BackgroundTask(std::function<void()> work, std::shared_ptr<Completion> done)
      : work_(std::move(work)), done_(std::move(done)) {}

 private:
  static void count_down(const std::shared_ptr<BackgroundTask>& task);
  void finish(std::optional<Error> error);

  std::function<void()> work_;
  std::shared_ptr<Completion> done_;
  std::optional<Alarm::Time> deadline_;
  std::optional<Alarm> alarm_;
  std::atomic<std::size_t> awaited_ = 1;
  std::atomic<bool> is_claimed_ = false;
};

}  // namespace hilo::detail
