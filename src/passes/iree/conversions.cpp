#include <cmath>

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

}  // namespace hilo::passes::iree
