#pragma once

#include <hilo/api.hpp>
#include <hilo/device.hpp>
#include <hilo/options.hpp>
#include <hilo/program.hpp>
#include <string>
#include <vector>

namespace hilo {

/// Runs a program that checks itself through StableHLO's `check` ops or `check.*` custom calls, and returns
/// one line for each check that fails. Throws if the program has no check, takes arguments, or cannot run.
///
/// The device needs no handler for them: the input constants become arguments, so that the compiler cannot
/// fold the program away, and the checked values become results, which are compared on the host.
HILO_API std::vector<std::string> run_checks(const Program& program, const Device& device,
                                             const CompileOptions& options = {});

}  // namespace hilo
