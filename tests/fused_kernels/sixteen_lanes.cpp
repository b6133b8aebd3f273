// The AVX-512 routines' code and geometry, with each of their few instructions done lane by lane, so that any
// processor can test them.

#include "kernels/fused/routines.hpp"

namespace hilo::kernels::fused {
namespace {

struct Machine {
  static constexpr int lanes = 16;
  static constexpr Index tile_rows[] = {8, 8, 8, 6};
  using Floats = float __attribute__((vector_size(64)));
  using Integers = std::int32_t __attribute__((vector_size(64)));
  using Words = std::uint32_t __attribute__((vector_size(64)));

  static Floats multiply_add(Floats a, Floats b, Floats c) { return a * b + c; }
  static Floats larger(Floats a, Floats b) { return a > b ? a : b; }
  static Floats smaller(Floats a, Floats b) { return a < b ? a : b; }
  static Integers widen(const void* bytes) {
    Integers values = {};
    for (int i = 0; i < lanes; ++i) values[i] = std::int32_t{static_cast<const std::int8_t*>(bytes)[i]};
    return values;
  }
  static Floats load_first(const float* from, int count) {
    Floats values = {};
    for (int i = 0; i < count; ++i) values[i] = from[i];
    return values;
  }
  static void store_first(Floats values, float* to, int count) {
    for (int i = 0; i < count; ++i) to[i] = values[i];
  }
};

struct Pairs {
  using Floats = Machine::Floats;
  using Words = Machine::Words;

  static Floats multiply_add(Floats a, Floats b, Floats c) {
    const Floats odd = Floats(Words(a) & 0xffff0000U) * Floats(Words(b) & 0xffff0000U);
    return c + odd + Floats(Words(a) << 16) * Floats(Words(b) << 16);
  }
  static void store_first(Floats values, std::uint16_t* to, int count) {
    for (int i = 0; i < count; ++i) {
      const std::uint32_t bits = Words(values)[i];
      to[i] = __builtin_isnan(values[i]) ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    }
  }
};

}  // namespace
}  // namespace hilo::kernels::fused

#include "kernels/fused/vector/table.hpp"

namespace hilo::kernels::fused {

extern constinit const Routines emulated_avx512_routines = make_routines();
extern constinit const Routines emulated_avx512bf16_routines = make_routines_with<Pairs>();

}  // namespace hilo::kernels::fused
