#include "passes/rewrite.hpp"

#include "core/fail.hpp"
#include "trace/transforms/expansions.hpp"
#include "trace/transforms/scan.hpp"

namespace hilo::passes {

using namespace transforms;

void rewrite(ir::Module& module, const Rule& rule) {
  bool has_changed = false;
  ir::walk(module, [&](ir::Op& op) {
    if (op.results().empty() || !has_static_types(op)) return;
    const Scope scope(module, ir::Builder::before(op));
    try {
      if (const Replacement results = rule(op, terms_of(op.operands()))) {
        op.replace_with(values_of(*results));
        has_changed = true;
      }
    } catch (const Error& error) {
      throw error.within(describe(op));
    }
  });
  if (!has_changed) return;
  for (ir::Function* function : module.functions()) {
    const Scope scope(module, ir::Builder::at_end(function->body));
    lower_scans(function->body);
  }
}

}  // namespace hilo::passes
