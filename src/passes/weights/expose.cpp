#include "passes/weights/expose.hpp"

#include <algorithm>

#include "ir/builder.hpp"
#include "passes/inline_calls.hpp"
#include "passes/unthread_loops.hpp"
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
