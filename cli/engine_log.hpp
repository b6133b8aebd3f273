// What an engine writes to standard error is kept out of sight, and read only to explain its death.
#pragma once

#include <string>

namespace hilo::cli {

/// Made before a fork, captured in the child, and read in the parent.
class EngineLog {
 public:
  /// From now on nothing is captured.
  static void show_all() noexcept;

  EngineLog();
  EngineLog(const EngineLog&) = delete;
  EngineLog& operator=(const EngineLog&) = delete;
  ~EngineLog();

  /// Points descriptor 2 at the log.
  void capture() const noexcept;
  /// How a child that did not finish its work ended, with its last lines and no stack trace.
  std::string describe_death(int wait_status) const;

 private:
  int file_;
};

}  // namespace hilo::cli
