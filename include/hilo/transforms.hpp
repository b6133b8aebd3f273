// Transformations of functions over Values: derivatives and batching. They work inside a trace, on trees of
// arrays, and nest in any order. Values that a function captures count as constants.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <hilo/api.hpp>
#include <hilo/trace.hpp>
#include <hilo/tree.hpp>
#include <hilo/value.hpp>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace hilo {

struct DerivativeOptions {
  /// Lets the derivative pass through a loaded Program that has no stored VJP, op by op. Such a program has
  /// lost its `stop_gradient` and its custom rules, so the result may differ from its author's.
  bool through_exports = false;
};

/// For `vmap`: an axis, or `std::nullopt` for what the whole batch shares. One entry stands for all.
using MappedAxes = std::vector<std::optional<std::int64_t>>;

namespace detail {

/// A function's results, and what follows from them: tangents, or gradients.
struct Derived {
  Values results;
  Values derivatives;
};

/// From the results' cotangents to the arguments'.
using FlatPullback = std::function<Values(const Flat& cotangents, Site site)>;

enum class RuleKind { jvp, vjp };

HILO_API Derived flat_jvp(const TreeFunction& function, const Flat& primals, const Flat& tangents,
                          const DerivativeOptions& options, Site site);
HILO_API std::pair<Values, FlatPullback> flat_vjp(const TreeFunction& function, const Flat& primals,
                                                  const DerivativeOptions& options, Site site);
HILO_API Derived flat_grad(const TreeFunction& function, const Flat& primals,
                           const DerivativeOptions& options, Site site);
/// `arguments` is a tuple.
HILO_API Values flat_vmap(const TreeFunction& function, const Flat& arguments, const MappedAxes& in_axes,
                          const MappedAxes& out_axes, Site site);
/// `rule` takes the arguments, the results, and the tangents or cotangents.
HILO_API Values flat_custom(RuleKind kind, const TreeFunction& function,
                            const std::function<Flat(const Values&, const Values&, const Values&)>& rule,
                            const Flat& arguments, Site site);
HILO_API Values flat_stop_gradient(const Values& values, Site site);

template <class T>
inline constexpr bool is_tuple = false;
template <class... T>
inline constexpr bool is_tuple<std::tuple<T...>> = true;

/// Calls a function on leaves that are nested as `like` is, and remembers how its result is nested. A tuple
/// stands for several arguments.
template <class Function, class Like>
class TreeCall {
  static auto call(Function& function, TreeOf<Like, Value>&& arguments) {
    if constexpr (is_tuple<Like>) {
      return std::apply(function, std::move(arguments));
    } else {
      return function(std::move(arguments));
    }
  }
  using Result = decltype(call(std::declval<Function&>(), std::declval<TreeOf<Like, Value>>()));

 public:
  TreeCall(Function& function, const Like& like) : function_(function), like_(like) {}

  TreeFunction flat() {
    return [this](const Values& leaves) {
      return detail::flatten(result_.emplace(call(function_, with_leaves(like_, leaves))));
    };
  }
  /// After the call.
  TreeOf<Result, Value> nested(const Values& leaves) const { return with_leaves(*result_, leaves); }

 private:
  Function& function_;
  const Like& like_;
  std::optional<Result> result_;
};

/// Argument `Position`: from `chosen` if it is among `Chosen`, else as it was given.
template <std::size_t Position, std::size_t... Chosen, class Replacements, class Arguments>
decltype(auto) argument_at(Replacements& chosen, Arguments& given) {
  constexpr std::size_t place = [] {
    std::size_t before = 0;
    static_cast<void>(((Chosen != Position && ++before != 0) && ...));
    return before;
  }();
  if constexpr (place < sizeof...(Chosen)) {
    return std::get<place>(chosen);
  } else {
    return std::get<Position>(given);
  }
}

template <std::size_t... Chosen, class Function, class... Arguments>
auto value_and_grad_at(Function& function, const DerivativeOptions& options, Site site,
                       const Arguments&... arguments) {
  static_assert(((Chosen < sizeof...(Arguments)) && ...), "the function has no argument at that position");
  static_assert(
      [] {
        constexpr std::size_t positions[] = {Chosen...};
        for (const std::size_t position : positions) {
          if (((Chosen == position ? 1 : 0) + ...) > 1) return false;
        }
        return true;
      }(),
      "a position is repeated");
  const auto given = std::tie(arguments...);
  const auto chosen = std::tie(std::get<Chosen>(given)...);
  auto partial = [&](const auto&... values) {
    const auto replacements = std::tie(values...);
    return [&]<std::size_t... Position>(std::index_sequence<Position...>) {
      return function(argument_at<Position, Chosen...>(replacements, given)...);
    }(std::index_sequence_for<Arguments...>());
  };
  TreeCall call(partial, chosen);
  const Derived made = flat_grad(call.flat(), detail::flatten(chosen, site), options, site);
  auto gradients = with_leaves(chosen, made.derivatives);
  if constexpr (sizeof...(Chosen) == 1) {
    return std::pair(call.nested(made.results), std::get<0>(std::move(gradients)));
  } else {
    return std::pair(call.nested(made.results), std::move(gradients));
  }
}

template <RuleKind Kind, class Function, class Rule>
auto with_rule(Function function, Rule rule, Site site) {
  return [function = std::move(function), rule = std::move(rule), site](const auto&... arguments) {
    const auto given = std::tie(arguments...);
    TreeCall call(function, given);
    const auto flat_rule = [&](const Values& primals, const Values& results, const Values& derivatives) {
      const auto known = std::tuple_cat(with_leaves(given, primals), std::make_tuple(call.nested(results)));
      if constexpr (Kind == RuleKind::jvp) {
        return detail::flatten(std::apply(rule, std::tuple_cat(known, with_leaves(given, derivatives))));
      } else {
        return detail::flatten(
            std::apply(rule, std::tuple_cat(known, std::make_tuple(call.nested(derivatives)))));
      }
    };
    return call.nested(flat_custom(Kind, call.flat(), flat_rule, detail::flatten(given, site), site));
  };
}

}  // namespace detail

/// The function that gives a pair: what `function` does, and its gradient.
///
/// `function` returns a real scalar, or a tree whose first leaf is that scalar and whose other leaves are
/// just passed on. The gradient is with respect to the argument at position `First`, and is nested like it;
/// `value_and_grad<0, 2>(f)` gives a tuple of two. The other arguments may be of any C++ type.
template <std::size_t First = 0, std::size_t... Others, class Function>
auto value_and_grad(Function function, const DerivativeOptions& options = {}, Site site = Site::here()) {
  return [function = std::move(function), options, site](const auto&... arguments) {
    return detail::value_and_grad_at<First, Others...>(function, options, site, arguments...);
  };
}

/// The function that gives that gradient alone, of a `function` that returns one Value.
template <std::size_t First = 0, std::size_t... Others, class Function>
auto grad(Function function, const DerivativeOptions& options = {}, Site site = Site::here()) {
  return [function = std::move(function), options, site](const auto&... arguments) {
    auto both = detail::value_and_grad_at<First, Others...>(function, options, site, arguments...);
    static_assert(std::is_same_v<decltype(both.first), Value>,
                  "use value_and_grad to return more than a scalar");
    return std::move(both.second);
  };
}

/// Forward mode. Gives a pair: `function(primals)`, and its derivative in the direction of `tangents`. Here
/// and in `vjp`, a std::tuple stands for several arguments, and the derivatives of integers are zeros.
template <class Function, class Primals, class Tangents>
auto jvp(Function function, const Primals& primals, const Tangents& tangents,
         const DerivativeOptions& options = {}, Site site = Site::here()) {
  detail::TreeCall call(function, primals);
  const detail::Flat at = detail::flatten(primals, site);
  const detail::Derived made =
      detail::flat_jvp(call.flat(), at, detail::flatten(tangents, site), options, site);
  return std::pair(call.nested(made.results), call.nested(made.derivatives));
}

/// Reverse mode. Gives a pair: `function(primals)`, and a function that takes cotangents nested like that
/// result to cotangents nested like `primals`. It may be called any number of times within the trace.
template <class Function, class Primals>
auto vjp(Function function, const Primals& primals, const DerivativeOptions& options = {},
         Site site = Site::here()) {
  detail::TreeCall call(function, primals);
  const detail::Flat at = detail::flatten(primals, site);
  auto made = detail::flat_vjp(call.flat(), at, options, site);
  auto pullback = [like = with_leaves(primals, at.leaves), pull = std::move(made.second)](
                      const auto& cotangents, Site caller = Site::here()) {
    return with_leaves(like, pull(detail::flatten(cotangents, caller), caller));
  };
  return std::pair(call.nested(made.first), std::move(pullback));
}

/// The function that applies `function` to each slice of its arguments, and stacks the results, without a
/// loop. `in_axes` has an entry for each argument, which holds for all its leaves; `out_axes` has one for
/// each leaf of the result.
template <class Function>
auto vmap(Function function, MappedAxes in_axes = {0}, MappedAxes out_axes = {0}, Site site = Site::here()) {
  return [function = std::move(function), in_axes = std::move(in_axes), out_axes = std::move(out_axes),
          site](const auto&... arguments) {
    const auto given = std::tie(arguments...);
    detail::TreeCall call(function, given);
    return call.nested(detail::flat_vmap(call.flat(), detail::flatten(given, site), in_axes, out_axes, site));
  };
}

/// The same arrays, as constants for every derivative.
template <class T>
TreeOf<T, Value> stop_gradient(const T& tree, Site site = Site::here()) {
  return with_leaves(tree, detail::flat_stop_gradient(detail::flatten(tree, site).leaves, site));
}

/// `function`, with a derivative of your own: `rule(arguments..., result, tangents...)` gives the result's
/// tangent, and must be linear in the tangents. It serves reverse mode too.
template <class Function, class Rule>
auto custom_jvp(Function function, Rule rule, Site site = Site::here()) {
  return detail::with_rule<detail::RuleKind::jvp>(std::move(function), std::move(rule), site);
}

/// The same, backwards: `rule(arguments..., result, cotangent)` gives the argument's cotangent, or a tuple
/// with one for each argument. It serves forward mode too, if it is linear in the cotangent.
template <class Function, class Rule>
auto custom_vjp(Function function, Rule rule, Site site = Site::here()) {
  return detail::with_rule<detail::RuleKind::vjp>(std::move(function), std::move(rule), site);
}

}  // namespace hilo
