// By name: the operations that take functions.
#include <hilo/ops/control.hpp>

#include "trace/by_name.hpp"
#include "trace/operation.hpp"

namespace hilo::tracing {
namespace {

using detail::Flat;
using detail::TreeFunction;

Flat listed(const Values& values) { return {values, structure_of(values)}; }

std::pair<Values, Values> parted(const Values& values, std::int64_t count) {
  require(count >= 0 && count <= std::ssize(values), "{} cannot hold a state of {}",
          counted(values.size(), "array"), count);
  return {{values.begin(), values.begin() + count}, {values.begin() + count, values.end()}};
}

TreeFunction function_at(const Call& call, std::size_t index) {
  return [&function = call.functions[index]](const Values& arguments) {
    return listed(call_user(function, arguments));
  };
}

std::vector<TreeFunction> all_functions(const Call& call) {
  std::vector<TreeFunction> functions(call.functions.size());
  for (std::size_t i = 0; i < functions.size(); ++i) functions[i] = function_at(call, i);
  return functions;
}

Values scanned(const Call& call, std::int64_t state_count) {
  const auto [state, inputs] = parted(call.values_from(0), state_count);
  const auto body = [&](const Values& arguments) {
    const Values results = call_user(call.functions[0], arguments);
    return Flat{results, structure_of(parted(results, state_count))};
  };
  return detail::scan(body, listed(state), inputs, {call.optional_integer("length"), call.flag("reverse")},
                      {});
}

/// The arrays, and an initial value for each.
std::pair<Flat, Flat> reduction_operands(const Call& call) {
  require(call.operands.size() % 2 == 0, "it needs an initial value for each array");
  const auto [arrays, initial] =
      parted(call.values_from(0), static_cast<std::int64_t>(call.operands.size() / 2));
  return {listed(arrays), listed(initial)};
}

}  // namespace

void add_control_operations(OperationTable& table) {
  table.add({"while_loop", "state...", "", "condition body"}, [](const Call& call) {
    return detail::while_loop(function_at(call, 0), function_at(call, 1), listed(call.values_from(0)), {});
  });
  table.add({"fori_loop", "start stop state...", "", "body"}, [](const Call& call) {
    return detail::fori_loop(call[0], call[1], function_at(call, 0), listed(call.values_from(2)));
  });
  table.add({"cond", "condition", "", "if_true if_false"}, [](const Call& call) {
    return detail::cond(call[0], function_at(call, 0), function_at(call, 1));
  });
  table.add({"switch_case", "index", "", "branches..."},
            [](const Call& call) { return detail::switch_case(call[0], all_functions(call)); });
  table.add({"scan", "state... inputs...", "state_count length? reverse?", "body"},
            [](const Call& call) { return scanned(call, call.integer("state_count")); });
  table.add({"map", "inputs...", "", "function"}, [](const Call& call) { return scanned(call, 0); });
  table.add({"associative_scan", "arrays...", "axis? reverse?", "combine"}, [](const Call& call) {
    return detail::associative_scan(function_at(call, 0), listed(call.values_from(0)), call.integer("axis"),
                                    call.flag("reverse"), {});
  });
  table.add({"reduce", "arrays... initial...", "axes?", "combine"}, [](const Call& call) {
    const auto [arrays, initial] = reduction_operands(call);
    return detail::reduce(arrays, initial, call.axes("axes"), function_at(call, 0), {});
  });
  table.add(
      {"window_reduce", "arrays... initial...", "size strides? before? after? same? dilations?", "combine"},
      [](const Call& call) {
        const auto [arrays, initial] = reduction_operands(call);
        return detail::window_reduce(arrays, initial, window_of(call), function_at(call, 0), {});
      });
}

}  // namespace hilo::tracing
