// StableHLO's ops under the operations of several families. Axes are already counted from the start.
#pragma once

#include <hilo/ops/products.hpp>
#include <hilo/ops/reductions.hpp>
#include <hilo/value.hpp>
#include <memory>

#include "trace/operands.hpp"
#include "trace/operation.hpp"

namespace hilo::tracing {

using BinaryOperation = Value (*)(const Operand&, const Operand&);

inline ir::Attribute integers(Dims values) { return ir::Attribute::integers(std::move(values)); }
ir::Attribute precision_config(ProductPrecision precision);

Value slice_along(const Value& x, std::int64_t axis, std::int64_t start, std::int64_t stop,
                  std::int64_t step = 1);

/// The scalar of each array's element type.
ir::Types scalar_types(const Values& arrays);
/// A region over two scalars of `dtype`.
std::unique_ptr<ir::Region> combiner(DType dtype, BinaryOperation combine);
/// `combine` takes a scalar for each array, then another for each.
Values reduce_with(const Values& arrays, const Values& initial, const Dims& axes,
                   const FlatFunction& combine);
/// Gives a reduced array its `axes` back, with size 1.
Value with_kept_axes(const Value& reduced, const Dims& axes, bool keep_dims);

/// The step of a reduction over elements and their indices that finds the greatest, the least, or a NaN.
struct ExtremeSearch {
  bool is_greatest;
  Tie tie;

  /// What loses to each of `count` elements. Its index is out of range.
  Values initial(DType dtype, std::int64_t count) const;
  Values operator()(const Values& scalars) const;
};

/// The running combination along `axis`, in a logarithmic number of steps and linear work. `combine` takes a
/// slice of each array, then a later slice of each.
Values prefix_scan(const Values& arrays, std::int64_t axis, bool reverse, const FlatFunction& combine);

Values emit_while(const Values& initial, const FlatFunction& condition, const FlatFunction& body);
/// The form that differentiation recognises if the bounds are constants: the counter is first, and steps by
/// one. `body` takes the counter and the state, and gives the state.
Values counted_loop(const Value& start, const Operand& stop, Values initial, const FlatFunction& body);

/// `x`, with no derivative.
Value without_gradient(const Value& x);

}  // namespace hilo::tracing
