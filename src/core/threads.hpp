// Hilo's own threads. They have 8 MiB stacks, whatever the host gives its own; they start on demand and end
// when idle.
#pragma once

#include <functional>

namespace hilo {

/// Runs `task` soon, and never on the calling thread. What it throws is discarded. Throws only if there is no
/// thread and none can be started.
void run_in_background(std::function<void()> task);

/// As `run_in_background`, for a task that may block for long: it never queues behind others.
void run_on_own_thread(std::function<void()> task);

/// Runs `task` on one of Hilo's threads, waits for it, and throws its failure as an Error.
void run_on_large_stack(const std::function<void()>& task);

/// Marks a wait for other background work. Such threads do not count against the limit on threads, so tasks
/// that wait for tasks cannot deadlock.
class WaitingScope {
 public:
  WaitingScope();
  WaitingScope(const WaitingScope&) = delete;
  WaitingScope& operator=(const WaitingScope&) = delete;
  ~WaitingScope();
};

}  // namespace hilo
