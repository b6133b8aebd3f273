// Vectors of the width that the including file chooses, by defining `Machine` first, as avx2.cpp does.
//
// These are the compiler's own vector types, and a Machine adds the six operations that they lack. Unlike
// Highway 1.0 that reaches the bf16 products, and lets the tests run 16 lanes on any processor.
//
// Everything in this folder has internal linkage and calls no inline function from elsewhere, or the linker
// might give a copy with these instructions to the rest of the library.
#pragma once

#include <utility>

#include "kernels/fused/routines.hpp"

/// For loops over registers, which stay in memory unless the loop is gone.
#define HILO_UNROLL _Pragma("GCC unroll 16")
#define HILO_INLINE __attribute__((always_inline))

namespace hilo::kernels::fused {
namespace {

using Floats = Machine::Floats;
using Integers = Machine::Integers;
using Words = Machine::Words;
inline constexpr int lanes = Machine::lanes;
inline constexpr int vectors_per_panel = panel_columns / lanes;
inline constexpr auto each_lane = std::make_integer_sequence<int, lanes>();
inline constexpr float infinity = __builtin_inff();

template <class T>
HILO_INLINE inline T read(const void* from) {
  T value;
  __builtin_memcpy(&value, from, sizeof value);
  return value;
}

template <int... Lane>
HILO_INLINE inline Floats splat(float value, std::integer_sequence<int, Lane...> /*lanes*/) {
  return Floats{(static_cast<void>(Lane), value)...};
}
HILO_INLINE inline Floats splat(float value) { return splat(value, each_lane); }

HILO_INLINE inline Floats multiply_add(Floats a, Floats b, Floats c) {
  return Machine::multiply_add(a, b, c);
}
HILO_INLINE inline Floats multiply_add(float a, Floats b, Floats c) { return multiply_add(splat(a), b, c); }
/// These give `kept` if either is NaN.
HILO_INLINE inline Floats larger(Floats other, Floats kept) { return Machine::larger(other, kept); }
HILO_INLINE inline Floats smaller(Floats other, Floats kept) { return Machine::smaller(other, kept); }
HILO_INLINE inline Floats magnitude(Floats x) { return Floats(Words(x) & 0x7fffffffU); }

template <int Distance, int... Lane>
HILO_INLINE inline Floats exchanged(Floats x, std::integer_sequence<int, Lane...> /*lanes*/) {
  return __builtin_shufflevector(x, x, (Lane ^ Distance)...);
}

template <int Distance = lanes / 2>
HILO_INLINE inline float sum_of_lanes(Floats x) {
  x += exchanged<Distance>(x, each_lane);
  if constexpr (Distance > 1) return sum_of_lanes<Distance / 2>(x);
  return x[0];
}

/// For lanes without NaN.
template <int Distance = lanes / 2>
HILO_INLINE inline float largest_lane(Floats x) {
  x = larger(x, exchanged<Distance>(x, each_lane));
  if constexpr (Distance > 1) return largest_lane<Distance / 2>(x);
  return x[0];
}

/// A vector that lies wholly inside a row.
struct Whole {
  static constexpr int count = lanes;

  HILO_INLINE static Floats load(const float* from) { return read<Floats>(from); }
  HILO_INLINE static Integers load(const std::int8_t* from) { return Machine::widen(from); }
  HILO_INLINE static void store(Floats values, float* to) { __builtin_memcpy(to, &values, sizeof values); }
  HILO_INLINE static Floats padded(Floats values, float /*padding*/) { return values; }
};

/// The last one of a row. The lanes from `count` on are read as 0 and never written.
struct Part {
  HILO_INLINE Floats load(const float* from) const { return Machine::load_first(from, count); }
  HILO_INLINE Integers load(const std::int8_t* from) const {
    std::int8_t bytes[lanes] = {};
    __builtin_memcpy(bytes, from, static_cast<unsigned>(count) % lanes);
    return Machine::widen(bytes);
  }
  HILO_INLINE void store(Floats values, float* to) const { Machine::store_first(values, to, count); }
  HILO_INLINE Floats padded(Floats values, float padding) const {
    constexpr std::int32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return read<Integers>(numbers) < count ? values : splat(padding);
  }

  int count;
};

/// Calls `body(position, Whole or Part)` along a row.
template <class Body>
HILO_INLINE inline void for_each_vector(Index columns, const Body& body) {
  Index at = 0;
  for (; at + lanes <= columns; at += lanes) body(at, Whole{});
  if (at < columns) body(at, Part{static_cast<int>(columns - at)});
}

}  // namespace
}  // namespace hilo::kernels::fused
