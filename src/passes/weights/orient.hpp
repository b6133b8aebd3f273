// Turning weights to the order in which an engine multiplies fastest.
#pragma once

#include "ir/module.hpp"
#include "passes/weights/fixed_values.hpp"

namespace hilo::passes {

/// Gives each product of `main` its right-hand weights with the summed axes first, [in, out] and not
/// PyTorch's [out, in], and each convolution its kernel as HWIO. This adds transposes, which
/// `split_weight_work` then takes out of `main`.
void orient_weights(ir::Module& module, const WeightRules& rules, bool orients_convolutions);

}  // namespace hilo::passes
