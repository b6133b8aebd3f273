// Ops that work element by element, StableHLO's and CHLO's.
#include <algorithm>

#include "ir/literals.hpp"
#include "ir/ops/rules.hpp"

namespace hilo::ir::rules {
namespace {

template <unsigned AllowedKinds>
Types uniform(const Op& op) {
  for (std::size_t i = 0; i < op.operands().size(); ++i) {
    require_same_elements(tensor(op, 0), tensor(op, i, AllowedKinds));
  }
  return {common_shape(op, 0, op.operands().size())};
}

template <unsigned AllowedKinds>
Types predicate(const Op& op) {
  return {uniform<AllowedKinds>(op)[0].with_element(DType::boolean)};
}

template <unsigned AllowedKinds>
Types real_valued(const Op& op) {
  const Type& type = tensor(op, 0, AllowedKinds);
  return {type.element().kind() == ElementKind::complex ? type.with_element(stored_type(type.element()))
                                                        : type};
}

Type as_complex(const Type& parts) {
  return parts.with_element(ElementType::named(formatted("complex<{}>", parts.element())));
}

Types complex(const Op& op) { return {as_complex(uniform<floats>(op)[0])}; }
Types convert(const Op& op) { return {tensor(op, 0).with_element(declared(op).element())}; }

Types dequantize(const Op& op) {
  const Quantization* quantization = tensor(op, 0).element().quantization();
  require(quantization != nullptr, "the operand must be quantised");
  return {tensor(op, 0).with_element(quantization->expressed)};
}

Types reduce_precision(const Op& op) {
  require(op.attribute("exponent_bits").as_integer() > 0 && op.attribute("mantissa_bits").as_integer() >= 0,
          "it needs a positive exponent_bits, and a mantissa_bits that is not negative");
  return uniform<floats>(op);
}

/// `shape`, refined by an operand that must have that shape or be a scalar.
Type with_scalar_or_same(const Op& op, std::size_t operand, const Type& shape) {
  if (tensor(op, operand).rank() == 0) return shape;
  require(shapes_compatible(tensor(op, operand), shape),
          "operand {} must be a scalar or have the result's shape", operand);
  return refined(shape, tensor(op, operand));
}

Types select(const Op& op) {
  tensor(op, 0, booleans);
  require_same_elements(tensor(op, 1), tensor(op, 2));
  return {with_scalar_or_same(op, 0, common_shape(op, 1, 2))};
}

Types clamp(const Op& op) {
  require_same_elements(tensor(op, 0), tensor(op, 1));
  require_same_elements(tensor(op, 2), tensor(op, 1));
  return {with_scalar_or_same(op, 0, with_scalar_or_same(op, 2, tensor(op, 1)))};
}

/// CHLO's implicit broadcasting: NumPy's, unless broadcast_dimensions places the lower rank's axes.
Type broadcast_together(const Type& a, const Type& b, const Attribute& placement) {
  const Type& low = a.rank() < b.rank() ? a : b;
  Dims dims = dims_of(a.rank() < b.rank() ? b : a);
  const bool is_placed = placement && a.rank() != b.rank();
  if (is_placed) {
    require_count("broadcast_dimensions", placement.as_integers().size(), rank_of(low));
    require_axes("broadcast_dimensions", placement.as_integers(), std::ssize(dims));
  }
  for (std::size_t i = 0; i < low.rank(); ++i) {
    const std::int64_t size = low.dims()[i];
    std::int64_t& merged =
        dims[is_placed ? static_cast<std::size_t>(placement.as_integers()[i]) : dims.size() - low.rank() + i];
    require(size == 1 || merged == 1 || fits(size, merged), "sizes {} and {} do not broadcast", size, merged);
    if (merged == 1 || (merged == dynamic && size != 1)) merged = size;
  }
  return a.with_dims(std::move(dims));
}

Types broadcasting(const Op& op) {
  require_same_elements(tensor(op, 0), tensor(op, 1));
  const Type type = broadcast_together(tensor(op, 0), tensor(op, 1), op.attribute("broadcast_dimensions"));
  if (op.is(OpKind::chlo_broadcast_compare)) return {type.with_element(DType::boolean)};
  return {op.is(OpKind::chlo_broadcast_complex) ? as_complex(type) : type};
}

Types broadcast_select(const Op& op) {
  require_same_elements(tensor(op, 1), tensor(op, 2));
  return {
      broadcast_together(broadcast_together(tensor(op, 1), tensor(op, 2), {}), tensor(op, 0, booleans), {})};
}

using Rule = Types (*)(const Op&);

OpInfo unary(OpKind kind, std::string_view name, Rule rule, std::vector<AttributeSpec> attributes = {}) {
  return {kind, name, 1, 1, rule, std::move(attributes), OpInfo::elementwise};
}

OpInfo approximate(OpKind kind, std::string_view name) {
  return unary(kind, name, uniform<inexact>,
               {optional(record("result_accuracy", "stablehlo.result_accuracy"))});
}

OpInfo binary(OpKind kind, std::string_view name, Rule rule, unsigned traits = 0) {
  return {kind, name, 2, 1, rule, {}, OpInfo::elementwise | traits};
}

OpInfo broadcast_binary(OpKind kind, std::string_view name) {
  return {kind, name, 2, 1, broadcasting, {optional(integers("broadcast_dimensions"))}};
}

void add_stablehlo_ops(Table& table) {
  constexpr unsigned bits = booleans | all_integers;
  constexpr unsigned commutative = OpInfo::commutative;
  table.insert(
      table.end(),
      {
          unary(OpKind::abs, "stablehlo.abs", real_valued < signed_integers | inexact >),
          unary(OpKind::real, "stablehlo.real", real_valued<inexact>),
          unary(OpKind::imag, "stablehlo.imag", real_valued<inexact>),
          unary(OpKind::ceil, "stablehlo.ceil", uniform<floats>),
          unary(OpKind::floor, "stablehlo.floor", uniform<floats>),
          unary(OpKind::round_nearest_afz, "stablehlo.round_nearest_afz", uniform<floats>),
          unary(OpKind::round_nearest_even, "stablehlo.round_nearest_even", uniform<floats>),
          unary(OpKind::count_leading_zeros, "stablehlo.count_leading_zeros", uniform<all_integers>),
          unary(OpKind::popcnt, "stablehlo.popcnt", uniform<all_integers>),
          unary(OpKind::not_, "stablehlo.not", uniform<bits>),
          unary(OpKind::negate, "stablehlo.negate", uniform<numbers>),
          unary(OpKind::sign, "stablehlo.sign", uniform < signed_integers | inexact >),
          unary(OpKind::is_finite, "stablehlo.is_finite", predicate<floats>),
          unary(OpKind::convert, "stablehlo.convert", convert),
          unary(OpKind::uniform_quantize, "stablehlo.uniform_quantize", convert),
          unary(OpKind::uniform_dequantize, "stablehlo.uniform_dequantize", dequantize),
          unary(OpKind::reduce_precision, "stablehlo.reduce_precision", reduce_precision,
                {integer("exponent_bits", "i32"), integer("mantissa_bits", "i32")}),
          approximate(OpKind::cbrt, "stablehlo.cbrt"),
          approximate(OpKind::cosine, "stablehlo.cosine"),
          approximate(OpKind::exponential, "stablehlo.exponential"),
          approximate(OpKind::exponential_minus_one, "stablehlo.exponential_minus_one"),
          approximate(OpKind::log, "stablehlo.log"),
          approximate(OpKind::log_plus_one, "stablehlo.log_plus_one"),
          approximate(OpKind::logistic, "stablehlo.logistic"),
          approximate(OpKind::rsqrt, "stablehlo.rsqrt"),
          approximate(OpKind::sine, "stablehlo.sine"),
          approximate(OpKind::sqrt, "stablehlo.sqrt"),
          approximate(OpKind::tan, "stablehlo.tan"),
          approximate(OpKind::tanh, "stablehlo.tanh"),
          binary(OpKind::add, "stablehlo.add", uniform<all_kinds>, commutative),
          binary(OpKind::maximum, "stablehlo.maximum", uniform<all_kinds>, commutative),
          binary(OpKind::minimum, "stablehlo.minimum", uniform<all_kinds>, commutative),
          binary(OpKind::multiply, "stablehlo.multiply", uniform<all_kinds>, commutative),
          binary(OpKind::and_, "stablehlo.and", uniform<bits>, commutative),
          binary(OpKind::or_, "stablehlo.or", uniform<bits>, commutative),
          binary(OpKind::xor_, "stablehlo.xor", uniform<bits>, commutative),
          binary(OpKind::divide, "stablehlo.divide", uniform<numbers>),
          binary(OpKind::power, "stablehlo.power", uniform<numbers>),
          binary(OpKind::remainder, "stablehlo.remainder", uniform<numbers>),
          binary(OpKind::subtract, "stablehlo.subtract", uniform<numbers>),
          binary(OpKind::shift_left, "stablehlo.shift_left", uniform<all_integers>),
          binary(OpKind::shift_right_arithmetic, "stablehlo.shift_right_arithmetic", uniform<all_integers>),
          binary(OpKind::shift_right_logical, "stablehlo.shift_right_logical", uniform<all_integers>),
          binary(OpKind::atan2, "stablehlo.atan2", uniform<inexact>),
          binary(OpKind::complex, "stablehlo.complex", complex),
          {OpKind::compare,
           "stablehlo.compare",
           2,
           1,
           predicate<all_kinds>,
           {enumeration("comparison_direction", "stablehlo.comparison_direction"),
            optional(enumeration("compare_type", "stablehlo.comparison_type"))},
           OpInfo::elementwise},
          {OpKind::select, "stablehlo.select", 3, 1, select, {}, OpInfo::elementwise},
          {OpKind::clamp, "stablehlo.clamp", 3, 1, clamp, {}, OpInfo::elementwise},
      });
}

void add_chlo_ops(Table& table) {
  table.insert(
      table.end(),
      {
          unary(OpKind::chlo_asin_acos_kernel, "chlo._asin_acos_kernel", uniform<inexact>),
          unary(OpKind::chlo_acos, "chlo.acos", uniform<inexact>),
          unary(OpKind::chlo_acosh, "chlo.acosh", uniform<inexact>),
          unary(OpKind::chlo_asin, "chlo.asin", uniform<inexact>),
          unary(OpKind::chlo_asinh, "chlo.asinh", uniform<inexact>),
          unary(OpKind::chlo_atan, "chlo.atan", uniform<inexact>),
          unary(OpKind::chlo_atanh, "chlo.atanh", uniform<inexact>),
          unary(OpKind::chlo_bessel_i1e, "chlo.bessel_i1e", uniform<inexact>),
          unary(OpKind::chlo_conj, "chlo.conj", uniform<inexact>),
          unary(OpKind::chlo_cosh, "chlo.cosh", uniform<inexact>),
          unary(OpKind::chlo_sinh, "chlo.sinh", uniform<inexact>),
          unary(OpKind::chlo_square, "chlo.square", uniform<inexact>),
          unary(OpKind::chlo_tan, "chlo.tan", uniform<inexact>),
          unary(OpKind::chlo_digamma, "chlo.digamma", uniform<floats>),
          unary(OpKind::chlo_erf, "chlo.erf", uniform<floats>),
          unary(OpKind::chlo_erf_inv, "chlo.erf_inv", uniform<floats>),
          unary(OpKind::chlo_erfc, "chlo.erfc", uniform<floats>),
          unary(OpKind::chlo_lgamma, "chlo.lgamma", uniform<floats>),
          unary(OpKind::chlo_is_inf, "chlo.is_inf", predicate<floats>),
          unary(OpKind::chlo_is_neg_inf, "chlo.is_neg_inf", predicate<floats>),
          unary(OpKind::chlo_is_pos_inf, "chlo.is_pos_inf", predicate<floats>),
          binary(OpKind::chlo_next_after, "chlo.next_after", uniform<floats>),
          binary(OpKind::chlo_polygamma, "chlo.polygamma", uniform<floats>),
          binary(OpKind::chlo_zeta, "chlo.zeta", uniform<floats>),
          binary(OpKind::chlo_mulhi, "chlo.mulhi", uniform<all_integers>, OpInfo::commutative),
          broadcast_binary(OpKind::chlo_broadcast_add, "chlo.broadcast_add"),
          broadcast_binary(OpKind::chlo_broadcast_and, "chlo.broadcast_and"),
          broadcast_binary(OpKind::chlo_broadcast_atan2, "chlo.broadcast_atan2"),
          broadcast_binary(OpKind::chlo_broadcast_complex, "chlo.broadcast_complex"),
          broadcast_binary(OpKind::chlo_broadcast_divide, "chlo.broadcast_divide"),
          broadcast_binary(OpKind::chlo_broadcast_maximum, "chlo.broadcast_maximum"),
          broadcast_binary(OpKind::chlo_broadcast_minimum, "chlo.broadcast_minimum"),
          broadcast_binary(OpKind::chlo_broadcast_multiply, "chlo.broadcast_multiply"),
          broadcast_binary(OpKind::chlo_broadcast_next_after, "chlo.broadcast_next_after"),
          broadcast_binary(OpKind::chlo_broadcast_or, "chlo.broadcast_or"),
          broadcast_binary(OpKind::chlo_broadcast_polygamma, "chlo.broadcast_polygamma"),
          broadcast_binary(OpKind::chlo_broadcast_power, "chlo.broadcast_power"),
          broadcast_binary(OpKind::chlo_broadcast_remainder, "chlo.broadcast_remainder"),
          broadcast_binary(OpKind::chlo_broadcast_shift_left, "chlo.broadcast_shift_left"),
          broadcast_binary(OpKind::chlo_broadcast_shift_right_arithmetic,
                           "chlo.broadcast_shift_right_arithmetic"),
          broadcast_binary(OpKind::chlo_broadcast_shift_right_logical, "chlo.broadcast_shift_right_logical"),
          broadcast_binary(OpKind::chlo_broadcast_subtract, "chlo.broadcast_subtract"),
          broadcast_binary(OpKind::chlo_broadcast_xor, "chlo.broadcast_xor"),
          broadcast_binary(OpKind::chlo_broadcast_zeta, "chlo.broadcast_zeta"),
          {OpKind::chlo_broadcast_compare,
           "chlo.broadcast_compare",
           2,
           1,
           broadcasting,
           {optional(integers("broadcast_dimensions")),
            enumeration("comparison_direction", "chlo.comparison_direction"),
            optional(enumeration("compare_type", "chlo.comparison_type"))}},
          {OpKind::chlo_broadcast_select, "chlo.broadcast_select", 3, 1, broadcast_select},
      });
}

}  // namespace

void add_elementwise_ops(Table& table) {
  add_stablehlo_ops(table);
  add_chlo_ops(table);
}

}  // namespace hilo::ir::rules
