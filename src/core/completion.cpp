#include "core/completion.hpp"

#include "core/bounded_wait.hpp"
#include "core/fail.hpp"
#include "core/threads.hpp"

namespace hilo {

std::optional<Error> failure_of(const std::function<void()>& work) {
  try {
    work();
    return std::nullopt;
  } catch (...) {
    return current_error();
  }
}

namespace detail {

void Completion::finish(std::optional<Error> error) {
  std::vector<std::function<void()>> continuations;
  {
    const std::lock_guard lock(mutex_);
    error_ = std::move(error);
    finished_.store(true, std::memory_order_release);
    continuations.swap(continuations_);
  }
  finishing_.notify_all();
  for (const auto& continuation : continuations) continuation();
}

void Completion::wait() const {
  if (!is_finished()) {
    const WaitingScope waiting;
    std::unique_lock lock(mutex_);
    finishing_.wait(lock, [&] { return is_finished(); });
  }
  if (error_) throw Error(*error_);
}

bool Completion::wait_for(std::chrono::nanoseconds limit) const {
  if (!is_finished()) {
    if (limit <= limit.zero()) return false;
    const WaitingScope waiting;
    std::unique_lock lock(mutex_);
    if (!finishing_.wait_for(lock, bounded_wait(limit), [&] { return is_finished(); })) return false;
  }
  wait();
  return true;
}

void Completion::then(std::function<void()> continuation) {
  {
    const std::lock_guard lock(mutex_);
    if (!is_finished()) {
      continuations_.push_back(std::move(continuation));
      return;
    }
  }
  continuation();
}

}  // namespace detail
}  // namespace hilo
