#include "trace/promotion.hpp"

#include <algorithm>
#include <hilo/value.hpp>
#include <limits>

#include "core/fail.hpp"

namespace hilo {
namespace tracing {

DType inexact_type(DType dtype) {
  if (is_inexact(dtype)) return dtype;
  return bit_width(dtype) == 64 ? DType::f64 : DType::f32;
}

DType numeric_type(DType dtype) { return is_boolean(dtype) ? DType::i32 : dtype; }
DType accumulator_type(DType dtype) { return is_float(dtype) && bit_width(dtype) < 32 ? DType::f32 : dtype; }

DType real_type(DType dtype) {
  if (!is_complex(dtype)) return dtype;
  return dtype == DType::c64 ? DType::f32 : DType::f64;
}

DType product_operand_type(DType given, DType result) {
  if (is_boolean(given) && is_boolean(result)) return DType::i32;
  return kind_of(given) == kind_of(result) ? given : promote_types(given, result);
}

DType integer_type(bool is_signed, int bits) {
  const DTypeKind kind = is_signed ? DTypeKind::signed_integer : DTypeKind::unsigned_integer;
  for (const DType dtype : all_dtypes()) {
    if (kind_of(dtype) == kind && bit_width(dtype) == bits) return dtype;
  }
  fail(ErrorCode::invalid_argument, "no integer type has {}", counted(bits, "bit"));
}

DType index_type(std::int64_t size) {
  return size <= std::numeric_limits<std::int32_t>::max() ? DType::i32 : DType::i64;
}

}  // namespace tracing

DType promote_types(DType a, DType b) {
  using namespace tracing;
  if (a == DType::token || b == DType::token) fail(ErrorCode::invalid_argument, "a token is not an array");
  if (a == b || is_boolean(b)) return a;
  if (is_boolean(a)) return b;
  if (is_inexact(a) != is_inexact(b)) return is_inexact(a) ? a : b;
  if (is_complex(a) || is_complex(b)) {
    return real_type(a) == DType::f64 || real_type(b) == DType::f64 ? DType::c128 : DType::c64;
  }
  const auto [narrow, wide] = std::ranges::minmax({a, b}, {}, bit_width);
  if (is_float(a)) {
    const bool wide_holds_narrow = bit_width(wide) > std::max(bit_width(narrow), 8) &&
                                   (wide != DType::f16 || narrow != DType::f8e8m0fnu);
    return wide_holds_narrow ? wide : DType::f32;
  }
  if (is_signed(a) == is_signed(b)) return wide;
  const int bits = std::max(bit_width(is_signed(a) ? a : b), 2 * bit_width(is_signed(a) ? b : a));
  return bits > 64 ? DType::f64 : integer_type(true, bits);
}

}  // namespace hilo
