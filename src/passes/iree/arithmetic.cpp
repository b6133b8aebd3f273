// Elementwise ops and constants.
#include <array>
#include <cmath>
#include <string>

#include "ir/literals.hpp"
#include "passes/iree/rules.hpp"

namespace hilo::passes::iree {
namespace {

using namespace transforms;

Term full_of_bits(const ir::Type& type, std::uint64_t bits) {
  const auto value = static_cast<std::int64_t>(bits);
  return broadcast(Scope::builder().constant(
                       ir::Elements::of_integers(ir::Type::tensor(type.element()), std::span(&value, 1))),
                   dims_of(type));
}

}  // namespace

Replacement saturate_conversion(const ir::Op& op, const Terms& operands) {
  if (!op.is(OpKind::convert)) return {};
  const ir::Type& result = op.result()->type();
  if (!result.element().is_integer() || operands[0].element().is_integer()) return {};
  Term x = real(operands[0]);
  if (x.element().kind() != ir::ElementKind::floating) return {};
  if (x.element().bit_width() < 32) x = convert(x, DType::f32);

  const bool is_signed = result.element().kind() == ir::ElementKind::signed_integer;
  const int magnitude_bits = result.element().bit_width() - (is_signed ? 1 : 0);
  const double limit = std::ldexp(1, magnitude_bits);
  const std::uint64_t greatest = ir::low_bits(~std::uint64_t{0}, magnitude_bits);
  const Term is_large = compare(x, "GE", limit);
  const Term is_small = compare(x, "LE", is_signed ? -limit : 0);
  const Term is_plain = compare(x, "LT", limit) & compare(x, "GT", is_signed ? -limit : 0);
  const Term plain = convert(select(is_plain, x), result.element());
  const Term not_large = select(is_small, full_of_bits(result, is_signed ? ~greatest : 0), plain);
  return Terms{select(is_large, full_of_bits(result, greatest), not_large)};
}

Replacement split_complex_constant(const ir::Op& op, const Terms& /*operands*/) {
  const ir::Elements* elements = op.result()->constant();
  if (elements == nullptr || elements->type().element() != DType::c128 || elements->size() == 0) return {};
  std::array<std::string, 2> halves;
  const std::string_view bytes = elements->bytes().text();
  for (std::size_t i = 0; i < bytes.size() / sizeof(double); ++i) {
    halves[i % 2] += bytes.substr(i * sizeof(double), sizeof(double));
  }
  Terms parts;
  for (std::string& half : halves) {
    parts.emplace_back(
        Scope::builder().constant({elements->type().with_element(DType::f64), SharedBytes(std::move(half))}));
  }
  // The barrier keeps the halves from being folded together again. A combiner can hold none, and needs none.
  const ir::Op* owner = op.parent()->parent();
  const bool is_in_combiner =
      owner != nullptr && !owner->is(OpKind::while_) && !owner->is(OpKind::if_) && !owner->is(OpKind::case_);
  if (is_in_combiner) return {};
  return Terms{emit(OpKind::complex, emit_with(OpKind::optimization_barrier, parts, {}, nullptr))};
}

}  // namespace hilo::passes::iree
