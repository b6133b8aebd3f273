#include "kernels/lapack/numbers.hpp"

#include "core/fail.hpp"

namespace hilo::kernels::lapack {

Memory allocate(Int count, std::size_t element_size) {
  // Some of OpenBLAS's vector loops read a little past the end of an array.
  constexpr std::size_t alignment = 64;
  constexpr Int spare_elements = 16;
  std::size_t bytes = 0;
  void* memory = nullptr;
  if (__builtin_mul_overflow(count + spare_elements, element_size, &bytes) ||
      posix_memalign(&memory, alignment, bytes) != 0) {
    fail(ErrorCode::out_of_memory, "there is no memory for a workspace of {} elements", count);
  }
  return Memory(memory);
}

}  // namespace hilo::kernels::lapack
