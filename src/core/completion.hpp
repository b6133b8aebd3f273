#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <hilo/error.hpp>
#include <mutex>
#include <optional>
#include <vector>

namespace hilo {

/// Runs `work`, and returns what it threw, as an Error.
std::optional<Error> failure_of(const std::function<void()>& work);

namespace detail {

/// The end of some work: set once, and awaited from any thread. It is what an Event refers to.
class Completion {
 public:
  void finish(std::optional<Error> error);

  bool is_finished() const noexcept { return finished_.load(std::memory_order_acquire); }
  /// Null after a success. Only for a finished completion.
  const Error* error() const noexcept { return error_ ? &*error_ : nullptr; }

  /// Throws the work's error.
  void wait() const;
  bool wait_for(std::chrono::nanoseconds limit) const;

  /// Calls `continuation` on the thread that finishes, or at once. It must be brief, and must not throw.
  void then(std::function<void()> continuation);

 private:
  mutable std::mutex mutex_;
  mutable std::condition_variable finishing_;
  std::atomic<bool> finished_ = false;
  std::optional<Error> error_;
  std::vector<std::function<void()>> continuations_;
};

}  // namespace detail
}  // namespace hilo
