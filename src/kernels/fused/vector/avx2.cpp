// The routines for AVX2 with FMA.

#include <immintrin.h>

#include "kernels/fused/routines.hpp"

namespace hilo::kernels::fused {
namespace {

struct Machine {
  static constexpr int lanes = 8;
  static constexpr Index tile_rows[] = {6, 2, 1, 1};
  using Floats = float __attribute__((vector_size(32)));
  using Integers = std::int32_t __attribute__((vector_size(32)));
  using Words = std::uint32_t __attribute__((vector_size(32)));

  static Floats multiply_add(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
  static Floats larger(Floats a, Floats b) { return _mm256_max_ps(a, b); }
  static Floats smaller(Floats a, Floats b) { return _mm256_min_ps(a, b); }
  static Integers widen(const void* bytes) { return Integers(_mm256_cvtepi8_epi32(_mm_loadu_si64(bytes))); }

  static __m256i first(int count) { return __m256i(Integers{0, 1, 2, 3, 4, 5, 6, 7} < count); }
  static Floats load_first(const float* from, int count) { return _mm256_maskload_ps(from, first(count)); }
  static void store_first(Floats values, float* to, int count) {
    _mm256_maskstore_ps(to, first(count), values);
  }
};

}  // namespace
}  // namespace hilo::kernels::fused

#include "kernels/fused/vector/table.hpp"

constinit const hilo::kernels::fused::Routines hilo::kernels::fused::avx2_routines = make_routines();
