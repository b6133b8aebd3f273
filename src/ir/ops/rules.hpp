// What the families of the op table share. A rule may assume that the op has the operands, attributes and
// regions that its entry lists, that its regions end in an op, and that none of its types is opaque.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "core/fail.hpp"
#include "ir/op_table.hpp"

namespace hilo::ir::rules {

using Table = std::vector<OpInfo>;
using Axes = std::span<const std::int64_t>;
inline constexpr int any = OpInfo::any;

void add_elementwise_ops(Table& table);
void add_shape_ops(Table& table);
void add_indexing_ops(Table& table);
void add_linear_algebra_ops(Table& table);
void add_window_ops(Table& table);
void add_control_ops(Table& table);
void add_communication_ops(Table& table);
void add_dialect_ops(Table& table);

constexpr AttributeSpec integer(std::string_view name, std::string_view type = {}) {
  return {name, AttributeKind::integer, true, type};
}
constexpr AttributeSpec integers(std::string_view name, std::string_view type = {}) {
  return {name, AttributeKind::integers, true, type};
}
constexpr AttributeSpec enumeration(std::string_view name, std::string_view of) {
  return {name, AttributeKind::enumeration, true, of};
}
constexpr AttributeSpec record(std::string_view name, std::string_view of) {
  return {name, AttributeKind::record, true, of};
}
constexpr AttributeSpec boolean(std::string_view name) { return {name, AttributeKind::boolean}; }
constexpr AttributeSpec string(std::string_view name) { return {name, AttributeKind::string}; }
constexpr AttributeSpec dense(std::string_view name) { return {name, AttributeKind::dense}; }
constexpr AttributeSpec list(std::string_view name) { return {name, AttributeKind::list}; }
constexpr AttributeSpec anything(std::string_view name) { return {name, AttributeKind::absent}; }
constexpr AttributeSpec flag(std::string_view name) { return {name, AttributeKind::unit, false}; }
constexpr AttributeSpec optional(AttributeSpec spec) { return {spec.name, spec.kind, false, spec.detail}; }

template <class... Args>
void require(bool holds, Pattern<Args...> pattern, const Args&... arguments) {
  if (!holds) fail(ErrorCode::invalid_argument, pattern, arguments...);
}

/// Sets of element kinds. A quantised type counts as each of them but `booleans`.
enum Kinds : std::uint8_t {
  booleans = 1,
  signed_integers = 2,
  all_integers = signed_integers | 4,
  floats = 8,
  complexes = 16,
  inexact = floats | complexes,
  numbers = all_integers | inexact,
  all_kinds = booleans | numbers,
};

inline std::int64_t rank_of(const Type& type) { return std::ssize(type.dims()); }
/// The same size, or unknown.
inline bool fits(std::int64_t a, std::int64_t b) { return a == b || a == dynamic || b == dynamic; }
bool contains(Axes axes, std::int64_t axis);
Dims concatenated(Axes first, Axes second);
/// These three throw on overflow. The first two give `dynamic` if a size is.
std::int64_t size_sum(std::int64_t a, std::int64_t b);
std::int64_t size_product(std::int64_t a, std::int64_t b);
std::int64_t padded_size(std::int64_t size, std::int64_t low, std::int64_t high, std::int64_t dilation);

/// An operand's type, which must be a tensor of one of these kinds.
const Type& tensor(const Op& op, std::size_t operand, unsigned kinds = all_kinds);
const Type& tensor_of_rank(const Op& op, std::size_t operand, std::int64_t rank, unsigned kinds = all_kinds);
/// The tensor type that the op declares for a result.
const Type& declared(const Op& op, std::size_t result = 0);
/// The element type that the op declares, or `usual` if it has no results yet.
ElementType declared_element(const Op& op, const ElementType& usual);
/// The most specific shape of `count` operands from `first` on, which must agree. It has the first's
/// elements.
Type common_shape(const Op& op, std::size_t first, std::size_t count);

/// Equal, or beyond judging because one is quantised.
bool elements_compatible(const ElementType& a, const ElementType& b);
bool types_compatible(const Type& a, const Type& b);
void require_same_elements(const Type& a, const Type& b);
void require_compatible(const Types& actual, const Types& expected, std::string_view what);
void require_count(std::string_view what, std::size_t count, std::int64_t expected);
void require_axis(std::string_view what, std::int64_t axis, std::int64_t rank);
/// In range, and with none repeated.
void require_axes(std::string_view what, Axes axes, std::int64_t rank);
/// Checks a region that combines pairs of elements of each input, and gives the element types that it
/// returns.
std::vector<ElementType> combiner_elements(const Region& body, std::span<Value* const> inputs);
/// Checks a region that takes `count` arguments and returns one truth value.
void require_predicate(const Region& body, std::size_t count);

/// Collects a result's dimensions, with their bounds.
class Shape {
 public:
  Shape() = default;
  explicit Shape(const Type& type) { add_except(type, {}); }

  void add(std::int64_t size, std::int64_t bound = dynamic);
  void add(const Type& type, std::int64_t axis);
  void add_except(const Type& type, Axes skipped);
  void set(std::int64_t axis, std::int64_t size, std::int64_t bound = dynamic);
  Type of(const ElementType& element) const { return Type::tensor(element, dims_, bounds_); }

 private:
  Dims dims_;
  Dims bounds_;
};

/// The size if it is known, else the bound, else `dynamic`.
std::int64_t greatest_size(const Type& type, std::int64_t axis);

/// The rule of an op whose results have its operands' types.
inline Types same_as_operands(const Op& op) { return types_of(op.operands()); }

}  // namespace hilo::ir::rules
