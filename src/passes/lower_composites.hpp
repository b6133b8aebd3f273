// Replacing the composites that tracing leaves by what an engine runs best.
#pragma once

#include <functional>

#include "ir/module.hpp"

namespace hilo::passes {

/// Makes plain calls of the transformations' marks, and drops their rules. If the module has a factorisation,
/// `has_lapack` is asked once. If it agrees, each becomes a custom call in the form that JAX emits, such as
/// `lapack_sgetrf_ffi`, and so do the module's triangular solves. All other routines of linear algebra become
/// calls of their portable bodies.
void lower_composites(ir::Module& module, const std::function<bool()>& has_lapack);

}  // namespace hilo::passes
