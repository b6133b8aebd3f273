// How the transformations treat linear algebra: Hilo's routines, and StableHLO's cholesky and
// triangular_solve.
#pragma once

#include "trace/transforms/batcher.hpp"
#include "trace/transforms/differentiator.hpp"

namespace hilo::transforms {

/// Whether a composite is one of the routines.
bool is_linear_algebra(const ir::Op& op);

Terms linear_algebra_tangents(Step& step);

/// The cotangent of the right-hand side of a triangular_solve or an lu_solve, from its other operands.
Term transposed_solve(const ir::Op& op, const Terms& system, Term cotangent);

/// Of a routine or a triangular_solve.
Terms batch_linear_algebra(const ir::Op& op, const Batch& operands, Batcher::Size size);

}  // namespace hilo::transforms
