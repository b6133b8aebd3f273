#include "passes/weights/expose.hpp"

#include <algorithm>

#include "ir/builder.hpp"
#include "passes/inline_calls.hpp"
#include "passes/weights/fixed_values.hpp"

namespace hilo::passes {
namespace {

using ir::OpKind;

// Below this, what a compiler can do with known values is worth more than the text that they take.
constexpr std::size_t large_bytes = std::size_t{16} << 10;

bool is_large_constant(const ir::Op& op) {
  const ir::Elements* elements = op.is(OpKind::constant) ? op.result()->constant() : nullptr;
  return elements != nullptr && elements->bytes().size() >= large_bytes && elements->type().to_public();
}

// JAX passes whatever a loop's body closes over through the loop's state.
void unthread_invariants(ir::Op& loop) {
  if (loop.attribute("sdy.sharding") || loop.attribute("mhlo.sharding")) return;
  ir::Region& body = loop.region(1);
  std::vector<bool> is_invariant;
  ir::Values initial;
  ir::Values next;
  for (std::size_t i = 0; i < loop.operands().size(); ++i) {
    is_invariant.push_back(body.returned()[i] == body.argument(i) && loop.operand(i)->type().is_tensor());
    if (!is_invariant[i]) continue;
    loop.result(i)->replace_uses_with(loop.operand(i));
    for (const auto& region : loop.regions()) region->argument(i)->replace_uses_with(loop.operand(i));
  }
  for (std::size_t i = 0; i < loop.operands().size(); ++i) {
    if (is_invariant[i]) continue;
    initial.push_back(loop.operand(i));
    next.push_back(body.returned()[i]);
  }
  if (initial.empty() || initial.size() == is_invariant.size()) return;

  body.terminator().set_operands(next);
  for (const auto& region : loop.regions())
    region->erase_arguments([&](const ir::Argument& argument) { return is_invariant[argument.index()]; });
  const ir::Op& smaller = ir::Builder::before(loop).create(OpKind::while_, initial, ir::types_of(initial),
                                                           loop.attributes, loop.take_regions());
  for (std::size_t i = 0, kept = 0; i < is_invariant.size(); ++i) {
    if (!is_invariant[i]) loop.result(i)->replace_uses_with(smaller.result(kept++));
  }
  loop.erase();
}

// Inner loops go first: a value is invariant in the outer one only once it no longer passes through them.
void unthread_loops(const ir::Region& region) {
  for (ir::Op& op : region) {
    if (!is_control_flow(op)) continue;
    for (const auto& inner : op.regions()) unthread_loops(*inner);
    if (op.is(OpKind::while_)) unthread_invariants(op);
  }
}

void lift_constants(const ir::Region& region, ir::Region& main, std::vector<ir::Elements>& lifted) {
  for (ir::Op& op : region) {
    if (is_control_flow(op)) {
      for (const auto& inner : op.regions()) lift_constants(*inner, main, lifted);
    } else if (is_large_constant(op)) {
      // Inlining copies an op, but not its elements.
      const ir::Elements& elements = *op.result()->constant();
      const auto same = std::ranges::find_if(lifted, [&](const ir::Elements& other) {
        return other.bytes().span().data() == elements.bytes().span().data() &&
               other.type() == elements.type();
      });
      if (same != lifted.end()) {
        op.replace_with({main.argument(main.arguments().size() - (lifted.end() - same))});
      } else {
        lifted.push_back(elements);
        op.replace_with({main.add_argument(op.result()->type())});
      }
    }
  }
}

}  // namespace

bool has_large_constants(const ir::Module& module) {
  bool found = false;
  ir::walk(module, [&](const ir::Op& op) { found = found || is_large_constant(op); });
  return found;
}

std::vector<ir::Elements> expose_weights(ir::Module& module) {
  inline_calls(module, "main");
  ir::Region& main = module.function("main").body;
  unthread_loops(main);
  ir::erase_dead_ops(main);
  std::vector<ir::Elements> lifted;
  lift_constants(main, main, lifted);
  return lifted;
}

}  // namespace hilo::passes
