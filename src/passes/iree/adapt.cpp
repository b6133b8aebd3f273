#include "passes/iree/adapt.hpp"

#include "passes/iree/drop_annotations.hpp"
#include "passes/iree/gaps.hpp"
#include "passes/iree/plain_boundary.hpp"

namespace hilo::passes {

void adapt_to_iree(ir::Module& module, const IreeTarget& /*target*/) {
  drop_annotations(module);
  replace_tokens(module);
  close_iree_gaps(module);
  pass_narrow_types_as_bytes(module.function("main"));
}

}  // namespace hilo::passes
