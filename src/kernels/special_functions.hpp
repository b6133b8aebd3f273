#pragma once

#include "kernels/registry.hpp"

namespace hilo::kernels {

/// Adds JAX's cpu_lgamma_ffi and cpu_digamma_ffi, for every real floating-point type.
void add_special_functions(NamedKernels& kernels);

}  // namespace hilo::kernels
