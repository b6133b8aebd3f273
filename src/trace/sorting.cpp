#include <hilo/ops/creation.hpp>
#include <hilo/ops/elementwise.hpp>
#include <hilo/ops/indexing.hpp>
#include <hilo/ops/shapes.hpp>
#include <hilo/ops/sorting.hpp>
#include <limits>

#include "trace/primitives.hpp"

namespace hilo {

using namespace tracing;

namespace {

// An engine's sort may run off the array unless this is a strict order, which `<` is not with NaN.
Value precedes(const Value& a, const Value& b) {
  return is_inexact(a.dtype()) ? where(isnan(a), false, isnan(b) || a < b) : a < b;
}

/// Rearranges all the arrays as the first is sorted.
Values sorted_together(const Values& arrays, std::int64_t axis, Order order) {
  ir::Types pairs;
  for (const ir::Type& scalar : scalar_types(arrays)) pairs.insert(pairs.end(), 2, scalar);
  auto comparator = trace_region(pairs, [&](const Values& scalars) {
    return Values{order == Order::ascending ? precedes(scalars[0], scalars[1])
                                            : precedes(scalars[1], scalars[0])};
  });
  return emit_all(ir::OpKind::sort, arrays,
                  {{"dimension", ir::Attribute::integer(axis)}, {"is_stable", ir::Attribute::boolean(true)}},
                  one_region(std::move(comparator)));
}

Value indices_of_greatest(const Value& rows, std::int64_t count) {
  if (!is_float(rows.dtype()) || rows.type().element_count() == 0 || count == 0 || rows.dim(-1) > INT32_MAX) {
    return argsort(rows, -1, Order::descending)[{ellipsis, Slice{0, count}}];
  }
  // The engine's top-k orders bit patterns, so it would tell apart the zeros and the signs of NaN.
  const Value wide = astype(without_gradient(rows), accumulator_type(rows.dtype()));
  const Value keys = where(isnan(wide), std::numeric_limits<double>::quiet_NaN(), where(wide == 0, 0, wide));
  return emit_all(ir::OpKind::chlo_top_k, {keys}, {{"k", ir::Attribute::integer(count)}})[1];
}

}  // namespace

Value sort(const Operand& x, std::int64_t axis, Order order) {
  return operation("sort", {x}, [&] {
    return sorted_together({array_of(x)}, resolve_axis(axis, x.type().rank()), order).front();
  });
}

Value argsort(const Operand& x, std::int64_t axis, Order order) {
  return operation("argsort", {x}, [&] {
    const Value array = array_of(x);
    const std::int64_t along = resolve_axis(axis, array.rank());
    return sorted_together({array, iota(array.dims(), along, index_type(array.dim(along)))}, along, order)[1];
  });
}

std::pair<Value, Value> top_k(const Operand& x, std::int64_t count, std::int64_t axis) {
  return operation("top_k", {x}, [&] {
    const Value array = array_of(x);
    const Value rows = moveaxis(array, axis, -1);
    require(count >= 0 && count <= rows.dim(-1), "an axis of size {} has no top {}", rows.dim(-1), count);
    const Value indices = moveaxis(indices_of_greatest(rows, count), -1, axis);
    return std::pair(take_along_axis(array, indices, axis), indices);
  });
}

}  // namespace hilo
