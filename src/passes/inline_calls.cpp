#include "passes/inline_calls.hpp"

#include <algorithm>
#include <unordered_map>

#include "ir/builder.hpp"

namespace hilo::passes {
namespace {

using ir::OpKind;

// Calls can nest so that a short module stands for more ops than memory holds.
constexpr double most_growth = 16;
constexpr double always_affordable_ops = 100'000;

const ir::Function* callee_to_inline(const ir::Module& module, const ir::Op& op) {
  const ir::Function* callee = nullptr;
  if (op.is(OpKind::func_call) && op.attributes.size() == 1) {
    callee = module.find_function(op.attribute("callee").as_string());
  } else if (op.is(OpKind::composite) && op.regions().empty() &&
             !op.attribute("name").as_string().starts_with("chlo.")) {
    callee = module.find_function(op.attribute("decomposition").as_string());
  }
  return callee != nullptr && !callee->is_declaration() ? callee : nullptr;
}

using Sizes = std::unordered_map<const ir::Function*, double>;

double ops_once_inlined(const ir::Module& module, const ir::Function& function, Sizes& known) {
  if (const auto found = known.find(&function); found != known.end()) return found->second;
  double size = 0;
  ir::walk(function.body, [&](const ir::Op& op) {
    const ir::Function* callee = callee_to_inline(module, op);
    size += 1 + (callee != nullptr ? ops_once_inlined(module, *callee, known) : 0);
  });
  return known[&function] = size;
}

void inline_within(const ir::Module& module, ir::Region& region) {
  for (ir::Op* op = region.first(); op != nullptr;) {
    if (const ir::Function* callee = callee_to_inline(module, *op)) {
      const ir::Op* before = op->previous();
      ir::inline_call(*op, *callee);
      op = before != nullptr ? before->next() : region.first();
    } else {
      for (const auto& inner : op->regions()) inline_within(module, *inner);
      op = op->next();
    }
  }
}

}  // namespace

void inline_calls(ir::Module& module, std::string_view entry) {
  ir::Function& function = module.function(entry);
  double written = 0;
  ir::walk(module, [&](const ir::Op&) { ++written; });
  Sizes known;
  if (ops_once_inlined(module, function, known) > std::max(always_affordable_ops, most_growth * written))
    return;
  inline_within(module, function.body);
  ir::erase_dead_functions(module);
}

}  // namespace hilo::passes
