// The expansions of ops that combine elements with a function of the user's.
#include <algorithm>
#include <limits>
#include <utility>

#include "trace/transforms/batcher.hpp"
#include "trace/transforms/expansions.hpp"

namespace hilo::transforms {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

Terms slices(const Terms& arrays, Index axis, Index start, Index limit, Index stride = 1) {
  Terms parts;
  for (const Term array : arrays) parts.push_back(slice_axis(array, axis, start, limit, stride));
  return parts;
}

Terms combined(const ir::Region& function, const Terms& first, const Terms& second) {
  return mapped(function, concatenated(first, second));
}

Terms joined_along(const Terms& first, const Terms& second, Index axis) {
  Terms whole;
  for (std::size_t i = 0; i < first.size(); ++i) whole.push_back(concatenate({first[i], second[i]}, axis));
  return whole;
}

Terms spread(const Terms& scalars, const Dims& dims) {
  Terms arrays;
  for (const Term value : scalars) arrays.push_back(broadcast(value, dims));
  return arrays;
}

/// Folds each axis in halves, in a logarithmic number of ops.
Terms tree_reduction(const ir::Op& op, Terms arrays, const Terms& initial) {
  const Dims dims = dims_of(op.result()->type());
  Terms start = spread(initial, dims);
  if (product(arrays[0].dims()) == 0) return start;
  for (const Index axis : op.attribute("dimensions").as_integers()) {
    for (Index size = arrays[0].dim(axis); size > 1; size = arrays[0].dim(axis)) {
      const Index half = size / 2;
      const Terms lower = slices(arrays, axis, 0, half);
      const Terms folded = combined(op.region(), lower, slices(arrays, axis, size - half, size));
      arrays = joined_along(folded, slices(arrays, axis, half, size - half), axis);
    }
  }
  for (Term& array : arrays) array = reshape(array, dims);
  return combined(op.region(), start, arrays);
}

/// The running combination along an axis, with linear work: pairs are combined, scanned, and filled in
/// between.
Terms running(const ir::Region& function, const Terms& arrays, Index axis) {
  const Index size = arrays[0].dim(axis);
  if (size < 2) return arrays;
  const Terms lefts = slices(arrays, axis, 0, size - 1, 2);
  const Terms odd = running(function, combined(function, lefts, slices(arrays, axis, 1, size, 2)), axis);
  Terms even = slices(arrays, axis, 0, 1);
  if (size > 2) {
    const Terms earlier = slices(odd, axis, 0, (size - 1) / 2);
    even = joined_along(even, combined(function, earlier, slices(arrays, axis, 2, size, 2)), axis);
  }
  Terms woven;
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    const Term evens = pad_axis(even[i], axis, 0, 1 - size % 2, 1);
    woven.push_back(evens + pad_axis(odd[i], axis, 1, size % 2, 1));
  }
  return woven;
}

/// The axis along which each window reaches from one end of the array, if that is all that it does.
std::optional<Index> cumulative_axis(const Window& window, const Dims& dims) {
  std::optional<Index> found;
  if (product(window.strides) * product(window.base_dilations) * product(window.dilations) != 1) return found;
  for (Index axis = 0; axis < std::ssize(dims); ++axis) {
    const auto [less, more] = std::minmax(window.low[axis], window.high[axis]);
    if (less != 0 || more != window.sizes[axis] - 1) return std::nullopt;
    if (more == 0) continue;
    if (found || window.sizes[axis] != dims[axis]) return std::nullopt;
    found = axis;
  }
  return found;
}

/// Where no two updates meet, a scatter reads, combines and writes back.
Terms unique_scatter(const ir::Op& op, const Terms& arrays, Term indices, const Terms& updates) {
  const Indexing indexing = Indexing::of(op);
  Terms old;
  for (const Term array : arrays) old.push_back(gather_or_zero(array, indices, indexing));
  Terms results = combined(op.region(), old, updates);
  for (std::size_t i = 0; i < arrays.size(); ++i)
    results[i] = scatter_set(arrays[i], indices, results[i], indexing);
  return results;
}

bool has_own_rule(const ir::Op& op) {
  const OpKind combiner = combiner_of(op.region()).value_or(OpKind::unknown);
  const bool is_extremum = combiner == OpKind::maximum || combiner == OpKind::minimum;
  if (op.is(OpKind::scatter)) {
    return !Indexing::of(op).is_unique || overwrites(op.region()) || is_extremum || combiner == OpKind::add ||
           combiner == OpKind::subtract;
  }
  const std::optional<double> initial = constant_of(op.operands().back());
  if (combiner == OpKind::add) return initial == 0;
  if (!is_extremum || initial != (combiner == OpKind::maximum ? -infinity : infinity)) return false;
  if (op.is(OpKind::reduce)) return true;
  return product(Window::of(op).dilations) == 1 && !is_cumulative(op);
}

}  // namespace

bool is_cumulative(const ir::Op& op) {
  return cumulative_axis(Window::of(op), dims_of(op.operand(0)->type())).has_value();
}

Terms window_reduction(const ir::Op& op, Terms arrays, const Terms& initial) {
  const Window window = Window::of(op);
  const Dims dims = dims_of(op.result()->type());
  if (product(dims) == 0) return spread(initial, dims);
  if (const std::optional<Index> axis = cumulative_axis(window, arrays[0].dims())) {
    const Dims flipped = window.high[*axis] > 0 ? Dims{*axis} : Dims{};
    for (Term& array : arrays) array = reverse(array, flipped);
    arrays = running(op.region(), arrays, *axis);
    for (Term& array : arrays) array = reverse(array, flipped);
    return combined(op.region(), spread(initial, dims), arrays);
  }
  for (std::size_t i = 0; i < arrays.size(); ++i)
    arrays[i] = Window(window).take_padding(arrays[i], initial[i]);
  // The last axis goes first, so that elements meet in row-major order.
  for (Index axis = std::ssize(dims) - 1; axis >= 0; --axis) {
    Terms total;
    for (Index offset = 0; offset < window.sizes[axis]; ++offset) {
      const Index start = offset * window.dilations[axis];
      const Index stride = window.strides[axis];
      const Terms next = slices(arrays, axis, start, start + dilated(dims[axis], stride), stride);
      total = offset == 0 ? next : combined(op.region(), total, next);
    }
    arrays = total;
  }
  return combined(op.region(), spread(initial, dims), arrays);
}

Terms mapped(const ir::Region& function, const Terms& arrays) {
  const Dims dims = arrays[0].dims();
  const Batcher::Size size{product(dims)};
  Batch flat;
  for (const Term array : arrays) flat.add(reshape(array, {size.count}), true);
  Terms results = size.of(Batcher(size).run(function, flat));
  for (Term& result : results) result = reshape(result, dims);
  return results;
}

std::unique_ptr<ir::Region> unfolded_combiner(const ir::Op& op) {
  const bool combines = op.is(OpKind::reduce) || op.is(OpKind::reduce_window) || op.is(OpKind::scatter);
  if (!combines || has_own_rule(op)) return nullptr;
  const Terms operands = terms_of(op.operands());
  const Index count = std::ssize(op.results());
  const Terms arrays = part_of(operands, 0, count);
  return make_region({}, [&](const Terms&) {
    if (op.is(OpKind::scatter))
      return unique_scatter(op, arrays, operands[count], part_of(operands, count + 1));
    return (op.is(OpKind::reduce) ? tree_reduction : window_reduction)(op, arrays, part_of(operands, count));
  });
}

Term select_in_windows(Term x, Term payload, const Window& window, std::string_view direction) {
  const ir::Type key = ir::Type::tensor(x.element());
  const ir::Type load = ir::Type::tensor(payload.element());
  auto chooser = make_region({key, load, key, load}, [&](const Terms& pairs) {
    const Term keeps = compare(pairs[0], direction, pairs[2]);
    return Terms{select(keeps, pairs[0], pairs[2]), select(keeps, pairs[1], pairs[3])};
  });
  return emit_with(OpKind::reduce_window,
                   {x, payload, full(key, direction[0] == 'G' ? -infinity : infinity), zeros(load)},
                   window.attributes(), std::move(chooser))[1];
}

}  // namespace hilo::transforms
