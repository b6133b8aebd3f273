#pragma once

#include "kernels/registry.hpp"

namespace hilo::kernels::fused {

/// Adds the calls of passes/fused_form.hpp. On a processor without kernels they fail when they are made.
void add_targets(NamedKernels& kernels);

}  // namespace hilo::kernels::fused
