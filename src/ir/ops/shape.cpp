// Ops that make tensors, or rearrange their elements by a fixed pattern.
#include <algorithm>

#include "ir/ops/rules.hpp"

namespace hilo::ir::rules {
namespace {

const Type& static_result(const Op& op) {
  require(declared(op).is_static(), "the result must have a static shape");
  return declared(op);
}

/// Checks an operand that holds one integer for each of `rank` axes.
void require_shape_operand(const Op& op, std::size_t operand, std::int64_t rank) {
  require(fits(tensor_of_rank(op, operand, 1, all_integers).dim(0), rank), "operand {} must hold {} integers",
          operand, rank);
}

/// The declared shape, with the first operand's elements.
Types reshaped(const Op& op) {
  require_same_elements(tensor(op, 0), declared(op));
  return {declared(op)};
}

Types constant(const Op& op) {
  const Attribute& value = op.attribute("value");
  return {value.is(AttributeKind::opaque) ? declared(op) : value.as_dense().type()};
}

Types iota(const Op& op) {
  require_axis("iota_dimension", op.attribute("iota_dimension").as_integer(), rank_of(declared(op)));
  if (op.is(OpKind::iota)) return {static_result(op)};
  require_shape_operand(op, 0, rank_of(declared(op)));
  return {declared(op)};
}

Types reshape(const Op& op) {
  if (op.is(OpKind::dynamic_reshape)) require_shape_operand(op, 1, rank_of(declared(op)));
  if (tensor(op, 0).is_static() && declared(op).is_static()) {
    require(tensor(op, 0).element_count() == declared(op).element_count(), "{} elements cannot become {}",
            tensor(op, 0).element_count(), declared(op).element_count());
  }
  return reshaped(op);
}

Types bitcast_convert(const Op& op) {
  const Type& operand = tensor(op, 0);
  const ElementType& element = declared(op).element();
  const int from = operand.element().bit_width();
  const int to = element.bit_width();
  require(std::max(from, to) % std::min(from, to) == 0, "{} bits do not divide into {}", std::max(from, to),
          std::min(from, to));
  Shape shape;
  if (from < to) {
    require(operand.rank() > 0 && fits(operand.dims().back(), to / from),
            "the operand's last dimension must be {}", to / from);
    shape.add_except(operand, Dims{rank_of(operand) - 1});
  } else {
    shape = Shape(operand);
    if (from > to) shape.add(from / to);
  }
  return {shape.of(element)};
}

Types broadcast(const Op& op) {
  Shape shape;
  for (const std::int64_t size : op.attribute("broadcast_sizes").as_integers()) {
    require(size >= 0, "broadcast_sizes has the negative size {}", size);
    shape.add(size);
  }
  shape.add_except(tensor(op, 0), {});
  return {shape.of(tensor(op, 0).element())};
}

Types broadcast_in_dim(const Op& op) {
  const Type& operand = tensor(op, 0);
  const Type& result = declared(op);
  const Dims& axes = op.attribute("broadcast_dimensions").as_integers();
  require_count("broadcast_dimensions", axes.size(), rank_of(operand));
  require_axes("broadcast_dimensions", axes, rank_of(result));
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::int64_t size = operand.dims()[i];
    require(size == 1 || fits(size, result.dim(axes[i])), "axis {} of size {} cannot be broadcast to size {}",
            i, size, result.dim(axes[i]));
  }
  if (op.is(OpKind::dynamic_broadcast_in_dim)) require_shape_operand(op, 1, rank_of(result));
  return reshaped(op);
}

Types transpose(const Op& op) {
  const Type& operand = tensor(op, 0);
  const Dims& permutation = op.attribute("permutation").as_integers();
  require_count("axes in the permutation", permutation.size(), rank_of(operand));
  require_axes("the permutation", permutation, rank_of(operand));
  Shape shape;
  for (const std::int64_t axis : permutation) shape.add(operand, axis);
  return {shape.of(operand.element())};
}

Types reverse(const Op& op) {
  require_axes("dimensions", op.attribute("dimensions").as_integers(), rank_of(tensor(op, 0)));
  return {tensor(op, 0)};
}

Types concatenate(const Op& op) {
  const Type& first = tensor(op, 0);
  const std::int64_t axis = op.attribute("dimension").as_integer();
  require_axis("dimension", axis, rank_of(first));
  const auto without_axis = [&](const Type& type) {
    Shape shape(type);
    shape.set(axis, dynamic);
    return shape.of(type.element());
  };
  Type common = without_axis(first);
  std::int64_t size = 0;
  std::int64_t bound = 0;
  for (std::size_t i = 0; i < op.operands().size(); ++i) {
    const Type& operand = tensor(op, i);
    require_same_elements(first, operand);
    require(operand.rank() == first.rank() && shapes_compatible(common, operand),
            "operand {} differs from those before it in a dimension other than {}", i, axis);
    common = refined(common, without_axis(operand));
    size = size_sum(size, operand.dim(axis));
    bound = size_sum(bound, greatest_size(operand, axis));
  }
  Shape shape(common);
  shape.set(axis, size, bound);
  return {shape.of(first.element())};
}

const Dims& per_axis(const Op& op, std::string_view name) {
  const Dims& values = op.attribute(name).as_integers();
  require_count(name, values.size(), rank_of(tensor(op, 0)));
  return values;
}

Types slice(const Op& op) {
  const Type& operand = tensor(op, 0);
  const Dims& starts = per_axis(op, "start_indices");
  const Dims& limits = per_axis(op, "limit_indices");
  const Dims& strides = per_axis(op, "strides");
  Dims dims;
  for (std::size_t i = 0; i < operand.rank(); ++i) {
    const std::int64_t size = operand.dims()[i];
    require(
        starts[i] >= 0 && starts[i] <= limits[i] && (size == dynamic || limits[i] <= size) && strides[i] > 0,
        "{}:{}:{} is not a range of axis {}", starts[i], limits[i], strides[i], i);
    dims.push_back(starts[i] == limits[i] ? 0 : (limits[i] - starts[i] - 1) / strides[i] + 1);
  }
  return {operand.with_dims(std::move(dims))};
}

Types pad(const Op& op) {
  const Type& operand = tensor(op, 0);
  require_same_elements(operand, tensor_of_rank(op, 1, 0));
  const Dims& low = per_axis(op, "edge_padding_low");
  const Dims& high = per_axis(op, "edge_padding_high");
  const Dims& interior = per_axis(op, "interior_padding");
  Shape shape;
  for (std::size_t i = 0; i < operand.rank(); ++i) {
    require(interior[i] >= 0, "the interior padding of axis {} is negative", i);
    std::int64_t size = greatest_size(operand, static_cast<std::int64_t>(i));
    if (size != dynamic) {
      size = padded_size(size, low[i], high[i], size_sum(interior[i], 1));
      require(size >= 0, "padding gives axis {} the negative size {}", i, size);
    }
    shape.add(operand.dims()[i] == dynamic ? dynamic : size, size);
  }
  return {shape.of(operand.element())};
}

/// real_dynamic_slice and dynamic_pad, whose last three operands have an integer for each axis.
Types resized(const Op& op) {
  const std::int64_t rank = rank_of(tensor(op, 0));
  if (op.is(OpKind::dynamic_pad)) require_same_elements(tensor(op, 0), tensor_of_rank(op, 1, 0));
  for (std::size_t i = op.operands().size() - 3; i < op.operands().size(); ++i)
    require_shape_operand(op, i, rank);
  require(rank_of(declared(op)) == rank, "the result must have rank {}", rank);
  return reshaped(op);
}

Types get_dimension_size(const Op& op) {
  require_axis("dimension", op.attribute("dimension").as_integer(), rank_of(tensor(op, 0)));
  return {Type::tensor(DType::i32)};
}

Types set_dimension_size(const Op& op) {
  const Type& operand = tensor(op, 0);
  const std::int64_t axis = op.attribute("dimension").as_integer();
  require_axis("dimension", axis, rank_of(operand));
  tensor_of_rank(op, 1, 0, signed_integers);
  Shape shape(operand);
  shape.set(axis, dynamic, greatest_size(operand, axis));
  return {shape.of(operand.element())};
}

Types rng(const Op& op) {
  require_same_elements(tensor_of_rank(op, 0, 0), tensor_of_rank(op, 1, 0));
  require_shape_operand(op, 2, rank_of(declared(op)));
  return reshaped(op);
}

Types rng_bit_generator(const Op& op) { return {tensor(op, 0), declared(op, 1)}; }

}  // namespace

void add_shape_ops(Table& table) {
  table.insert(
      table.end(),
      {
          {OpKind::constant, "stablehlo.constant", 0, 1, constant, {anything("value")}},
          {OpKind::chlo_constant, "chlo.constant", 0, 1, constant, {anything("value")}},
          {OpKind::sdy_constant, "sdy.constant", 0, 1, constant, {anything("value")}},
          {OpKind::iota, "stablehlo.iota", 0, 1, iota, {integer("iota_dimension")}},
          {OpKind::dynamic_iota, "stablehlo.dynamic_iota", 1, 1, iota, {integer("iota_dimension")}},
          {OpKind::reshape, "stablehlo.reshape", 1, 1, reshape},
          {OpKind::dynamic_reshape, "stablehlo.dynamic_reshape", 2, 1, reshape},
          {OpKind::bitcast_convert, "stablehlo.bitcast_convert", 1, 1, bitcast_convert},
          {OpKind::broadcast, "stablehlo.broadcast", 1, 1, broadcast, {integers("broadcast_sizes")}},
          {OpKind::broadcast_in_dim,
           "stablehlo.broadcast_in_dim",
           1,
           1,
           broadcast_in_dim,
           {integers("broadcast_dimensions")}},
          {OpKind::dynamic_broadcast_in_dim,
           "stablehlo.dynamic_broadcast_in_dim",
           2,
           1,
           broadcast_in_dim,
           {integers("broadcast_dimensions"), optional(integers("known_expanding_dimensions")),
            optional(integers("known_nonexpanding_dimensions"))}},
          {OpKind::transpose, "stablehlo.transpose", 1, 1, transpose, {integers("permutation")}},
          {OpKind::reverse, "stablehlo.reverse", 1, 1, reverse, {integers("dimensions")}},
          {OpKind::concatenate, "stablehlo.concatenate", any, 1, concatenate, {integer("dimension")}},
          {OpKind::slice,
           "stablehlo.slice",
           1,
           1,
           slice,
           {integers("start_indices"), integers("limit_indices"), integers("strides")}},
          {OpKind::real_dynamic_slice, "stablehlo.real_dynamic_slice", 4, 1, resized},
          {OpKind::pad,
           "stablehlo.pad",
           2,
           1,
           pad,
           {integers("edge_padding_low"), integers("edge_padding_high"), integers("interior_padding")}},
          {OpKind::dynamic_pad, "stablehlo.dynamic_pad", 5, 1, resized},
          {OpKind::get_dimension_size,
           "stablehlo.get_dimension_size",
           1,
           1,
           get_dimension_size,
           {integer("dimension")}},
          {OpKind::set_dimension_size,
           "stablehlo.set_dimension_size",
           2,
           1,
           set_dimension_size,
           {integer("dimension")}},
          {OpKind::rng,
           "stablehlo.rng",
           3,
           1,
           rng,
           {enumeration("rng_distribution", "stablehlo.rng_distribution")},
           OpInfo::effectful},
          {OpKind::rng_bit_generator,
           "stablehlo.rng_bit_generator",
           1,
           2,
           rng_bit_generator,
           {enumeration("rng_algorithm", "stablehlo.rng_algorithm")}},
      });
}

}  // namespace hilo::ir::rules
