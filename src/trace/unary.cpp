// Elementwise operations on one array.
#include <hilo/ops/creation.hpp>
#include <hilo/ops/elementwise.hpp>
#include <numbers>

#include "trace/operands.hpp"
#include "trace/operation.hpp"

namespace hilo {

using namespace tracing;
using ir::OpKind;

namespace {

Value unary(std::string_view name, const Operand& x, Value (*compute)(const Value&)) {
  return operation(name, {x}, [&] { return compute(array_of(x)); });
}

Value fractional(const Value& x) { return astype(x, inexact_type(x.dtype())); }

template <OpKind Kind>
Value of_fraction(const Value& x) {
  return emit(Kind, {fractional(x)});
}

template <OpKind Kind>
Value of_real_fraction(const Value& x) {
  require_real(x.dtype());
  return of_fraction<Kind>(x);
}

template <OpKind Kind>
Value rounding(const Value& x) {
  if (is_complex(x.dtype())) return make_complex(rounding<Kind>(real(x)), rounding<Kind>(imag(x)));
  return is_float(x.dtype()) ? emit(Kind, {x}) : x;
}

template <OpKind Kind>
Value of_integer(const Value& x) {
  require_integers(x.dtype(), "the elements");
  return emit(Kind, {x});
}

/// For a formula whose constant a narrow float would round too coarsely.
Value widened(const Value& x, Value (*compute)(const Value&)) {
  const DType dtype = inexact_type(x.dtype());
  return astype(compute(astype(x, accumulator_type(dtype))), dtype);
}

Value all_set_to(bool truth, const Value& like) { return full(like.dims(), truth); }

}  // namespace

Value astype(const Operand& x, DType dtype) {
  return operation("astype", {x}, [&] { return array_of(x, dtype); });
}

Value bitcast(const Operand& x, DType dtype) {
  return operation("bitcast", {x}, [&] {
    Value array = array_of(x);
    if (array.dtype() == dtype) return array;
    for (const DType side : {array.dtype(), dtype}) {
      require(is_integer(side) || is_float(side), "it takes integers and floats, not {}", side);
    }
    const int from = bit_width(array.dtype());
    const int to = bit_width(dtype);
    Dims dims = array.dims();
    if (from > to) dims.push_back(from / to);
    if (from < to) {
      require(!dims.empty() && dims.back() == to / from, "to become {}, the last axis must have size {}",
              dtype, to / from);
      dims.pop_back();
    }
    return emit(OpKind::bitcast_convert, Type(dtype, dims), {array});
  });
}

Value bitwise_not(const Operand& x) {
  return unary("bitwise_not", x, [](const Value& a) {
    require(!is_inexact(a.dtype()), "it takes integers or booleans");
    return emit(OpKind::not_, {a});
  });
}

Value count_leading_zeros(const Operand& x) {
  return unary("count_leading_zeros", x, of_integer<OpKind::count_leading_zeros>);
}

Value population_count(const Operand& x) { return unary("population_count", x, of_integer<OpKind::popcnt>); }

Value logical_not(const Operand& x) {
  return unary("logical_not", x, [](const Value& a) { return ~astype(a, DType::boolean); });
}

Value isnan(const Operand& x) {
  return unary("isnan", x, [](const Value& a) { return not_equal(a, a); });
}

Value isinf(const Operand& x) {
  return unary("isinf", x, [](const Value& a) {
    if (is_complex(a.dtype())) return isinf(real(a)) || isinf(imag(a));
    if (!is_float(a.dtype())) return all_set_to(false, a);
    const DType wide = accumulator_type(a.dtype());
    return abs(astype(a, wide)) == highest_of(wide);
  });
}

Value isfinite(const Operand& x) {
  return unary("isfinite", x, [](const Value& a) {
    if (is_complex(a.dtype())) return isfinite(real(a)) && isfinite(imag(a));
    if (!is_float(a.dtype())) return all_set_to(true, a);
    return emit(OpKind::is_finite, {astype(a, accumulator_type(a.dtype()))});
  });
}

Value signbit(const Operand& x) {
  return unary("signbit", x, [](const Value& a) {
    require_real(a.dtype());
    if (!is_float(a.dtype())) return a < 0;
    const DType wide = accumulator_type(a.dtype());
    return bitcast(astype(a, wide), integer_type(true, bit_width(wide))) < 0;
  });
}

Value negative(const Operand& x) {
  return unary("negative", x, [](const Value& a) {
    require(!is_boolean(a.dtype()), "booleans cannot be negated; use logical_not");
    return emit(OpKind::negate, {a});
  });
}

Value abs(const Operand& x) {
  return unary("abs", x, [](const Value& a) {
    return is_boolean(a.dtype()) || is_unsigned(a.dtype()) ? a : emit(OpKind::abs, {a});
  });
}

Value sign(const Operand& x) {
  return unary("sign", x, [](const Value& a) {
    return is_boolean(a.dtype()) || is_unsigned(a.dtype()) ? minimum(a, true) : emit(OpKind::sign, {a});
  });
}

Value square(const Operand& x) {
  return unary("square", x, [](const Value& a) {
    const Value number = astype(a, numeric_type(a.dtype()));
    return number * number;
  });
}

Value reciprocal(const Operand& x) {
  return unary("reciprocal", x, [](const Value& a) { return 1 / fractional(a); });
}

Value floor(const Operand& x) { return unary("floor", x, rounding<OpKind::floor>); }
Value ceil(const Operand& x) { return unary("ceil", x, rounding<OpKind::ceil>); }
Value round(const Operand& x) { return unary("round", x, rounding<OpKind::round_nearest_even>); }
Value round_away(const Operand& x) { return unary("round_away", x, rounding<OpKind::round_nearest_afz>); }

Value trunc(const Operand& x) {
  return unary("trunc", x, [](const Value& a) {
    if (is_complex(a.dtype())) return make_complex(trunc(real(a)), trunc(imag(a)));
    return is_float(a.dtype()) ? where(a < 0, ceil(a), floor(a)) : a;
  });
}

Value real(const Operand& x) {
  return unary("real", x, [](const Value& a) { return is_complex(a.dtype()) ? emit(OpKind::real, {a}) : a; });
}

Value imag(const Operand& x) {
  return unary("imag", x, [](const Value& a) {
    return is_complex(a.dtype()) ? emit(OpKind::imag, {a}) : zeros_like(a);
  });
}

Value conj(const Operand& x) {
  return unary("conj", x,
               [](const Value& a) { return is_complex(a.dtype()) ? make_complex(real(a), -imag(a)) : a; });
}

Value exp2(const Operand& x) {
  return unary("exp2", x, [](const Value& a) { return pow(2.0, fractional(a)); });
}

Value log2(const Operand& x) {
  return unary("log2", x, [](const Value& a) {
    return widened(a, [](const Value& wide) { return log(wide) / std::numbers::ln2; });
  });
}

Value log10(const Operand& x) {
  return unary("log10", x, [](const Value& a) {
    return widened(a, [](const Value& wide) { return log(wide) / std::numbers::ln10; });
  });
}

Value exp(const Operand& x) { return unary("exp", x, of_fraction<OpKind::exponential>); }
Value expm1(const Operand& x) { return unary("expm1", x, of_fraction<OpKind::exponential_minus_one>); }
Value log(const Operand& x) { return unary("log", x, of_fraction<OpKind::log>); }
Value log1p(const Operand& x) { return unary("log1p", x, of_fraction<OpKind::log_plus_one>); }
Value sqrt(const Operand& x) { return unary("sqrt", x, of_fraction<OpKind::sqrt>); }
Value rsqrt(const Operand& x) { return unary("rsqrt", x, of_fraction<OpKind::rsqrt>); }
Value cbrt(const Operand& x) { return unary("cbrt", x, of_real_fraction<OpKind::cbrt>); }
Value sigmoid(const Operand& x) { return unary("sigmoid", x, of_fraction<OpKind::logistic>); }
Value sin(const Operand& x) { return unary("sin", x, of_fraction<OpKind::sine>); }
Value cos(const Operand& x) { return unary("cos", x, of_fraction<OpKind::cosine>); }
Value tan(const Operand& x) { return unary("tan", x, of_fraction<OpKind::tan>); }
Value asin(const Operand& x) { return unary("asin", x, of_fraction<OpKind::chlo_asin>); }
Value acos(const Operand& x) { return unary("acos", x, of_fraction<OpKind::chlo_acos>); }
Value atan(const Operand& x) { return unary("atan", x, of_fraction<OpKind::chlo_atan>); }
Value sinh(const Operand& x) { return unary("sinh", x, of_fraction<OpKind::chlo_sinh>); }
Value cosh(const Operand& x) { return unary("cosh", x, of_fraction<OpKind::chlo_cosh>); }
Value tanh(const Operand& x) { return unary("tanh", x, of_fraction<OpKind::tanh>); }
Value asinh(const Operand& x) { return unary("asinh", x, of_fraction<OpKind::chlo_asinh>); }
Value acosh(const Operand& x) { return unary("acosh", x, of_fraction<OpKind::chlo_acosh>); }
Value atanh(const Operand& x) { return unary("atanh", x, of_fraction<OpKind::chlo_atanh>); }
Value erf(const Operand& x) { return unary("erf", x, of_real_fraction<OpKind::chlo_erf>); }
Value erfc(const Operand& x) { return unary("erfc", x, of_real_fraction<OpKind::chlo_erfc>); }
Value erfinv(const Operand& x) { return unary("erfinv", x, of_real_fraction<OpKind::chlo_erf_inv>); }
Value lgamma(const Operand& x) { return unary("lgamma", x, of_real_fraction<OpKind::chlo_lgamma>); }
Value digamma(const Operand& x) { return unary("digamma", x, of_real_fraction<OpKind::chlo_digamma>); }

}  // namespace hilo
