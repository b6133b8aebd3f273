// The one place that knows an op: its name, its attributes and its result types.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "ir/op.hpp"

namespace hilo::ir {

struct AttributeSpec {
  std::string_view name;
  AttributeKind kind;  ///< `absent` where several kinds are allowed.
  bool is_required = true;
  std::string_view detail = {};  ///< The name of an enumeration or a record, or an integer's type if not i64.
};

struct OpInfo {
  /// Stands for any number of operands, results or regions.
  static constexpr int any = -1;

  enum Trait : std::uint8_t {
    elementwise = 1,  ///< Each result element depends on the operands' elements at the same index alone.
    effectful = 2,    ///< It must run even if its results are unused. See also `is_pure`.
    terminator = 4,
    commutative = 8,
  };

  OpKind kind;
  std::string_view name;
  int operands;
  int results;
  /// Checks the op and gives its result types; null where the op just declares them. See
  /// `infer_result_types`.
  Types (*rule)(const Op&) = nullptr;
  std::vector<AttributeSpec> attributes = {};
  unsigned traits = 0;
  int regions = 0;

  bool has(Trait trait) const noexcept { return (traits & trait) != 0; }
};

const OpInfo& op_info(OpKind kind);
/// By full name, such as "stablehlo.add". Gives `unknown` for a name that the table lacks.
OpKind find_op(std::string_view name);
/// Every op but `unknown`.
std::span<const OpInfo> all_ops();
inline std::string_view to_string(OpKind kind) { return op_info(kind).name; }

/// The values of an enumeration such as "stablehlo.precision", indexed by their numbers; a number that is not
/// used has an empty one. There are none if the enumeration is not known.
std::span<const std::string_view> enumeration_values(std::string_view name);

/// The most specific result types that follow from an op's operand types, attributes and regions.
///
/// What an op declares for itself is taken from its present result types: the shape of a reshape, the element
/// type of a convert or a dot_general, all of a call, a custom call or an unknown op. An op that has no
/// results yet gets the usual choice where there is one (a product has its operands' element type). The
/// values of operands are not looked at, so a dynamic op keeps the dimensions that it declares. A dimension
/// that the present type knows may come back unknown: `refined` merges the two.
///
/// Throws `invalid_argument`, naming the op, its types and its location, if the op breaks a rule.
Types infer_result_types(const Op& op);

/// Whether the op and all in its regions can be dropped when its results are unused. A call or an unknown op
/// is not; a custom call is unless it has `has_side_effect`, or no results.
bool is_pure(const Op& op);

}  // namespace hilo::ir
