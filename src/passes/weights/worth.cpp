#include "passes/weights/worth.hpp"

#include <algorithm>

#include "ir/op_table.hpp"

namespace hilo::passes {
namespace {

using ir::OpKind;

// A costly op may give this many elements however small its weights are, as in a table of position biases.
constexpr std::int64_t small_result = std::int64_t{1} << 20;
// No step repeats a longer chain of cheap ops than this.
constexpr std::size_t longest_repeated_chain = 16;

enum class Cost : std::uint8_t {
  none,       ///< It renames or repeats elements.
  slight,     ///< Next to none, unless the result must be in memory.
  each,       ///< Some work for each element.
  unbounded,  ///< Anything else: products, reductions, loops, calls.
};

std::int64_t size_of(const ir::Value* value) {
  return value->type().is_tensor() && value->type().is_static() ? value->type().element_count() : 0;
}

bool moves_no_element(const ir::Op& transpose) {
  Dims order = transpose.attribute("permutation").as_integers();
  std::erase_if(order, [&](std::int64_t axis) { return transpose.operand(0)->type().dim(axis) == 1; });
  return std::ranges::is_sorted(order);
}

Cost cost_of(const ir::Op& op) {
  switch (op.kind()) {
    case OpKind::reshape:
    case OpKind::broadcast:
    case OpKind::broadcast_in_dim:
    case OpKind::bitcast_convert:
    case OpKind::tuple:
    case OpKind::get_tuple_element:
      return Cost::none;
    case OpKind::transpose:
      return moves_no_element(op) ? Cost::none : Cost::each;
    case OpKind::convert:
    case OpKind::negate:
    case OpKind::add:
    case OpKind::subtract:
    case OpKind::multiply:
    case OpKind::slice:
    case OpKind::dynamic_slice:
    case OpKind::concatenate:
    case OpKind::pad:
    case OpKind::reverse:
      return Cost::slight;
    case OpKind::select:
    case OpKind::clamp:
      return Cost::each;
    default:
      return ir::op_info(op.kind()).has(ir::OpInfo::elementwise) ? Cost::each : Cost::unbounded;
  }
}

bool widens(const ir::Op& op) {
  return op.is(OpKind::convert) &&
         op.result()->type().element().bit_width() > op.operand(0)->type().element().bit_width();
}

}  // namespace

Need need_of_inputs(const ir::Op& op, Need of_results) {
  if (op.is(OpKind::gather) || op.is(OpKind::reduce)) return Need::elements;
  if (op.is(OpKind::broadcast) || op.is(OpKind::broadcast_in_dim)) {
    if (size_of(op.result()) > size_of(op.operand(0))) return Need::elements;
  }
  const Cost cost = cost_of(op);
  if (cost == Cost::none) return std::max(of_results, Need::elements);
  return cost == Cost::unbounded ? Need::array : Need::elements;
}

Worth::Worth(const FixedValues& fixed, bool may_widen) : fixed_(fixed), may_widen_(may_widen) {
  for (const ir::Op* op : fixed.ops()) {
    if (!fixed.is_fixed(*op) || !fixed.has_weights(op->result())) continue;
    std::size_t depth = 0;
    for (const ir::Value* input : inputs_of(*op)) depth = std::max(depth, facts_of(input).depth);
    facts_[op] = {allowance_of(*op), depth + 1};
  }
}

Worth::Facts Worth::facts_of(const ir::Value* value) const {
  if (!fixed_.has_weights(value)) return {};
  if (value->producer() == nullptr) return {size_of(value)};
  const Facts& facts = facts_.at(value->producer());
  return {value->type().is_tensor() ? std::min(facts.allowance, size_of(value)) : facts.allowance,
          facts.depth};
}

std::int64_t Worth::allowance_of(const ir::Op& op) const {
  if (is_packing(op)) return size_of(op.result());
  if (widens(op) && !may_widen_) return 0;
  constexpr std::int64_t beyond_memory = std::int64_t{1} << 56;
  std::int64_t largest = 0;
  std::int64_t total = 0;
  for (const ir::Value* input : inputs_of(op)) {
    const std::int64_t allowance = std::min(facts_of(input).allowance, beyond_memory);
    largest = std::max(largest, allowance);
    total = std::min(total + allowance, beyond_memory);
  }
  if (cost_of(op) == Cost::unbounded) return std::max(2 * total, small_result);
  return op.is(OpKind::concatenate) || op.is(OpKind::pad) ? 2 * total : largest;
}

bool Worth::can_be_stored(const ir::Op& op) const {
  return facts_.contains(&op) && std::ranges::all_of(op.results(), [&](const ir::Value* result) {
           const ir::Type& type = result->type();
           return type.is_tensor() && type.is_static() && type.to_public() &&
                  size_of(result) <= facts_.at(&op).allowance;
         });
}

bool Worth::is_worth_storing(const ir::Op& op, Need need) const {
  if (!can_be_stored(op)) return false;
  if (cost_of(op) != Cost::slight) return cost_of(op) != Cost::none;
  // Arithmetic on two weights leaves one to read in their place.
  const auto has_weights = [&](const ir::Value* operand) { return fixed_.has_weights(operand); };
  return need == Need::array || std::ranges::count_if(op.operands(), has_weights) > 1;
}

bool Worth::is_worth_sharing(const ir::Op& op) const {
  return can_be_stored(op) &&
         (cost_of(op) == Cost::unbounded || facts_.at(&op).depth > longest_repeated_chain);
}

}  // namespace hilo::passes
