// Attributes: the compile-time data of ops. All are immutable, cheap to copy, and compared by structure.
//
// There is one form for each op and attribute, that of current StableHLO's generic text. Readers upgrade to
// it, and only `adapt_to_version` departs from it. An op's properties and other attributes share one
// Dictionary. An optional attribute at its default may be absent or present. So:
//
//   dimension = 1 : i64                      integer(1)
//   permutation = array<i64: 1, 0>           integers({1, 0}), never a dense tensor
//   padding = dense<0> : tensor<2x2xi64>     dense(...), as are replica_groups, layouts and constants
//   callee = @f                              symbol("f")
//   #stablehlo<comparison_direction LT>      enumeration("stablehlo.comparison_direction", "LT")
//   #stablehlo.result_accuracy_mode<HIGHEST> enumeration("stablehlo.result_accuracy_mode", "HIGHEST")
//   api_version = 4 : i32                    integer(4, DType::i32)
//   #stablehlo.gather<offset_dims = [1]>     record("stablehlo.gather", {{"offset_dims", integers({1})}})
//
// The records follow. A field is an integer unless marked; [] marks `integers`, where absent means empty, and
// ? an optional field.
//
//   stablehlo.dot            {lhs,rhs}_batching_dimensions[] {lhs,rhs}_contracting_dimensions[]
//   stablehlo.gather         offset_dims[] collapsed_slice_dims[] operand_batching_dims[]
//                            start_indices_batching_dims[] start_index_map[] index_vector_dim
//   stablehlo.scatter        update_window_dims[] inserted_window_dims[] input_batching_dims[]
//                            scatter_indices_batching_dims[] scatter_dims_to_operand_dims[] index_vector_dim
//   stablehlo.conv           {input,output}_batch_dimension {input,output}_feature_dimension
//                            kernel_{input,output}_feature_dimension
//                            {input,kernel,output}_spatial_dimensions[]
//   stablehlo.channel_handle handle type
//   stablehlo.output_operand_alias  output_tuple_indices[] operand_index operand_tuple_indices[]
//   stablehlo.dot_algorithm  {lhs,rhs}_precision_type accumulation_type (types) {lhs,rhs}_component_count
//                            num_primitive_operations allow_imprecise_accumulation (boolean)
//   stablehlo.result_accuracy  atol? rtol? (f64) ulps? mode (enumeration)
//   chlo.ragged_dot          those of stablehlo.dot, lhs_ragged_dimensions[] rhs_group_dimensions[]
//   sdy.mesh                 axes (list of sdy.mesh_axis) device_ids[]
//   sdy.mesh_axis            name (string) size
//   sdy.sharding             mesh (symbol or sdy.mesh) dims (list of sdy.dimension_sharding)
//                            replicated? unreduced? (lists of sdy.axis_ref) reduction? ("max" or "min")
//   sdy.dimension_sharding   axes (list of sdy.axis_ref) is_closed (boolean) priority?
//   sdy.axis_ref             name (string), and for a sub-axis pre_size size
//   sdy.sharding_per_value   shardings (list of sdy.sharding)
//   sdy.manual_axes          axes (list of strings)
//
// Every other dialect attribute is opaque: #sdy.op_sharding_rule<...>, #sdy<axis_ref_list{...}>,
// #stablehlo.replica_group_mesh_axes<...>.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ir/elements.hpp"
#include "ir/type.hpp"

namespace hilo::ir {

enum class AttributeKind : std::uint8_t {
  absent,
  unit,
  boolean,
  integer,
  floating,
  string,
  symbol,
  type,
  integers,  ///< `array<i64: 1, 2>`, also of i1, i8, i16 and i32.
  dense,
  list,
  dictionary,
  enumeration,
  record,
  opaque,  ///< Kept as MLIR text.
};

class Dictionary;

/// Factories throw `invalid_argument` past the bounds in limits.hpp, and so does an `as_` accessor on the
/// wrong kind. An absent attribute reads as an empty list, array or dictionary. Views last as long as any
/// copy.
class Attribute {
 public:
  /// The absent attribute.
  Attribute() = default;

  static Attribute unit();
  static Attribute boolean(bool value);
  /// An unsigned 64-bit value is given as its bits. With type i1 this makes a boolean.
  static Attribute integer(std::int64_t value, ElementType type = DType::i64);
  static Attribute floating(double value, DType type = DType::f64);
  static Attribute float_bits(std::uint64_t bits, ElementType type);
  static Attribute string(std::string bytes);
  static Attribute symbol(std::string name);
  static Attribute type(const Type& value);
  static Attribute integers(Dims values, DType type = DType::i64);
  static Attribute dense(Elements elements);
  static Attribute list(std::vector<Attribute> items);
  static Attribute dictionary(Dictionary entries);
  static Attribute enumeration(std::string name, std::string value);
  /// Fields that are empty `integers` are dropped, so that equal records compare equal.
  static Attribute record(std::string name, Dictionary fields);
  static Attribute opaque(std::string text);

  AttributeKind kind() const noexcept;
  bool is(AttributeKind wanted) const noexcept { return kind() == wanted; }
  explicit operator bool() const noexcept { return node_ != nullptr; }

  bool as_bool() const;
  std::int64_t as_integer() const;
  double as_double() const;
  std::uint64_t as_float_bits() const;
  /// A string's bytes, a symbol's name, an enumeration's value, or an opaque attribute's text.
  const std::string& as_string() const;
  const Type& as_type() const;
  const Dims& as_integers() const;
  const Elements& as_dense() const;
  std::span<const Attribute> as_list() const;
  /// A dictionary's entries or a record's fields.
  const Dictionary& as_dictionary() const;

  bool bool_or(bool fallback) const { return node_ ? as_bool() : fallback; }
  std::int64_t integer_or(std::int64_t fallback) const { return node_ ? as_integer() : fallback; }
  std::string_view string_or(std::string_view fallback) const { return node_ ? as_string() : fallback; }

  /// Of an integer, a float or `integers`.
  const ElementType& element_type() const;
  /// Of an enumeration or a record; empty for the others.
  std::string_view name() const noexcept;
  /// A field or an entry, or the absent attribute.
  const Attribute& operator[](std::string_view field) const;

  bool operator==(const Attribute& other) const;

 private:
  struct Node;
  explicit Attribute(Node&& node);
  const Node& expect(AttributeKind wanted) const;

  std::shared_ptr<const Node> node_;
};

struct NamedAttribute {
  std::string name;
  Attribute value;
  bool operator==(const NamedAttribute&) const = default;
};

/// Attributes by name, sorted. It never holds an absent one: setting that erases the entry.
class Dictionary {
 public:
  Dictionary() = default;
  Dictionary(std::initializer_list<NamedAttribute> entries);
  /// Throws `invalid_argument` for a repeated name.
  explicit Dictionary(std::vector<NamedAttribute> entries);

  /// The absent attribute if there is no such entry.
  const Attribute& operator[](std::string_view name) const;
  void set(std::string_view name, Attribute value);
  /// Returns what was there.
  Attribute erase(std::string_view name);

  bool empty() const noexcept { return entries_.empty(); }
  std::size_t size() const noexcept { return entries_.size(); }
  auto begin() const noexcept { return entries_.begin(); }
  auto end() const noexcept { return entries_.end(); }
  bool operator==(const Dictionary&) const = default;

 private:
  std::vector<NamedAttribute> entries_;
};

std::string_view to_string(AttributeKind kind);
/// MLIR's spelling.
std::string to_string(const Attribute& attribute);

}  // namespace hilo::ir
