// An engine can end its process in ways that nothing inside can catch: _exit, a stack overflow, the kernel's
// out-of-memory killer. So a command runs in a child process, and the parent explains such an end.
#pragma once

#include <functional>

#include "command.hpp"

namespace hilo::cli {

/// Runs `work`, and turns what it throws into a message and a status.
Status guarded(const std::function<Status()>& work) noexcept;

/// As `guarded`, in a child process that does not outlive this one. Call it before any thread starts.
Status supervised(const std::function<Status()>& work);

/// While this lives, a first Ctrl-C or SIGTERM waits, so that no file is left half written.
class Uninterrupted {
 public:
  Uninterrupted();
  Uninterrupted(const Uninterrupted&) = delete;
  Uninterrupted& operator=(const Uninterrupted&) = delete;
  ~Uninterrupted();
};

}  // namespace hilo::cli
