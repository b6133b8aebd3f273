// Turning a self-checking program into a plain function that any engine can run.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/check_rule.hpp"
#include "ir/module.hpp"

namespace hilo::passes {

/// A check that is left to the host. Its actual value is a result, and so is its expected value, next, unless
/// that is a constant.
struct LiftedCheck {
  /// The check's name and place, for messages.
  std::string description;
  CheckRule rule;
  /// Kept away from the engine, so that an engine that gives zeros for everything cannot pass.
  std::optional<ir::Elements> expected;
};

struct LiftedChecks {
  /// What to pass for each of the function's new arguments.
  std::vector<ir::Elements> inputs;
  /// In the order of the results that were appended for them.
  std::vector<LiftedCheck> checks;
};

/// Removes the checks that `entry` makes, itself or through calls, and appends what they compare to its
/// results. Its inputs become arguments: the constants that `@inputs` returns or, in a module with static
/// shapes and no such function, all of its own constants.
///
/// Throws `unsupported` for an unknown kind of check, and for one inside a loop, a branch or a composite.
LiftedChecks lift_checks(ir::Module& module, std::string_view entry);

}  // namespace hilo::passes
