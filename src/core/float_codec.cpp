#include "core/float_codec.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "core/fail.hpp"

namespace hilo {
namespace {

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

enum class Specials {
  ieee,               // The top exponent holds the infinities and NaNs.
  nan_all_ones,       // "fn": no infinity.
  nan_negative_zero,  // "fnuz": no infinity and no -0.
  none,
};

struct Format {
  int exponent_bits;
  int mantissa_bits;
  int bias;
  Specials specials;

  std::uint64_t sign_bit() const { return std::uint64_t{1} << (exponent_bits + mantissa_bits); }
  std::uint64_t implicit_one() const { return std::uint64_t{1} << mantissa_bits; }
  std::uint64_t infinity() const { return sign_bit() - implicit_one(); }
  std::uint64_t largest_finite() const {
    if (specials == Specials::ieee) return infinity() - 1;
    return sign_bit() - (specials == Specials::nan_all_ones ? 2 : 1);
  }
  std::uint64_t nan(std::uint64_t sign) const {
    if (specials == Specials::ieee) return sign | infinity() | implicit_one() / 2;
    if (specials == Specials::nan_all_ones) return sign | (sign_bit() - 1);
    return specials == Specials::none ? sign ^ sign_bit() : sign_bit();
  }
  std::uint64_t overflow(std::uint64_t sign) const {
    if (specials == Specials::ieee) return sign | infinity();
    return specials == Specials::none ? sign | largest_finite() : nan(sign);
  }
};

Format format_of(DType dtype) {
  switch (dtype) {
    case DType::f4e2m1fn:
      return {2, 1, 1, Specials::none};
    case DType::f8e3m4:
      return {3, 4, 3, Specials::ieee};
    case DType::f8e4m3:
      return {4, 3, 7, Specials::ieee};
    case DType::f8e4m3fn:
      return {4, 3, 7, Specials::nan_all_ones};
    case DType::f8e4m3fnuz:
      return {4, 3, 8, Specials::nan_negative_zero};
    case DType::f8e4m3b11fnuz:
      return {4, 3, 11, Specials::nan_negative_zero};
    case DType::f8e5m2:
      return {5, 2, 15, Specials::ieee};
    case DType::f8e5m2fnuz:
      return {5, 2, 16, Specials::nan_negative_zero};
    case DType::f16:
      return {5, 10, 15, Specials::ieee};
    case DType::bf16:
      return {8, 7, 127, Specials::ieee};
    default:
      fail(ErrorCode::invalid_argument, "{} is not a real floating-point type", dtype);
  }
}

// f8E8M0FNU is a bare exponent: no sign, no zero, and 255 for NaN.
constexpr int scale_bias = 127;
constexpr std::uint64_t scale_nan = 255;

std::uint64_t encode_scale(double value) {
  if (!std::isfinite(value) || value <= 0) return scale_nan;
  int exponent = 0;
  const double fraction = std::frexp(value, &exponent);
  const int biased = exponent - (fraction < 0.75 ? 1 : 0) + scale_bias;
  return std::min(static_cast<std::uint64_t>(std::max(biased, 0)), scale_nan);
}

}  // namespace

double decode_float(DType dtype, std::uint64_t bits) {
  if (dtype == DType::f64) return std::bit_cast<double>(bits);
  if (dtype == DType::f32) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  if (dtype == DType::bf16) return std::bit_cast<float>(static_cast<std::uint32_t>(bits << 16));
  if (dtype == DType::f8e8m0fnu) {
    bits &= 0xff;
    return bits == scale_nan ? not_a_number : std::ldexp(1.0, static_cast<int>(bits) - scale_bias);
  }
  const Format format = format_of(dtype);
  const bool negative = (bits & format.sign_bit()) != 0;
  const std::uint64_t magnitude = bits & (format.sign_bit() - 1);
  if (format.specials == Specials::nan_negative_zero && negative && magnitude == 0) return not_a_number;

  double value = not_a_number;
  if (magnitude <= format.largest_finite()) {
    const auto exponent = static_cast<int>(magnitude >> format.mantissa_bits);
    const std::uint64_t mantissa =
        magnitude % format.implicit_one() + (exponent > 0 ? format.implicit_one() : 0);
    value =
        std::ldexp(static_cast<double>(mantissa), std::max(exponent, 1) - format.bias - format.mantissa_bits);
  } else if (format.specials == Specials::ieee && magnitude == format.infinity()) {
    value = std::numeric_limits<double>::infinity();
  }
  return negative ? -value : value;
}

std::uint64_t encode_float(DType dtype, double value) {
  if (dtype == DType::f64) return std::bit_cast<std::uint64_t>(value);
  if (dtype == DType::f32) return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  if (dtype == DType::f8e8m0fnu) return encode_scale(value);
  const Format format = format_of(dtype);
  const std::uint64_t sign = std::signbit(value) ? format.sign_bit() : 0;
  if (std::isnan(value)) return format.nan(sign);
  if (std::isinf(value)) return format.overflow(sign);

  // Subnormals share the smallest exponent. A mantissa that rounds up carries into the exponent by itself.
  const int smallest_exponent = 1 - format.bias;
  const int exponent = value == 0 ? smallest_exponent : std::max(std::ilogb(value), smallest_exponent);
  const double mantissa = std::nearbyint(std::ldexp(std::fabs(value), format.mantissa_bits - exponent));
  const std::uint64_t magnitude =
      static_cast<std::uint64_t>(exponent - smallest_exponent) * format.implicit_one() +
      static_cast<std::uint64_t>(mantissa);
  if (magnitude > format.largest_finite()) return format.overflow(sign);
  if (magnitude == 0 && format.specials == Specials::nan_negative_zero) return 0;
  return sign | magnitude;
}

}  // namespace hilo
