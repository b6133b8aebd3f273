#include "kernels/fused/targets.hpp"
#include "kernels/lapack/targets.hpp"
#include "kernels/registry.hpp"
#include "kernels/special_functions.hpp"

namespace hilo::kernels {

NamedKernels built_in_kernels() {
  NamedKernels kernels;
  fused::add_targets(kernels);
  lapack::add_targets(kernels);
  add_special_functions(kernels);
  return kernels;
}

}  // namespace hilo::kernels
