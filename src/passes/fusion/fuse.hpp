// Finding the work that Hilo's own CPU kernels do faster than XLA.
#pragma once

#include <hilo/options.hpp>
#include <string>
#include <vector>

#include "ir/module.hpp"

namespace hilo::passes {

struct FusionRequest {
  /// By argument of `main`: whether it is a bound weight. It may be shorter than the arguments.
  std::vector<bool> is_bound = {};
  Precision precision = Precision::f32;
};

/// One call of a fused kernel.
struct FusedCall {
  /// The target without its prefix, such as "linear" or "layer_norm".
  std::string kernel;
  /// For people to read, such as "16x384 by 384x1536".
  std::string sizes;
  /// What else the call does, in order, such as "bias" and "gelu".
  std::vector<std::string> parts = {};
};

/// Replaces what the fused kernels can compute by the custom calls of fused_form.hpp, and lists those.
///
/// The entry is `main`, whose signature stays as it is, and every shape is static. Weights are bound
/// arguments, constants, and what is computed from those alone. They are packed by ordinary ops at the top
/// level of `main`, which the caller should run only once. If the list is empty, the module is untouched.
std::vector<FusedCall> fuse(ir::Module& module, const FusionRequest& request);

}  // namespace hilo::passes
