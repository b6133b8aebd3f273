#include "passes/fusion/access.hpp"

#include <algorithm>
#include <ranges>

namespace hilo::passes::fusion {
namespace {

using transforms::picked;
using transforms::range;

// Keeps matching linear in the size of a module that is one long chain of layout ops.
constexpr int most_layout_steps = 24;

void append(Axis& axis, Run run) {
  if (run.size == 1) return;
  if (!axis.empty() && axis.back().stride == run.size * run.stride) {
    axis.back() = {axis.back().size * run.size, run.stride};
  } else {
    axis.push_back(run);
  }
}

Dims strides_of(const ir::Value* array) {
  const auto dims = array->type().dims();
  Dims strides(dims.size(), 1);
  for (std::size_t i = dims.size(); i-- > 1;) strides[i - 1] = strides[i] * dims[i];
  return strides;
}

Axis flattened(const ArrayAccess& access) {
  Axis all;
  for (const Axis& axis : access.axes) {
    for (const Run& run : axis) append(all, run);
  }
  return all;
}

Dims sizes_of(const Axis& runs) {
  Dims sizes;
  for (const Run& run : runs) sizes.push_back(run.size);
  return sizes;
}

// The positions of the runs that move, in the order that they have in memory.
Dims memory_order(const Axis& runs) {
  Dims order = range(0, std::ssize(runs));
  std::erase_if(order, [&](Index i) { return runs[i].stride == 0; });
  std::ranges::sort(order, std::greater(), [&](Index i) { return runs[i].stride; });
  return order;
}

/// One digit of a position in the old array, and what a step of it is in the new one.
struct Digit {
  Index size;
  Index old_stride;
  Index new_stride;
  Index greatest = 0;  ///< That the access reaches. It must stay below `size`, or a carry breaks the strides.
};

// Appends the pieces of `run` to `inner_first`.
bool translate(Run run, std::vector<Digit>& digits, Axis& inner_first) {
  if (run.stride == 0) {
    inner_first.push_back(run);
    return true;
  }
  for (Digit& digit : digits) {
    if (run.stride >= digit.old_stride * digit.size) continue;
    if (run.stride % digit.old_stride != 0) return false;
    const Index step = run.stride / digit.old_stride;
    const bool is_last = (run.size - 1) * step < digit.size;
    const Index count = is_last ? run.size : digit.size / step;
    if (!is_last && (digit.size % step != 0 || run.size % count != 0)) return false;
    inner_first.push_back({count, step * digit.new_stride});
    digit.greatest += (count - 1) * step;
    if (is_last) return digit.greatest < digit.size;
    if (digit.greatest >= digit.size) return false;
    run = {run.size / count, run.stride * count};
  }
  return false;
}

// `strides` gives, for each dimension of the old array, its step in `other`.
std::optional<ArrayAccess> restrided(const ArrayAccess& access, ir::Value* other, const Dims& strides,
                                     Index offset) {
  Axis merged;
  for (std::size_t i = 0; i < strides.size(); ++i)
    append(merged, {access.array->type().dims()[i], strides[i]});
  std::vector<Digit> digits;
  Index old_stride = 1;
  for (const Run& run : std::views::reverse(merged)) {
    digits.push_back({run.size, old_stride, run.stride, access.offset / old_stride % run.size});
    offset += digits.back().greatest * run.stride;
    old_stride *= run.size;
  }
  ArrayAccess moved{other, {}, offset};
  for (const Axis& axis : access.axes) {
    Axis inner_first;
    for (const Run& run : std::views::reverse(axis)) {
      if (!translate(run, digits, inner_first)) return std::nullopt;
    }
    Axis& made = moved.axes.emplace_back();
    for (const Run& run : std::views::reverse(inner_first)) append(made, run);
  }
  return moved;
}

std::optional<ArrayAccess> before_layout(const ArrayAccess& access) {
  const ir::Op* op = access.array->producer();
  if (op == nullptr || !is_layout(*op)) return std::nullopt;
  ir::Value* source = op->operand(0);
  if (op->is(OpKind::reshape)) return ArrayAccess{source, access.axes, access.offset};
  if (op->is(OpKind::transpose)) return carried(access, source, op->attribute("permutation").as_integers());
  if (op->is(OpKind::broadcast_in_dim)) {
    Dims dimensions(access.array->type().rank(), -1);
    const Dims& targets = op->attribute("broadcast_dimensions").as_integers();
    for (Index i = 0; i < std::ssize(targets); ++i) {
      if (source->type().dim(i) != 1) dimensions[targets[i]] = i;
    }
    return carried(access, source, dimensions);
  }
  Dims strides = strides_of(source);
  Index offset = 0;
  for (Index i = 0; i < std::ssize(strides); ++i) {
    offset += strides[i] * op->attribute("start_indices").as_integers()[i];
    if (access.array->type().dim(i) > 1) strides[i] *= op->attribute("strides").as_integers()[i];
  }
  return restrided(access, source, strides, offset);
}

bool is_covering(const ArrayAccess& access) {
  const Axis runs = flattened(access);
  Index extent = access.array->type().element_count();
  for (const Index i : memory_order(runs)) {
    if (runs[i].size * runs[i].stride != extent) return false;
    extent = runs[i].stride;
  }
  return extent == 1;
}

}  // namespace

Index size_of(const Axis& axis) { return transforms::product(sizes_of(axis)); }

bool is_broadcast(const Axis& axis) { return axis.empty() || (axis.size() == 1 && axis[0].stride == 0); }

Axis broadcast_axis(Index size) { return size == 1 ? Axis{} : Axis{{size, 0}}; }

Axis axis_over(const ir::Value* array, const Dims& dimensions) {
  const Dims strides = strides_of(array);
  Axis axis;
  for (const Index dimension : dimensions) append(axis, {array->type().dim(dimension), strides[dimension]});
  return axis;
}

ArrayAccess ArrayAccess::without(std::size_t axis) const {
  ArrayAccess rest = *this;
  rest.axes.erase(rest.axes.begin() + static_cast<Index>(axis));
  return rest;
}

ArrayAccess ArrayAccess::operand(std::size_t index) const {
  ArrayAccess moved{array->producer()->operand(index), axes, offset};
  if (moved.array->type().rank() == 0) {  // As the condition of a select may be.
    for (Axis& axis : moved.axes) axis = broadcast_axis(size_of(axis));
    moved.offset = 0;
  }
  return moved;
}

ArrayAccess whole(ir::Value* array, const std::vector<Dims>& groups) {
  ArrayAccess access{array, {}};
  for (const Dims& group : groups) access.axes.push_back(axis_over(array, group));
  return access;
}

ArrayAccess whole(ir::Value* array) {
  std::vector<Dims> groups;
  for (Index i = 0; i < Term(array).rank(); ++i) groups.push_back({i});
  return whole(array, groups);
}

std::optional<ArrayAccess> carried(const ArrayAccess& access, ir::Value* other, const Dims& dimensions) {
  const Dims available = strides_of(other);
  Dims strides;
  for (const Index dimension : dimensions) strides.push_back(dimension < 0 ? 0 : available[dimension]);
  return restrided(access, other, strides, 0);
}

bool is_layout(const ir::Op& op) {
  return op.is(OpKind::reshape) || op.is(OpKind::transpose) || op.is(OpKind::broadcast_in_dim) ||
         op.is(OpKind::slice);
}

std::optional<ArrayAccess> peeled_to(const ArrayAccess& access,
                                     const std::function<bool(const ArrayAccess&)>& is_acceptable) {
  std::optional<ArrayAccess> best;
  std::optional<ArrayAccess> step = access;
  for (int count = 0; step && count <= most_layout_steps; ++count, step = before_layout(*step)) {
    if (is_acceptable(*step)) best = step;
  }
  return best;
}

ArrayAccess peeled(const ArrayAccess& access) {
  return peeled_to(access, [](const ArrayAccess&) { return true; }).value_or(access);
}

std::optional<double> constant_at(const ArrayAccess& access) {
  return transforms::constant_of(peeled(access).array);
}

ir::Op* only_user(const ir::Value* value) {
  ir::Op* user = value->uses().size() == 1 ? value->uses()[0].op : nullptr;
  return user != nullptr && user->parent() == value->region() ? user : nullptr;
}

std::optional<ArrayAccess> after_layout(const ArrayAccess& access) {
  const ir::Op* user = only_user(access.array);
  if (user == nullptr) return std::nullopt;
  if (user->is(OpKind::transpose))
    return carried(access, user->result(), transforms::inverse(user->attribute("permutation").as_integers()));
  // JAX adds axes of size 1 by broadcasting.
  const bool is_reshape = user->is(OpKind::reshape) ||
                          (user->is(OpKind::broadcast_in_dim) &&
                           std::ranges::is_sorted(user->attribute("broadcast_dimensions").as_integers()) &&
                           user->result()->type().element_count() == access.array->type().element_count());
  return is_reshape ? std::optional(ArrayAccess{user->result(), access.axes, access.offset}) : std::nullopt;
}

std::optional<ArrayAccess> covering(const ArrayAccess& access) { return peeled_to(access, is_covering); }

bool is_dense(const ArrayAccess& access) {
  Axis all;
  append(all, {access.array->type().element_count(), 1});
  return flattened(access) == all;
}

bool repeats_elements(const ArrayAccess& access) {
  return std::ranges::any_of(flattened(access), [](const Run& run) { return run.stride == 0; });
}

Term gathered(const ArrayAccess& access) {
  Dims dims;
  for (const Axis& axis : access.axes) dims.push_back(size_of(axis));
  if (is_dense(access)) return reshape(Term(access.array), dims);
  const Axis runs = flattened(access);
  const Dims order = memory_order(runs);
  Dims moving = order;
  std::ranges::sort(moving);
  Dims permutation;
  for (const Index run : moving) permutation.push_back(std::ranges::find(order, run) - order.begin());
  const Term ordered = transpose(reshape(Term(access.array), picked(sizes_of(runs), order)), permutation);
  return reshape(broadcast(ordered, sizes_of(runs), moving), dims);
}

Term scattered(Term dense, const ArrayAccess& access) {
  const Axis runs = flattened(access);
  if (!is_dense(access)) dense = transpose(reshape(dense, sizes_of(runs)), memory_order(runs));
  return reshape(dense, dims_of(access.array->type()));
}

std::optional<ArrayAccess> combined(OpKind kind, const ArrayAccess& a, const ArrayAccess& b) {
  std::optional<ArrayAccess> left = covering(a);
  std::optional<ArrayAccess> right = covering(b);
  if (!left || !right || !split_alike({&*left, &*right})) return std::nullopt;
  Dims sizes;
  for (std::size_t i = 0; i < left->axes.size(); ++i) {
    sizes.push_back(size_of(left->axes[i]));
    if (is_broadcast(left->axes[i]) && is_broadcast(right->axes[i])) left->axes[i] = right->axes[i] = {};
  }
  const Term compact = emit(kind, Terms{gathered(*left), gathered(*right)});
  const Index rank = compact.rank();
  const Index first_kept = rank + 1 - std::ssize(a.axes);
  std::vector<Dims> groups{range(0, first_kept)};
  for (Index i = first_kept; i < rank; ++i) groups.push_back({i});
  return whole(broadcast(compact, sizes, range(0, rank)).get(), groups);
}

bool split_alike(const std::vector<ArrayAccess*>& accesses) {
  Dims bounds{1};  // Each is the number of indices in some innermost runs.
  for (const ArrayAccess* access : accesses) {
    Index inner = 1;
    for (const Run& run : std::views::reverse(access->axes[0])) bounds.push_back(inner *= run.size);
  }
  std::ranges::sort(bounds);
  bounds.erase(std::ranges::unique(bounds).begin(), bounds.end());
  for (std::size_t i = 1; i < bounds.size(); ++i) {
    if (bounds[i] % bounds[i - 1] != 0) return false;
  }
  for (ArrayAccess* access : accesses) {
    Axis rest = access->axes[0];
    *access = access->without(0);
    for (std::size_t i = 1; i < bounds.size(); ++i) {
      const Index size = bounds[i] / bounds[i - 1];
      access->axes.insert(access->axes.begin(), Axis{{size, rest.back().stride}});
      rest.back() = {rest.back().size / size, rest.back().stride * size};
      if (rest.back().size == 1) rest.pop_back();
    }
  }
  return true;
}

}  // namespace hilo::passes::fusion
