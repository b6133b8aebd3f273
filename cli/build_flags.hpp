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
  Executable build(std::vector<Shape> shapes = {}) const;

 private:
  std::string program_;
  std::string device_;
  std::string function_;
  std::vector<std::string> xla_options_;
  std::vector<std::string> kernels_;
  bool ignore_platform_ = false;
};

/// What `--help` says of a PROGRAM.
extern const char* const program_help;
Flag device_flag(std::string& uri);

/// Loads with progress.
Program load_program(const std::string& path);
bool has_symbolic_shapes(const Executable& executable);
/// Compiles for the device at `uri`, with progress.
Executable compile(const Program& program, const std::string& uri = {}, const CompileOptions& options = {});

}  // namespace hilo::cli
