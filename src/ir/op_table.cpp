#include "ir/op_table.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "ir/ops/rules.hpp"
#include "ir/verifier.hpp"

namespace hilo::ir {
namespace {

using rules::require;

struct Registry {
  rules::Table by_kind{{OpKind::unknown,
                        "an unknown op",
                        OpInfo::any,
                        OpInfo::any,
                        nullptr,
                        {},
                        OpInfo::effectful,
                        OpInfo::any}};
  std::unordered_map<std::string_view, OpKind> by_name;

  Registry() {
    for (const auto add : {rules::add_elementwise_ops, rules::add_shape_ops, rules::add_indexing_ops,
                           rules::add_linear_algebra_ops, rules::add_window_ops, rules::add_control_ops,
                           rules::add_communication_ops, rules::add_dialect_ops}) {
      add(by_kind);
    }
    std::ranges::sort(by_kind, {}, &OpInfo::kind);
    for (const OpInfo& info : by_kind) by_name.emplace(info.name, info.kind);
  }
};

const Registry& registry() {
  static const Registry& instance =
      *new Registry;  // Never destroyed: threads may compile while the process exits.
  return instance;
}

void check_attribute(const Attribute& attribute, const AttributeSpec& spec) {
  require(attribute || !spec.is_required, "it lacks the attribute {}", spec.name);
  if (!attribute || spec.kind == AttributeKind::absent) return;
  require(attribute.is(spec.kind), "{} must be {}, not {}", spec.name, spec.kind, attribute.kind());
  if (spec.kind == AttributeKind::integer || spec.kind == AttributeKind::integers) {
    const std::string_view type = spec.detail.empty() ? "i64" : spec.detail;
    require(attribute.element_type().spelling() == type, "{} must have the type {}", spec.name, type);
  } else if (spec.kind == AttributeKind::record || spec.kind == AttributeKind::enumeration) {
    require(attribute.name() == spec.detail, "{} must be a {}", spec.name, spec.detail);
  }
  if (spec.kind == AttributeKind::enumeration) {
    const std::string& value = attribute.as_string();
    if (value.empty() || std::ranges::count(enumeration_values(spec.detail), value) == 0) {
      fail(ErrorCode::invalid_argument, "{} cannot be {}", spec.name, in_quotes(value));
    }
  }
}

bool has_opaque_type(std::span<Value* const> values) {
  return std::ranges::any_of(values, [](const Value* value) {
    const Type& type = value->type();
    return type.kind() == TypeKind::opaque ||
           (type.is_tensor() && type.element().kind() == ElementKind::opaque);
  });
}

void require_present(std::span<Value* const> operands) {
  require(std::ranges::count(operands, nullptr) == 0, "it uses a value that no longer exists");
}

/// Checks what the op's entry lists, and says whether its rule can judge the op.
bool check_structure(const Op& op, const OpInfo& info) {
  require_present(op.operands());
  if (op.is(OpKind::unknown)) return false;
  rules::require_count("operands", op.operands().size(), info.operands);
  rules::require_count("regions", op.regions().size(), info.regions);
  for (const AttributeSpec& spec : info.attributes) check_attribute(op.attribute(spec.name), spec);
  bool can_judge = info.rule != nullptr && !has_opaque_type(op.operands()) && !has_opaque_type(op.results());
  for (const auto& region : op.regions()) {
    if (region->empty() && op.is(OpKind::composite)) continue;
    const Op* last = region->last();
    require(last != nullptr && (op_info(last->kind()).has(OpInfo::terminator) || last->is(OpKind::unknown)),
            "a region does not end in a return");
    require_present(region->returned());
    can_judge = can_judge && !has_opaque_type(region->arguments()) && !has_opaque_type(region->returned());
  }
  return can_judge;
}

Types apply_rule(const Op& op) {
  const OpInfo& info = op_info(op.kind());
  if (check_structure(op, info)) return info.rule(op);
  require(!op.results().empty() || info.results <= 0, "its result type must be given");
  return types_of(op.results());
}

std::string list_types(std::span<Value* const> values) {
  constexpr std::size_t most_shown = 12;
  std::vector<std::string> shown;
  for (const Value* value : values.first(std::min(values.size(), most_shown))) {
    shown.push_back(value != nullptr ? to_string(value->type()) : "nothing");
  }
  if (values.size() > most_shown) shown.emplace_back("...");
  return formatted("({})", joined(shown));
}

template <class Work>
auto blaming(const Op& op, Work work) {
  try {
    return work();
  } catch (const Error& error) {
    const std::string results = op.results().empty() ? "" : " -> " + list_types(op.results());
    throw Error(error.code(),
                formatted("{}; its types are {}{}", error.cause(), list_types(op.operands()), results),
                describe(op));
  }
}

}  // namespace

const OpInfo& op_info(OpKind kind) { return registry().by_kind.at(static_cast<std::size_t>(kind)); }

OpKind find_op(std::string_view name) {
  const auto found = registry().by_name.find(name);
  return found == registry().by_name.end() ? OpKind::unknown : found->second;
}

std::span<const OpInfo> all_ops() { return std::span(registry().by_kind).subspan(1); }

std::span<const std::string_view> enumeration_values(std::string_view name) {
  static const auto& values = *new std::map<std::string_view, std::vector<std::string_view>>{
      {"comparison_direction", {"EQ", "NE", "GE", "GT", "LE", "LT"}},
      {"comparison_type", {"NOTYPE", "FLOAT", "TOTALORDER", "SIGNED", "UNSIGNED"}},
      {"fft_type", {"FFT", "IFFT", "RFFT", "IRFFT"}},
      {"precision", {"DEFAULT", "HIGH", "HIGHEST"}},
      {"result_accuracy_mode", {"DEFAULT", "HIGHEST", "TOLERANCE"}},
      {"rng_algorithm", {"DEFAULT", "THREE_FRY", "PHILOX"}},
      {"rng_distribution", {"", "UNIFORM", "NORMAL"}},
      {"transpose", {"TRANSPOSE_INVALID", "NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"}},
  };
  if (!name.starts_with("stablehlo.") && !name.starts_with("chlo.")) return {};
  const auto found = values.find(name.substr(name.find('.') + 1));
  return found == values.end() ? std::span<const std::string_view>() : found->second;
}

Types infer_result_types(const Op& op) {
  return blaming(op, [&] { return apply_rule(op); });
}

void verify(const Op& op) {
  blaming(op, [&] {
    rules::require_count("results", op.results().size(), op_info(op.kind()).results);
    const Types inferred = apply_rule(op);
    const auto agrees = [](const Type& type, const Value* result) {
      return rules::types_compatible(type, result->type());
    };
    if (!std::ranges::equal(inferred, op.results(), agrees)) {
      fail(ErrorCode::invalid_argument, "its results must be ({})", joined(inferred));
    }
  });
}

bool is_pure(const Op& op) {
  if (op_info(op.kind()).has(OpInfo::effectful)) return false;
  if (op.is(OpKind::custom_call))
    return !op.results().empty() && !op.attribute("has_side_effect").bool_or(false);
  for (const auto& region : op.regions()) {
    for (const Op& inner : *region) {
      if (!is_pure(inner)) return false;
    }
  }
  return true;
}

}  // namespace hilo::ir
