// Older MLIR keeps an attribute that it does not know and ignores it. So whatever changes an op's meaning
// must be listed here, even where the older release would read the text.
#include "ir/features.hpp"

#include <algorithm>

#include "ir/builder.hpp"

namespace hilo::ir {
namespace {

bool has_accuracy(const Op& op) { return op.attribute("result_accuracy").is(AttributeKind::record); }

bool asks_for_accuracy(const Op& op) {
  return has_accuracy(op) && op.attribute("result_accuracy")["mode"].string_or("DEFAULT") != "DEFAULT";
}

bool has_batching_dims(const Op& op) {
  return op.attribute("dimension_numbers")["operand_batching_dims"] ||
         op.attribute("scatter_dimension_numbers")["input_batching_dims"];
}

bool has_algorithm(const Op& op) { return static_cast<bool>(op.attribute("algorithm")); }
bool has_several_operands(const Op& op) { return op.operands().size() > 1; }
bool has_regions(const Op& op) { return !op.regions().empty(); }
bool has_typed_config(const Op& op) { return op.attribute("backend_config").is(AttributeKind::dictionary); }
bool has_mesh_groups(const Op& op) { return op.attribute("replica_groups").is(AttributeKind::opaque); }
bool has_reduction_op(const Op& op) { return op.attribute("reduction_op").integer_or(0) != 0; }

bool names_peers(const Op& op) {
  const Attribute& pairs = op.attribute("source_target_pairs");
  return pairs && pairs.as_dense().size() > 0;
}

bool has_future(const Op& op) {
  const auto is_future = [](const Value* value) { return value->type().kind() == TypeKind::future; };
  return std::ranges::any_of(op.operands(), is_future) || std::ranges::any_of(op.results(), is_future);
}

bool has_tilings(const Op& op) {
  return std::ranges::any_of(op.attribute("result_tilings").as_list(), [](const Attribute& tiling) {
    return !tiling.is(AttributeKind::list) || !tiling.as_list().empty();
  });
}

bool holds_reduction(const Attribute& attribute) {
  if (attribute.name() == "sdy.sharding") return static_cast<bool>(attribute["reduction"]);
  return attribute.name() == "sdy.sharding_per_value" &&
         std::ranges::any_of(attribute["shardings"].as_list(), holds_reduction);
}

/// An attribute that says nothing once the features which use it have been refused.
template <const std::string_view& Name>
constexpr Feature dropped(Version since, OpKind kind) {
  return {since, kind, Name, [](const Op& op) { return static_cast<bool>(op.attribute(Name)); },
          [](Op& op) { op.attributes.erase(Name); }};
}
constexpr std::string_view result_accuracy = "result_accuracy";
constexpr std::string_view result_tilings = "result_tilings";
constexpr std::string_view source_target_pairs = "source_target_pairs";
constexpr std::string_view is_stable = "is_stable";  // Older releases are always stable.

void replace_by(Op& op, OpKind kind, Dictionary attributes) {
  const Values operands(op.operands().begin(), op.operands().end());
  const Op& made = Builder::before(op).create(kind, operands, types_of(op.results()), std::move(attributes));
  op.replace_with({made.results().begin(), made.results().end()});
}

/// The attributes that a dialect has attached, such as shardings.
Dictionary annotations(const Op& op) {
  Dictionary kept;
  for (const auto& [name, value] : op.attributes) {
    if (name.find('.') != std::string::npos) kept.set(name, value);
  }
  return kept;
}

/// A composite means what its decomposition does.
void call_decomposition(Op& op) {
  Dictionary attributes = annotations(op);
  attributes.set("callee", op.attribute("decomposition"));
  replace_by(op, OpKind::func_call, std::move(attributes));
}

void use_chlo_tan(Op& op) { replace_by(op, OpKind::chlo_tan, annotations(op)); }

/// XLA took typed configurations under this name before StableHLO had them.
void use_xla_config(Op& op) {
  op.attributes.set("mhlo.backend_config", op.attributes.erase("backend_config"));
  op.attributes.erase("api_version");
}

void multiply_by_itself(Op& op) {
  op.set_operands({op.operand(0), op.operand(0)});
  replace_by(op, OpKind::multiply, annotations(op));
}

/// The high half of a product, by long multiplication of half words, so that it needs no wider type.
void multiply_halves(Op& op) {
  Builder builder = Builder::before(op);
  Value* a = op.operand(0);
  Value* b = op.operand(1);
  const ElementType element = a->type().element();
  const int width = element.bit_width();
  const auto apply = [&](OpKind kind, Value* x, Value* y) { return builder.add(kind, {x, y}); };
  const auto number = [&](std::int64_t value) {
    return builder.add(OpKind::chlo_constant_like, {a}, {{"value", Attribute::integer(value, element)}});
  };
  Value* half = number(width / 2);
  Value* mask = number((std::int64_t{1} << (width / 2)) - 1);
  const auto low = [&](Value* x) { return apply(OpKind::and_, x, mask); };
  const auto high = [&](Value* x) { return apply(OpKind::shift_right_logical, x, half); };
  const auto multiply_add = [&](Value* x, Value* y, Value* z) {
    return apply(OpKind::add, apply(OpKind::multiply, x, y), z);
  };
  Value* a_low = low(a);
  Value* a_high = high(a);
  Value* b_low = low(b);
  Value* b_high = high(b);
  Value* first = multiply_add(a_high, b_low, high(apply(OpKind::multiply, a_low, b_low)));
  Value* second = high(multiply_add(a_low, b_high, low(first)));
  Value* product = multiply_add(a_high, b_high, apply(OpKind::add, high(first), second));
  if (element.kind() == ElementKind::signed_integer) {
    // A negative factor was taken as 2^width more than it is.
    Value* sign = number(width - 1);
    for (const auto& [x, y] : {std::pair(a, b), std::pair(b, a)}) {
      product = apply(OpKind::subtract, product,
                      apply(OpKind::and_, apply(OpKind::shift_right_arithmetic, x, sign), y));
    }
  }
  product->set_type(op.result()->type());
  product->producer()->attributes = annotations(op);
  op.replace_with({product});
}

constexpr Feature features[] = {
    {{0, 20, 0}, OpKind::dynamic_conv, "this form of the op"},
    {{1, 1, 0}, OpKind::gather, "batching", has_batching_dims},
    {{1, 1, 0}, OpKind::dynamic_gather, "batching", has_batching_dims},
    {{1, 1, 0}, OpKind::scatter, "batching", has_batching_dims},
    {{1, 3, 0}, OpKind::custom_call, "a typed backend_config", has_typed_config, use_xla_config},
    {{1, 4, 0}, OpKind::tan, "the op", nullptr, use_chlo_tan},
    {{1, 5, 0}, OpKind::all_gather, "more than one operand", has_several_operands},
    {{1, 5, 0}, OpKind::all_reduce, "more than one operand", has_several_operands},
    {{1, 5, 0}, OpKind::all_to_all, "more than one operand", has_several_operands},
    {{1, 6, 0}, OpKind::dot_general, "a choice of algorithm", has_algorithm},
    {{1, 6, 2}, OpKind::chlo_asin_acos_kernel, "the op"},
    {{1, 8, 5}, OpKind::chlo_square, "the op", nullptr, multiply_by_itself},
    {{1, 8, 8}, OpKind::chlo_ragged_dot, "the op"},
    {{1, 9, 0}, OpKind::exponential, "a choice of accuracy", asks_for_accuracy},
    {{1, 10, 0},
     OpKind::unknown,
     "a choice of accuracy",
     [](const Op& op) { return !op.is(OpKind::exponential) && asks_for_accuracy(op); }},
    {{1, 10, 0},
     OpKind::unknown,
     result_accuracy,
     [](const Op& op) { return has_accuracy(op) && !asks_for_accuracy(op); },
     [](Op& op) { op.attributes.erase(result_accuracy); }},
    {{1, 10, 8}, OpKind::sdy_reduce_scatter, "the op"},
    {{1, 12, 0}, OpKind::send, source_target_pairs, names_peers},
    {{1, 12, 0}, OpKind::recv, source_target_pairs, names_peers},
    dropped<source_target_pairs>({1, 12, 0}, OpKind::send),
    dropped<source_target_pairs>({1, 12, 0}, OpKind::recv),
    {{1, 13, 7}, OpKind::sdy_sharded_to_unreduced, "the op"},
    {{1, 13, 7}, OpKind::sdy_replicated_to_unreduced, "the op"},
    {{1, 13, 9}, OpKind::chlo_scan, "the op"},
    {{1, 14, 0}, OpKind::composite, "a composite with regions", has_regions, call_decomposition},
    {{1, 15, 0}, OpKind::async_start, "the op"},
    {{1, 15, 0}, OpKind::async_done, "the op"},
    {{1, 16, 0}, OpKind::unknown, "grouping replicas by mesh axes", has_mesh_groups},
    {{1, 17, 0}, OpKind::custom_call, "a custom call with a future", has_future},
    {{1, 18, 0}, OpKind::custom_call, result_tilings, has_tilings},
    dropped<result_tilings>({1, 18, 0}, OpKind::custom_call),
    {{1, 18, 0}, OpKind::chlo_mulhi, "the op", nullptr, multiply_halves},
    {{1, 19, 0}, OpKind::collective_reduce, "the op"},
    dropped<is_stable>({1, 19, 0}, OpKind::chlo_top_k),
    {first_with_sharding_reductions, OpKind::sdy_all_reduce, "a maximum or minimum", has_reduction_op},
    {first_with_sharding_reductions, OpKind::sdy_reduce_scatter, "a maximum or minimum", has_reduction_op},
    {first_with_sharding_reductions, OpKind::unknown, sharding_reduction,
     [](const Op& op) { return has_sharding_reduction(op.attributes); }},
    {{1, 20, 0},
     OpKind::collective_broadcast,
     "more than one operand, or a dynamic root",
     has_several_operands},
};

Version version_of(const ElementType& element) {
  if (const Quantization* quantization = element.quantization()) return version_of(quantization->storage);
  if (!element.dtype()) {
    if (element.spelling().starts_with("f6E")) return {1, 8, 0};
    return element.spelling() == "tf32" ? Version{1, 6, 0} : Version{};
  }
  switch (*element.dtype()) {
    case DType::i2:
    case DType::u2:
      return {1, 2, 0};
    case DType::f8e3m4:
    case DType::f8e4m3:
      return {1, 7, 0};
    case DType::f4e2m1fn:
    case DType::f8e8m0fnu:
      return {1, 8, 0};
    default:
      return {};
  }
}

}  // namespace

std::span<const Feature> all_features() { return features; }

Version version_of(const Type& type) {
  if (type.is_tensor()) return version_of(type.element());
  if (type.kind() == TypeKind::opaque)
    return to_string(type).starts_with("memref<") ? Version{1, 13, 0} : Version{};
  Version newest = type.kind() == TypeKind::future ? Version{1, 15, 0} : Version{};
  for (const Type& member : type.members()) newest = std::max(newest, version_of(member));
  return newest;
}

bool has_sharding_reduction(const Dictionary& attributes) {
  return std::ranges::any_of(attributes, holds_reduction, &NamedAttribute::value);
}

}  // namespace hilo::ir
