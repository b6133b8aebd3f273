// The program, and the flags that say how to compile it.
#pragma once

#include <hilo/executable.hpp>
#include <hilo/options.hpp>
#include <hilo/program.hpp>
#include <string>
#include <vector>

#include "command.hpp"

namespace hilo::cli {

class BuildFlags {
 public:
  void declare(std::vector<Flag>& flags);
  /// Loads the program, opens the device and compiles.
  Executable build() const;

 private:
  std::string program_;
  std::string device_;
  std::vector<std::string> xla_options_;
};

/// Compiles for the device at `uri`, with progress.
Executable compile(const Program& program, const std::string& uri = {}, const CompileOptions& options = {});

}  // namespace hilo::cli
