#include "passes/fusion/fuse.hpp"

#include "passes/inline_calls.hpp"

namespace hilo::passes {

std::vector<FusedCall> fuse(ir::Module& module, const FusionRequest& /*request*/) {
  ir::Module fused = module.clone();
  inline_calls(fused, "main");
  std::vector<FusedCall> calls;
  if (!calls.empty()) module = std::move(fused);
  return calls;
}

}  // namespace hilo::passes
