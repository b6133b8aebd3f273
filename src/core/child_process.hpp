// Running another program to its end. It is spawned, never forked, and no signal's disposition changes.
#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/environment.hpp"

namespace hilo {

struct Command {
  std::filesystem::path program;
  std::vector<std::string> arguments = {};
  Variables environment = {};
  /// Written to the child's standard input, which then stays open: when it closes, this process has gone.
  std::vector<std::string_view> input = {};
  /// Closes it after all, for a child that reads to the end.
  bool closes_input = false;
  /// The child is killed after this long.
  std::chrono::milliseconds time_limit = std::chrono::minutes(30);
};

struct ChildOutcome {
  std::string output;
  /// The end of what the child wrote to standard error.
  std::string errors;
  bool timed_out = false;
  /// Both are empty where the host ignores SIGCHLD, so judge success by the output.
  std::optional<int> exit_status;
  std::optional<int> signal;

  /// Such as "was killed by signal 11 (Segmentation fault)".
  std::string describe_end() const;
};

/// Throws only if the program cannot be started.
ChildOutcome run_child(const Command& command);

}  // namespace hilo
