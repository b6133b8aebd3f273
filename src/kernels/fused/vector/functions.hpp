// The exponential and the activations. The polynomials are minimax fits, and every function keeps NaN.
#pragma once

#include "kernels/fused/vector/vectors.hpp"

namespace hilo::kernels::fused {
namespace {

inline constexpr float log2_e = 1.44269504F;

/// The highest power comes first.
template <class... Rest>
HILO_INLINE inline Floats polynomial(Floats x, float highest, Rest... rest) {
  Floats sum = splat(highest);
  ((sum = multiply_add(sum, x, splat(rest))), ...);
  return sum;
}

/// 2^x for x up to 128, within a relative 2e-7. It is exactly 1 at 0, and 0 below -126.5.
HILO_INLINE inline Floats power_of_two(Floats x) {
  // Adding this rounds x to a whole number, and leaves that number's biased exponent in the low bits.
  constexpr float rounder = 0x1.8p23F + 127;
  x = larger(splat(-127), x);
  const Floats rounded = x + rounder;
  const Floats fraction = x - (rounded - rounder);
  return Floats(Words(rounded) << 23) *
         polynomial(fraction, 0.00132647564F, 0.00967152324F, 0.0555073395F, 0.240222424F, 0.693147004F, 1.F);
}

HILO_INLINE inline Floats one_plus_power_of_two(Floats x) { return 1 + power_of_two(smaller(splat(128), x)); }

HILO_INLINE inline Floats gelu(Floats x) {
  // The normal distribution's tail, from a fit of its logarithm that falls for ever.
  const Floats tail = power_of_two(polynomial(magnitude(x), -1.25209976e-06F, 2.13324747e-05F,
                                              -0.000105491577F, -0.000317484752F, 0.00727698719F,
                                              -0.0526254959F, -0.459172875F, -1.15110826F, -1.F));
  return x * (x > 0 ? 1 - tail : tail);
}

HILO_INLINE inline Floats hyperbolic_tangent(Floats x) {
  const Floats near_zero =
      x * polynomial(x * x, 0.0164584722F, -0.0526840016F, 0.133209392F, -0.333329588F, 1.F);
  const Floats elsewhere = 1 - 2 / one_plus_power_of_two(x * (2 * log2_e));
  return magnitude(x) < 0.55F ? near_zero : elsewhere;
}

/// `clamp` also stands for `none` and `relu`.
template <Activation Kind>
HILO_INLINE inline Floats activate(Floats x, Floats low, Floats high) {
  constexpr float tanh_factor = -2 * 0.797884561F * log2_e;  // (1 + tanh y) / 2 is sigmoid(2 y).
  if constexpr (Kind == Activation::gelu) return gelu(x);
  if constexpr (Kind == Activation::gelu_tanh)
    return x / one_plus_power_of_two(x * polynomial(x * x, 0.044715F * tanh_factor, tanh_factor));
  if constexpr (Kind == Activation::gelu_sigmoid) return x / one_plus_power_of_two(x * (-1.702F * log2_e));
  if constexpr (Kind == Activation::silu) return x / one_plus_power_of_two(x * -log2_e);
  if constexpr (Kind == Activation::tanh) return hyperbolic_tangent(x);
  if constexpr (Kind == Activation::sigmoid) return 1 / one_plus_power_of_two(x * -log2_e);
  return smaller(high, larger(low, x));
}

}  // namespace
}  // namespace hilo::kernels::fused
