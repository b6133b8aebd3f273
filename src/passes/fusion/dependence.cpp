#include "passes/fusion/dependence.hpp"

#include <algorithm>

#include "ir/op_table.hpp"
#include "passes/fused_form.hpp"
#include "passes/fusion/simplify.hpp"
#include "trace/transforms/geometry.hpp"

namespace hilo::passes::fusion {

using ir::OpKind;

bool is_movable(const ir::Op& op) {
  if (op.is(OpKind::custom_call)) return op.attribute("call_target_name").as_string() == fused::pack_target;
  if (op.is(OpKind::reduce) || op.is(OpKind::reduce_window))
    return op.region().size() == 2 && transforms::combiner_of(op.region()).has_value();
  return op.regions().empty() && !op.is(OpKind::rng) && !op.is(OpKind::optimization_barrier) && is_pure(op);
}

Dependences::Dependences(const ir::Region& main, const std::vector<bool>& is_bound) {
  for (std::size_t i = 0; i < std::min(is_bound.size(), main.arguments().size()); ++i) {
    if (is_bound[i]) known_[main.argument(i)] = Dependence::weights;
  }
  // In order, so that no later question recurses further than through the ops that were added since.
  for_each_op(main, [&](const ir::Op& op) {
    for (const ir::Value* result : op.results()) of(result);
  });
}

Dependence Dependences::of(const ir::Value* value) {
  if (const auto found = known_.find(value); found != known_.end()) return found->second;
  const Dependence dependence = value->producer() != nullptr ? of(*value->producer()) : Dependence::inputs;
  return known_[value] = dependence;
}

Dependence Dependences::of(const ir::Op& op) {
  if (op.is(OpKind::constant)) {
    const ir::Elements* elements = op.result()->constant();
    return elements != nullptr && elements->is_splat() ? Dependence::nothing : Dependence::weights;
  }
  if (!is_movable(op)) return Dependence::inputs;
  Dependence greatest = Dependence::nothing;
  for (const ir::Value* operand : op.operands()) greatest = std::max(greatest, of(operand));
  return greatest;
}

}  // namespace hilo::passes::fusion
