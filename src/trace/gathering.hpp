// What the indexing operations share.
#pragma once

#include <hilo/ops/indexing.hpp>

#include "trace/primitives.hpp"

namespace hilo::tracing {

/// Takes what is there, then the update.
BinaryOperation joining(Update how);

/// Indices into an axis of `size`, as i32 or i64, and counted from the start. One that is out of range stays
/// so. Throws for a number that is.
Value positions_in(const Operand& indices, std::int64_t size);

/// `gather` and `scatter`, for coordinates from `positions_in` that have been broadcast and stacked.
Value gather_points(const Value& x, const Value& points, const Dims& axes);
Value scatter_points(const Value& x, const Value& points, const Value& values, const Dims& axes, Update how);

}  // namespace hilo::tracing
