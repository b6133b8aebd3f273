#pragma once

#include <hilo/api.hpp>
#include <hilo/device.hpp>
#include <hilo/options.hpp>
#include <hilo/program.hpp>
#include <string>
#include <vector>

namespace hilo {

struct CheckFailure {
  /// One line.
  std::string cause;
  /// The values are floats, and all within 1e-4, absolute plus relative. NaN matches NaN.
  bool is_near = false;
};

/// Runs a program that checks itself through StableHLO's `check` ops or `check.*` custom calls, and returns
/// each check that fails. Throws if the program has no check, takes arguments, or cannot run.
///
/// The device needs no handler for them: the input constants become arguments, so that the compiler cannot
/// fold the program away, and the checked values become results, which are compared on the host.
HILO_API std::vector<CheckFailure> run_checks(const Program& program, const Device& device,
                                              const CompileOptions& options = {});

}  // namespace hilo
