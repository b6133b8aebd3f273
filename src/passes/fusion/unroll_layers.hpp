// Layers that a scan applies with stacked weights.
#pragma once

#include <vector>

#include "ir/module.hpp"

namespace hilo::passes::fusion {

/// Unrolls each short counted loop of `main` that multiplies by a slice of a weight, since only a slice at a
/// known place can be packed ahead of time. Says whether there was any. `main` must be simplified.
bool unroll_layers(ir::Module& module, const std::vector<bool>& is_bound);

}  // namespace hilo::passes::fusion
