// Bringing a program's weights into plain sight, for the passes that work on them.
#pragma once

#include <vector>

#include "ir/module.hpp"

namespace hilo::passes {

/// Whether there is a constant that is better held as a buffer than compiled into the code.
bool has_large_constants(const ir::Module& module);

/// Inlines the calls of `main`, and lets its loops refer directly to the values that they only pass along.
/// Then its large constants become arguments, after those that it has. Returns their values.
std::vector<ir::Elements> expose_weights(ir::Module& module);

}  // namespace hilo::passes
