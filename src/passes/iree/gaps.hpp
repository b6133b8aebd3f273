// Rewrites what IREE refuses, or computes otherwise than XLA, into ops that it gets right.
#pragma once

#include "passes/iree/adapt.hpp"

namespace hilo::passes {

/// For a module of static shapes.
void close_iree_gaps(ir::Module& module, const IreeTarget& target);

}  // namespace hilo::passes
