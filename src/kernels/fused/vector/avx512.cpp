// The routines for AVX-512, with and without bf16 products. Only `Pairs` uses those instructions.

#include <immintrin.h>

#include "kernels/fused/routines.hpp"

namespace hilo::kernels::fused {
namespace {

struct Machine {
  static constexpr int lanes = 16;
  static constexpr Index tile_rows[] = {8, 8, 8, 6};
  using Floats = float __attribute__((vector_size(64)));
  using Integers = std::int32_t __attribute__((vector_size(64)));
  using Words = std::uint32_t __attribute__((vector_size(64)));

  // With every lane chosen these are the plain instructions, whose own intrinsics make g++ 12 warn.
  static constexpr __mmask16 all = 0xffff;
  static Floats multiply_add(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
  static Floats larger(Floats a, Floats b) { return _mm512_maskz_max_ps(all, a, b); }
  static Floats smaller(Floats a, Floats b) { return _mm512_maskz_min_ps(all, a, b); }
  static Integers widen(const void* bytes) {
    return Integers(_mm512_maskz_cvtepi8_epi32(all, _mm_loadu_si128(static_cast<const __m128i*>(bytes))));
  }

  static __mmask16 first(int count) { return static_cast<__mmask16>((1U << count) - 1); }
  static Floats load_first(const float* from, int count) { return _mm512_maskz_loadu_ps(first(count), from); }
  static void store_first(Floats values, float* to, int count) {
    _mm512_mask_storeu_ps(to, first(count), values);
  }
};

struct Pairs {
  using Floats = Machine::Floats;

  static Floats multiply_add(Floats a, Floats b, Floats c) {
    return _mm512_dpbf16_ps(c, __m512bh(a), __m512bh(b));
  }
  static void store_first(Floats values, std::uint16_t* to, int count) {
    _mm256_mask_storeu_epi16(to, Machine::first(count), __m256i(_mm512_cvtneps_pbh(values)));
  }
};

}  // namespace
}  // namespace hilo::kernels::fused

#include "kernels/fused/vector/table.hpp"

namespace hilo::kernels::fused {

constinit const Routines avx512_routines = make_routines();
constinit const Routines avx512bf16_routines = make_routines_with<Pairs>();

}  // namespace hilo::kernels::fused
