#include "passes/iree/narrow_integers.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "ir/builder.hpp"

namespace hilo::passes {
namespace {

using ir::OpKind;

bool is_signed(const ir::Type& type) { return type.element().kind() == ir::ElementKind::signed_integer; }

bool is_narrow_integer(const ir::Type& type) {
  return type.is_tensor() && type.element().is_integer() && type.element().bit_width() < 8;
}

ir::Type widened(const ir::Type& type) {
  if (is_narrow_integer(type)) return type.with_element(is_signed(type) ? DType::i8 : DType::u8);
  if (!type.is_tuple()) return type;
  ir::Types members;
  for (const ir::Type& member : type.members()) members.push_back(widened(member));
  return ir::Type::tuple(std::move(members));
}

ir::Value* filled(ir::Builder& builder, const ir::Type& type, int value) {
  return builder.constant(ir::Elements::filled(type, value));
}

ir::Value* wrapped(ir::Builder& builder, ir::Value* value, const ir::Type& narrow) {
  const int bits = narrow.element().bit_width();
  if (!is_signed(narrow))
    return builder.add(OpKind::and_, {value, filled(builder, value->type(), (1 << bits) - 1)});
  ir::Value* spare = filled(builder, value->type(), 8 - bits);
  return builder.add(OpKind::shift_right_arithmetic,
                     {builder.add(OpKind::shift_left, {value, spare}), spare});
}

ir::Value* saturated(ir::Builder& builder, ir::Value* value, const ir::Type& narrow) {
  const int span = 1 << narrow.element().bit_width();
  const int least = is_signed(narrow) ? -span / 2 : 0;
  value = builder.add(OpKind::maximum, {value, filled(builder, value->type(), least)});
  return builder.add(OpKind::minimum, {value, filled(builder, value->type(), least + span - 1)});
}

// A byte would give these other bits to work on.
bool depends_on_width(const ir::Op& op) {
  return op.is(OpKind::bitcast_convert) || op.is(OpKind::popcnt) || op.is(OpKind::count_leading_zeros) ||
         op.is(OpKind::shift_right_logical) || op.is(OpKind::shift_right_arithmetic) ||
         op.is(OpKind::chlo_mulhi);
}

bool may_overflow(const ir::Op& op) {
  constexpr std::array kinds{OpKind::abs,    OpKind::add,        OpKind::convert,     OpKind::convolution,
                             OpKind::divide, OpKind::dot,        OpKind::dot_general, OpKind::einsum,
                             OpKind::iota,   OpKind::multiply,   OpKind::negate,      OpKind::not_,
                             OpKind::power,  OpKind::shift_left, OpKind::subtract};
  return std::ranges::count(kinds, op.kind()) > 0 || op.name().starts_with("chlo.");
}

class Widener {
 public:
  void retype(std::span<ir::Value* const> values) {
    for (ir::Value* value : values) {
      if (is_narrow_integer(value->type())) narrow_types_.emplace(value, value->type());
      value->set_type(widened(value->type()));
    }
  }

  /// Once every value has been retyped.
  void repair(ir::Op& op) {
    const auto was_narrow = [&](const ir::Value* value) { return narrow_types_.contains(value); };
    const bool gives_narrow = op.results().size() == 1 && was_narrow(op.result());
    if (!gives_narrow && std::ranges::none_of(op.operands(), was_narrow)) return;
    const bool changes_sign_only = op.is(OpKind::bitcast_convert) && gives_narrow &&
                                   was_narrow(op.operand(0)) &&
                                   op.operand(0)->type().rank() == op.result()->type().rank();
    if (depends_on_width(op) && !changes_sign_only) return keep_narrow(op);
    if (!gives_narrow) return;
    if (op.is(OpKind::constant)) {
      const ir::Elements& stored = op.attribute("value").as_dense();
      const Dims values = stored.is_splat() ? Dims{stored.integer_at(0)} : stored.integers();
      op.attributes.set("value",
                        ir::Attribute::dense(ir::Elements::of_integers(op.result()->type(), values)));
    } else if (op.is(OpKind::convert) && !op.operand(0)->type().element().is_integer()) {
      follow(op, saturated);
    } else if (changes_sign_only || may_overflow(op)) {
      follow(op, wrapped);
    }
  }

 private:
  // Gives the uses of the op's result to what `make` makes of it.
  template <class Make>
  void follow(ir::Op& op, const Make& make) {
    const ir::Type narrow = narrow_types_.at(op.result());
    const std::vector<ir::Use> uses(op.result()->uses().begin(), op.result()->uses().end());
    ir::Builder builder = ir::Builder::after(op);
    ir::Value* made = make(builder, op.result(), narrow);
    narrow_types_.emplace(made, narrow);
    for (const ir::Use& use : uses) use.op->set_operand(use.operand_index, made);
  }

  // IREE fuses the conversions with the op, so that nothing narrow is stored.
  void keep_narrow(ir::Op& op) {
    for (std::size_t i = 0; i < op.operands().size(); ++i) {
      const auto narrow = narrow_types_.find(op.operand(i));
      if (narrow == narrow_types_.end()) continue;
      op.set_operand(i, ir::Builder::before(op).add(OpKind::convert, narrow->second, {op.operand(i)}));
    }
    if (!narrow_types_.contains(op.result())) return;
    follow(op, [](ir::Builder& builder, ir::Value* result, const ir::Type& narrow) {
      result->set_type(narrow);
      return builder.add(OpKind::convert, widened(narrow), {result});
    });
  }

  std::unordered_map<const ir::Value*, ir::Type> narrow_types_;
};

}  // namespace

void widen_narrow_integers(ir::Module& module) {
  Widener widener;
  for (const ir::Function* function : module.functions()) widener.retype(function->body.arguments());
  ir::walk(module, [&](ir::Op& op) {
    widener.retype(op.results());
    for (const auto& region : op.regions()) widener.retype(region->arguments());
  });
  ir::walk(module, [&](ir::Op& op) { widener.repair(op); });
}

}  // namespace hilo::passes
