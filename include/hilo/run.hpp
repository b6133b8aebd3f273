#pragma once

#include <chrono>
#include <hilo/api.hpp>
#include <hilo/buffer.hpp>
#include <hilo/event.hpp>
#include <memory>
#include <optional>
#include <vector>

namespace hilo {

namespace detail {
class BackgroundTask;
}

struct RunOptions {
  /// A run that has not started by then fails with `deadline_exceeded`.
  std::optional<std::chrono::steady_clock::time_point> deadline = {};
};

/// One submitted call. Dropping it neither waits for the call nor stops it.
class HILO_API Run : public Event {
 public:
  /// Never blocks: the buffers may still be being computed, and can feed further calls at once.
  const std::vector<Buffer>& results() const& noexcept { return results_; }
  std::vector<Buffer> results() const&& { return results_; }

  /// Fails the run with `cancelled` and returns true, unless it has started. Donations stay consumed.
  bool cancel() const;

 private:
  friend struct detail::Access;
  Run(std::shared_ptr<detail::Completion> completion, std::weak_ptr<detail::BackgroundTask> task,
      std::vector<Buffer> results)
      : Event(std::move(completion)), task_(std::move(task)), results_(std::move(results)) {}

  std::weak_ptr<detail::BackgroundTask> task_;
  std::vector<Buffer> results_;
};

}  // namespace hilo
