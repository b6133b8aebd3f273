// Making every shape in a program static, for given arguments.
#pragma once

#include <span>
#include <string_view>
#include <variant>

#include "ir/module.hpp"

namespace hilo::passes {

/// What is known of one argument: its static type, or its value. An argument whose value is given, such as a
/// platform index or a size, is removed from the function.
using KnownArgument = std::variant<ir::Type, ir::Elements>;

/// A new module in which `entry` takes these arguments and every shape is static.
///
/// Integer arithmetic on shapes is evaluated, shape assertions are checked and removed, dynamic ops become
/// their static forms, and a branch on a known index is replaced by the branch that it takes. `entry` keeps
/// its name and is the only public function; the others are what it still calls, one copy for each way in
/// which they are called. `module` must be verified. It is only read, so many threads may specialise it at
/// once.
///
/// Throws `invalid_argument` for arguments that contradict the function, a failed assertion (in the words of
/// the program), and a size that is negative, overflows or divides by zero. Throws `unsupported` for a shape
/// that depends on data. Errors name the op and its location.
ir::Module specialize(const ir::Module& module, std::string_view entry,
                      std::span<const KnownArgument> arguments);

/// Whether the module holds anything that `specialize` removes and engines refuse: a type with an unknown
/// dimension, a dynamic op, or a shape assertion.
bool needs_specializing(const ir::Module& module);

}  // namespace hilo::passes
