#include "passes/unthread_loops.hpp"

#include "ir/builder.hpp"

namespace hilo::passes {
namespace {

using ir::OpKind;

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

}  // namespace

// Inner loops go first: a value is invariant in the outer one only once it no longer passes through them.
void unthread_loops(const ir::Region& region) {
  ir::walk(region, [](ir::Op& op) {
    if (op.is(OpKind::while_)) unthread_invariants(op);
  });
}

}  // namespace hilo::passes
