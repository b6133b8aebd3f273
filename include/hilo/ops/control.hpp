// Loops and branches that stay in the program. Each function is called once, while tracing, and may use the
// Values around it. States, inputs and results are Values or trees of them; a number in one becomes a scalar
// of its C++ type.
#pragma once

#include <cstdint>
#include <hilo/ops/windows.hpp>
#include <hilo/trace.hpp>
#include <hilo/value.hpp>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace hilo {

struct ScanOptions {
  /// The number of steps. Needed only if there are no inputs.
  std::optional<std::int64_t> length = {};
  /// Goes from the last slice to the first. Each output still stands beside its input.
  bool reverse = false;
};

namespace detail {

HILO_API Values while_loop(const TreeFunction& condition, const TreeFunction& body, const Flat& initial,
                           Site site);
HILO_API Values fori_loop(const Operand& start, const Operand& stop, const TreeFunction& body,
                          const Flat& initial);
HILO_API Values cond(const Operand& condition, const TreeFunction& if_true, const TreeFunction& if_false);
HILO_API Values switch_case(const Operand& index, const std::vector<TreeFunction>& branches);
/// `body` gives a pair: the state, and the outputs.
HILO_API Values scan(const TreeFunction& body, const Flat& initial, const Values& inputs,
                     const ScanOptions& options, Site site);
HILO_API Values associative_scan(const TreeFunction& combine, const Flat& arrays, std::int64_t axis,
                                 bool reverse, Site site);
HILO_API Values reduce(const Flat& arrays, const Flat& initial, const Axes& axes, const TreeFunction& combine,
                       Site site);
HILO_API Values window_reduce(const Flat& arrays, const Flat& initial, const Window& window,
                              const TreeFunction& combine, Site site);

/// `function`, over the leaves of trees that are nested as `like`. It refers to its arguments.
template <class Function, class... Trees>
TreeFunction over_leaves(Function& function, Site site, const Trees&... like) {
  return
      [&, site](const Values& leaves) { return flatten(call_with_leaves(function, leaves, like...), site); };
}

/// The same, keeping what `function` returned, to nest the operation's results as that.
template <class Result, class Function, class... Trees>
TreeFunction over_leaves(std::optional<Result>& kept, Function& function, Site site, const Trees&... like) {
  return [&, site](const Values& leaves) {
    return flatten(kept.emplace(call_with_leaves(function, leaves, like...)), site);
  };
}

template <class Function, class... Trees>
using ResultOf = std::decay_t<std::invoke_result_t<Function&, TreeOf<Trees, Value>...>>;

}  // namespace detail

/// `while (condition(state)) state = body(state)`. The state must keep its types.
template <class Condition, class Body, class State>
TreeOf<State, Value> while_loop(Condition&& condition, Body&& body, const State& initial,
                                Site site = Site::here()) {
  return with_leaves(initial, detail::while_loop(detail::over_leaves(condition, site, initial),
                                                 detail::over_leaves(body, site, initial),
                                                 detail::flatten(initial, site), site));
}

/// `for (i = start; i < stop; ++i) state = body(i, state)`. With numbers for bounds it has a gradient.
template <class Body, class State>
TreeOf<State, Value> fori_loop(const Operand& start, const Operand& stop, Body&& body, const State& initial) {
  const Site site = start.site();
  return with_leaves(initial,
                     detail::fori_loop(start, stop, detail::over_leaves(body, site, Value(), initial),
                                       detail::flatten(initial, site)));
}

/// Runs one of two functions, which take no arguments and return the same types.
template <class IfTrue, class IfFalse>
auto cond(const Operand& condition, IfTrue&& if_true, IfFalse&& if_false) {
  std::optional<detail::ResultOf<IfTrue>> like;
  const Values results = detail::cond(condition, detail::over_leaves(like, if_true, condition.site()),
                                      detail::over_leaves(if_false, condition.site()));
  return with_leaves(like.value(), results);
}

/// Runs the branch with this index, or the nearest one.
template <class Branch>
auto switch_case(const Operand& index, const std::vector<Branch>& branches) {
  std::optional<detail::ResultOf<const Branch>> like;
  std::vector<detail::TreeFunction> flat;
  flat.reserve(branches.size());
  for (const Branch& branch : branches) flat.push_back(detail::over_leaves(like, branch, index.site()));
  const Values results = detail::switch_case(index, flat);
  return with_leaves(like.value(), results);
}
template <std::invocable First, std::invocable... Others>
auto switch_case(const Operand& index, First&& first, Others&&... others) {
  std::optional<detail::ResultOf<First>> like;
  const Values results = detail::switch_case(
      index, {detail::over_leaves(like, first, index.site()), detail::over_leaves(others, index.site())...});
  return with_leaves(like.value(), results);
}

/// For each slice of `inputs` along their first axis, `std::pair(state, output) = body(state, slice)`. Gives
/// the last state and the stacked outputs. `std::tuple()` stands for no inputs or no outputs.
template <class Body, class State, class Inputs>
auto scan(Body&& body, const State& initial, const Inputs& inputs, const ScanOptions& options = {},
          Site site = Site::here()) {
  std::optional<detail::ResultOf<Body, State, Inputs>> like;
  const Values results =
      detail::scan(detail::over_leaves(like, body, site, initial, inputs), detail::flatten(initial, site),
                   detail::flatten(inputs, site).leaves, options, site);
  return with_leaves(like.value(), results);
}

/// `function` of each slice along the first axis, one after another, stacked.
template <class Function, class Inputs>
auto map(Function&& function, const Inputs& inputs, Site site = Site::here()) {
  // NOLINTNEXTLINE(performance-unnecessary-value-param): `function` may take it by value.
  const auto body = [&](std::tuple<> none, TreeOf<Inputs, Value> slice) {
    return std::pair(none, function(std::move(slice)));
  };
  return hilo::scan(body, std::tuple(), inputs, {}, site).second;
}

/// The running `combine(earlier, later)` along an axis, for an associative function of arrays. It is called
/// about twice for each doubling of the length.
template <class Combine, class Arrays>
TreeOf<Arrays, Value> associative_scan(Combine&& combine, const Arrays& arrays, std::int64_t axis = 0,
                                       bool reverse = false, Site site = Site::here()) {
  return with_leaves(arrays, detail::associative_scan(detail::over_leaves(combine, site, arrays, arrays),
                                                      detail::flatten(arrays, site), axis, reverse, site));
}

/// Reduces arrays of one shape with `combine(a, b)`, a function of scalars. The order is the engine's, so it
/// should be associative and commutative, with `initial` as its identity. `initial` takes the arrays' types.
template <class Arrays, class Initial, class Combine>
TreeOf<Arrays, Value> reduce(const Arrays& arrays, const Initial& initial, const Axes& axes,
                             Combine&& combine, Site site = Site::here()) {
  return with_leaves(arrays, detail::reduce(detail::flatten(arrays, site), detail::flatten(initial, site),
                                            axes, detail::over_leaves(combine, site, arrays, arrays), site));
}

/// `reduce`, over each window. Padding holds `initial`.
template <class Arrays, class Initial, class Combine>
TreeOf<Arrays, Value> window_reduce(const Arrays& arrays, const Initial& initial, const Window& window,
                                    Combine&& combine, Site site = Site::here()) {
  return with_leaves(
      arrays, detail::window_reduce(detail::flatten(arrays, site), detail::flatten(initial, site), window,
                                    detail::over_leaves(combine, site, arrays, arrays), site));
}

}  // namespace hilo
