// Ops written in terms of simpler ones, so that they need no rules of their own. An expansion is a region
// without arguments that captures the op's operands and returns its results; it is null where none applies.
#pragma once

#include "trace/transforms/geometry.hpp"

namespace hilo::transforms {

bool has_static_types(const ir::Op& op);

/// For the ops that are shorthands: `dot`, `einsum`, `map`, batch normalisation, CHLO's broadcasting ops...
std::unique_ptr<ir::Region> simplified(const ir::Op& op);

/// For reductions, windows and scatters whose function has no rule: it is applied to whole arrays instead.
std::unique_ptr<ir::Region> unfolded_combiner(const ir::Op& op);

/// Whether each window of a `reduce_window` reaches from one end of an axis, and does nothing else.
bool is_cumulative(const ir::Op& op);
/// A `reduce_window` as slices that are combined whole. The count of ops is the sum of the window's sizes, or
/// the logarithm of the length if it is cumulative.
Terms window_reduction(const ir::Op& op, Terms arrays, const Terms& initial);

/// Applies a function of scalars to arrays of one shape.
Terms mapped(const ir::Region& function, const Terms& arrays);

/// For each window of `x`, the element of `payload` at the place that wins by `direction`, such as "GE".
Term select_in_windows(Term x, Term payload, const Window& window, std::string_view direction);

}  // namespace hilo::transforms
