// Operations on each element. Operands are promoted to one element type and broadcast as in NumPy. Where the
// result is fractional, integers become f32, or f64 if they have 64 bits.
#pragma once

#include <hilo/value.hpp>

namespace hilo {

/// Floats round to nearest. A float becomes an integer toward zero, saturating, with NaN as 0.
HILO_API Value astype(const Operand& x, DType dtype);
/// The same bits. A narrower type adds a last axis, and a wider one takes it away.
HILO_API Value bitcast(const Operand& x, DType dtype);
/// `a` where the condition is not zero, else `b`.
HILO_API Value where(const Operand& condition, const Operand& a, const Operand& b);
HILO_API Value clip(const Operand& x, const Operand& low, const Operand& high);

HILO_API Value add(const Operand& a, const Operand& b);
HILO_API Value subtract(const Operand& a, const Operand& b);
HILO_API Value multiply(const Operand& a, const Operand& b);
/// Fractional, for integers too.
HILO_API Value divide(const Operand& a, const Operand& b);
/// Rounds down; `remainder` goes with it, and has the sign of `b`.
HILO_API Value floor_divide(const Operand& a, const Operand& b);
HILO_API Value remainder(const Operand& a, const Operand& b);
/// Rounds toward zero, as C does; `fmod` goes with it, and has the sign of `a`.
HILO_API Value quotient(const Operand& a, const Operand& b);
HILO_API Value fmod(const Operand& a, const Operand& b);
HILO_API Value pow(const Operand& base, const Operand& exponent);
HILO_API Value atan2(const Operand& y, const Operand& x);
/// NaN wins in both.
HILO_API Value minimum(const Operand& a, const Operand& b);
HILO_API Value maximum(const Operand& a, const Operand& b);
HILO_API Value logaddexp(const Operand& a, const Operand& b);
HILO_API Value copysign(const Operand& magnitude, const Operand& sign);
HILO_API Value nextafter(const Operand& from, const Operand& toward);
HILO_API Value make_complex(const Operand& real, const Operand& imaginary);

HILO_API Value bitwise_and(const Operand& a, const Operand& b);
HILO_API Value bitwise_or(const Operand& a, const Operand& b);
HILO_API Value bitwise_xor(const Operand& a, const Operand& b);
HILO_API Value bitwise_not(const Operand& x);
/// A count that is negative, or the width or more, shifts every bit out. Signed types keep their sign.
HILO_API Value left_shift(const Operand& x, const Operand& count);
HILO_API Value right_shift(const Operand& x, const Operand& count);
HILO_API Value count_leading_zeros(const Operand& x);
HILO_API Value population_count(const Operand& x);

/// Complex numbers are ordered by their real parts, then by their imaginary parts.
HILO_API Value equal(const Operand& a, const Operand& b);
HILO_API Value not_equal(const Operand& a, const Operand& b);
HILO_API Value less(const Operand& a, const Operand& b);
HILO_API Value less_equal(const Operand& a, const Operand& b);
HILO_API Value greater(const Operand& a, const Operand& b);
HILO_API Value greater_equal(const Operand& a, const Operand& b);
HILO_API Value logical_and(const Operand& a, const Operand& b);
HILO_API Value logical_or(const Operand& a, const Operand& b);
HILO_API Value logical_xor(const Operand& a, const Operand& b);
HILO_API Value logical_not(const Operand& x);
HILO_API Value isnan(const Operand& x);
HILO_API Value isinf(const Operand& x);
HILO_API Value isfinite(const Operand& x);
HILO_API Value signbit(const Operand& x);

HILO_API Value negative(const Operand& x);
HILO_API Value abs(const Operand& x);
HILO_API Value sign(const Operand& x);
HILO_API Value square(const Operand& x);
HILO_API Value reciprocal(const Operand& x);
HILO_API Value floor(const Operand& x);
HILO_API Value ceil(const Operand& x);
HILO_API Value trunc(const Operand& x);
/// A half goes to the even neighbour, as in NumPy.
HILO_API Value round(const Operand& x);
/// A half goes away from zero, as in C.
HILO_API Value round_away(const Operand& x);
HILO_API Value real(const Operand& x);
HILO_API Value imag(const Operand& x);
HILO_API Value conj(const Operand& x);

HILO_API Value exp(const Operand& x);
HILO_API Value exp2(const Operand& x);
HILO_API Value expm1(const Operand& x);
HILO_API Value log(const Operand& x);
HILO_API Value log2(const Operand& x);
HILO_API Value log10(const Operand& x);
HILO_API Value log1p(const Operand& x);
HILO_API Value sqrt(const Operand& x);
HILO_API Value rsqrt(const Operand& x);
HILO_API Value cbrt(const Operand& x);
HILO_API Value sigmoid(const Operand& x);
HILO_API Value sin(const Operand& x);
HILO_API Value cos(const Operand& x);
HILO_API Value tan(const Operand& x);
HILO_API Value asin(const Operand& x);
HILO_API Value acos(const Operand& x);
HILO_API Value atan(const Operand& x);
HILO_API Value sinh(const Operand& x);
HILO_API Value cosh(const Operand& x);
HILO_API Value tanh(const Operand& x);
HILO_API Value asinh(const Operand& x);
HILO_API Value acosh(const Operand& x);
HILO_API Value atanh(const Operand& x);
HILO_API Value erf(const Operand& x);
HILO_API Value erfc(const Operand& x);
HILO_API Value erfinv(const Operand& x);
HILO_API Value lgamma(const Operand& x);
HILO_API Value digamma(const Operand& x);

}  // namespace hilo
