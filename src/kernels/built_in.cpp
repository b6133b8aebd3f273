#include "kernels/registry.hpp"

namespace hilo::kernels {

NamedKernels built_in_kernels() {
  NamedKernels kernels;
  return kernels;
}

}  // namespace hilo::kernels
