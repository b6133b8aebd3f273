#pragma once

#include "kernels/registry.hpp"

namespace hilo::kernels::lapack {

/// Adds the LAPACK and BLAS targets that JAX emits for the CPU.
void add_targets(NamedKernels& kernels);

}  // namespace hilo::kernels::lapack
