#include "runtime/background_task.hpp"

#include "core/threads.hpp"

namespace hilo::detail {
namespace {

Error too_late() { return {ErrorCode::deadline_exceeded, "the run's deadline passed before it could start"}; }

}  // namespace

std::weak_ptr<BackgroundTask> BackgroundTask::start(std::function<void()> work,
                                                    std::span<const std::shared_ptr<Completion>> after,
                                                    std::shared_ptr<Completion> done,
                                                    std::optional<Alarm::Time> deadline) {
  const auto task = std::make_shared<BackgroundTask>(std::move(work), std::move(done));
  if (deadline) {
    task->deadline_ = deadline;
    task->alarm_.emplace(*deadline, [watched = std::weak_ptr(task)] {
      if (const auto waiting = watched.lock()) waiting->abandon(too_late());
    });
  }
  for (const auto& earlier : after) {
    if (earlier == nullptr || earlier->is_finished()) continue;
    ++task->awaited_;
    earlier->then([task] { count_down(task); });
  }
  count_down(task);
  return task;
}

void BackgroundTask::count_down(const std::shared_ptr<BackgroundTask>& task) {
  if (--task->awaited_ > 0) return;
  const auto run = [task] {
    if (task->deadline_ && std::chrono::steady_clock::now() >= *task->deadline_) task->abandon(too_late());
    if (!task->is_claimed_.exchange(true)) task->finish(failure_of(task->work_));
  };
  if (const auto error = failure_of([&] { run_in_background(run); })) task->abandon(*error);
}

bool BackgroundTask::abandon(const Error& reason) {
  if (is_claimed_.exchange(true)) return false;
  finish(reason);
  return true;
}

void BackgroundTask::finish(std::optional<Error> error) {
  work_ = nullptr;
  done_->finish(std::move(error));
}

}  // namespace hilo::detail
