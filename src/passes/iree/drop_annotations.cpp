#include "passes/iree/drop_annotations.hpp"

#include <algorithm>
#include <array>

#include "ir/builder.hpp"

namespace hilo::passes {
namespace {

using ir::OpKind;

constexpr auto hint_prefixes = std::to_array<std::string_view>({"jax.", "mhlo.", "sdy.", "tf."});

// On one device, each gives its operands back.
constexpr auto hint_targets = std::to_array<std::string_view>(
    {"LayoutConstraint", "SPMDFullToShardShape", "SPMDShardToFullShape", "Sharding",
     "annotate_device_placement", "xla.sdy.FuncResultSharding", "xla.sdy.PropagationBarrier"});

void drop_hints(ir::Dictionary& attributes) {
  for (const auto& [name, value] : ir::Dictionary(attributes)) {
    // These two hold the parameters of a custom call.
    if (name == "mhlo.attributes" || name == "mhlo.backend_config") continue;
    if (std::ranges::any_of(hint_prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); }))
      attributes.erase(name);
  }
}

void rewrite(ir::Module& module, ir::Op& op) {
  const ir::Values operands(op.operands().begin(), op.operands().end());
  switch (op.kind()) {
    case OpKind::sdy_mesh:
    case OpKind::sdy_sharding_group:
      return op.erase();
    case OpKind::sdy_constant:
      return op.replace_with({ir::Builder::before(op).constant(op.attribute("value").as_dense())});
    case OpKind::sdy_manual_computation:
    case OpKind::sdy_named_computation:
      return op.replace_with(ir::Builder::before(op).inline_region(op.region(), operands));
    case OpKind::sdy_return:
      return;
    case OpKind::composite: {
      const ir::Function& body = module.function(op.attribute("decomposition").as_string());
      const auto results = ir::Builder::before(op).call(body, operands).results();
      return op.replace_with({results.begin(), results.end()});
    }
    default:
      break;
  }
  const bool is_hint =
      op.is(OpKind::custom_call)
          ? std::ranges::count(hint_targets, op.attribute("call_target_name").as_string()) > 0
          : op.name().starts_with("sdy.");
  if (is_hint && ir::types_of(operands) == ir::types_of(op.results())) return op.replace_with(operands);
  drop_hints(op.attributes);
}

}  // namespace

void drop_annotations(ir::Module& module) {
  ir::walk(module, [&](ir::Op& op) { rewrite(module, op); });
  drop_hints(module.attributes);
  for (ir::Function* function : module.functions()) {
    drop_hints(function->attributes);
    for (ir::Dictionary& attributes : function->result_attributes) drop_hints(attributes);
    for (std::size_t i = 0; i < function->body.arguments().size(); ++i) {
      drop_hints(function->body.argument(i)->attributes);
    }
  }
}

}  // namespace hilo::passes
