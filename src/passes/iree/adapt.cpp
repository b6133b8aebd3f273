#include "passes/iree/adapt.hpp"

#include "passes/iree/drop_annotations.hpp"
#include "passes/iree/gaps.hpp"
#include "passes/iree/narrow_integers.hpp"
#include "passes/iree/plain_boundary.hpp"

namespace hilo::passes {

void adapt_to_iree(ir::Module& module, const IreeTarget& target) {
  drop_annotations(module);
  replace_tokens(module);
  pass_narrow_types_as_bytes(module.function("main"));
  widen_narrow_integers(module);
  close_iree_gaps(module, target);
}

}  // namespace hilo::passes
