// Every real floating-point element type, to and from double.
#pragma once

#include <cstdint>
#include <hilo/dtype.hpp>

namespace hilo {

/// The exact value of the low `bit_width(dtype)` bits.
double decode_float(DType dtype, std::uint64_t bits);

/// Rounds to the nearest value, ties to even. Past the largest finite value comes infinity, or NaN in a type
/// without one, or that largest value in a type with neither (where NaN becomes the zero of the other sign,
/// as in ml_dtypes).
std::uint64_t encode_float(DType dtype, double value);

}  // namespace hilo
