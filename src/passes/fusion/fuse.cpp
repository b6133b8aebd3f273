#include "passes/fusion/fuse.hpp"

#include <algorithm>

#include "passes/fusion/patterns.hpp"
#include "passes/fusion/scalars.hpp"
#include "passes/fusion/simplify.hpp"
#include "passes/fusion/unroll_layers.hpp"
#include "passes/inline_calls.hpp"

namespace hilo::passes {
namespace {

using namespace fusion;

// Every pattern has one of these ops.
bool may_start_pattern(const ir::Op& op) {
  const bool has_kind = op.is(OpKind::dot_general) || op.is(OpKind::dot) || op.is(OpKind::convolution) ||
                        op.is(OpKind::reduce_window) || op.is(OpKind::reduce);
  const auto is_large = [](const ir::Value* value) {
    return is_f32(value) && value->type().element_count() >= least_elements;
  };
  return has_kind &&
         (std::ranges::any_of(op.operands(), is_large) || std::ranges::any_of(op.results(), is_large));
}

bool is_worth_searching(const ir::Module& module) {
  const auto has_known_size = [](const ir::Value* value) {
    return !value->type().is_tensor() || value->type().is_static();
  };
  bool is_static = true;
  bool has_start = false;
  ir::walk(module, [&](const ir::Op& op) {
    is_static = is_static && std::ranges::all_of(op.operands(), has_known_size) &&
                std::ranges::all_of(op.results(), has_known_size);
    has_start = has_start || (is_static && may_start_pattern(op));
  });
  return is_static && has_start;
}

}  // namespace

std::vector<FusedCall> fuse(ir::Module& module, const FusionRequest& request) {
  if (!is_worth_searching(module)) return {};
  ir::Module fused = module.clone();
  inline_calls(fused, "main");
  simplify(fused);
  if (unroll_layers(fused, request.is_bound)) simplify(fused);

  Rewriter rewriter(fused, request);
  // Products go first: they are the cheapest place for a residual, and attention reads what they merge.
  fuse_products(rewriter);
  fuse_convolutions(rewriter);
  fuse_pools(rewriter);
  fuse_attention(rewriter);
  fuse_softmaxes(rewriter);
  fuse_norms(rewriter);
  remove_transposes(rewriter);
  std::vector<FusedCall> calls = rewriter.finish();
  if (calls.empty()) return calls;
  ir::erase_dead_ops(fused.function("main").body);
  ir::erase_dead_functions(fused);
  module = std::move(fused);
  return calls;
}

}  // namespace hilo::passes
