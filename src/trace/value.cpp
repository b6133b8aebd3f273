#include <hilo/ops/elementwise.hpp>
#include <hilo/value.hpp>
#include <ostream>

#include "trace/operands.hpp"
#include "trace/operation.hpp"

namespace hilo {

const Type& Value::type() const {
  tracing::require(!empty(), "a Value is empty: it was never assigned, or moved from");
  if (!state_->type)
    fail(ErrorCode::unsupported, "the Value is not an array; Builder::type_text gives its type");
  return *state_->type;
}

Dims Value::dims() const { return {type().dims().begin(), type().dims().end()}; }

std::int64_t Value::dim(std::int64_t axis, Site site) const {
  try {
    return type().dims()[tracing::resolve_axis(axis, rank())];
  } catch (const Error& error) {
    throw error.within(formatted("{}:{}: dim({})", site.file, site.line, tracing::describe(*this)));
  }
}

std::ostream& operator<<(std::ostream& out, const Value& value) {
  return out << "Value(" << (value.empty() ? "" : tracing::describe(value)) << ')';
}

Value operator+(const Operand& a, const Operand& b) { return add(a, b); }
Value operator-(const Operand& a, const Operand& b) { return subtract(a, b); }
Value operator*(const Operand& a, const Operand& b) { return multiply(a, b); }
Value operator/(const Operand& a, const Operand& b) { return divide(a, b); }
Value operator%(const Operand& a, const Operand& b) { return remainder(a, b); }
Value operator&(const Operand& a, const Operand& b) { return bitwise_and(a, b); }
Value operator|(const Operand& a, const Operand& b) { return bitwise_or(a, b); }
Value operator^(const Operand& a, const Operand& b) { return bitwise_xor(a, b); }
Value operator<<(const Operand& a, const Operand& b) { return left_shift(a, b); }
Value operator>>(const Operand& a, const Operand& b) { return right_shift(a, b); }
Value operator==(const Operand& a, const Operand& b) { return equal(a, b); }
Value operator!=(const Operand& a, const Operand& b) { return not_equal(a, b); }
Value operator<(const Operand& a, const Operand& b) { return less(a, b); }
Value operator<=(const Operand& a, const Operand& b) { return less_equal(a, b); }
Value operator>(const Operand& a, const Operand& b) { return greater(a, b); }
Value operator>=(const Operand& a, const Operand& b) { return greater_equal(a, b); }
Value operator&&(const Operand& a, const Operand& b) { return logical_and(a, b); }
Value operator||(const Operand& a, const Operand& b) { return logical_or(a, b); }
Value operator-(const Operand& x) { return negative(x); }
Value operator~(const Operand& x) { return bitwise_not(x); }
Value operator!(const Operand& x) { return logical_not(x); }

Value& Value::operator+=(const Operand& other) { return *this = add({*this, other.site()}, other); }
Value& Value::operator-=(const Operand& other) { return *this = subtract({*this, other.site()}, other); }
Value& Value::operator*=(const Operand& other) { return *this = multiply({*this, other.site()}, other); }
Value& Value::operator/=(const Operand& other) { return *this = divide({*this, other.site()}, other); }

}  // namespace hilo
