// Ops that pick elements by values known only at run time.
#include <algorithm>

#include "ir/ops/rules.hpp"

namespace hilo::ir::rules {
namespace {

void require_slice_sizes(Axes sizes, const Type& operand) {
  require_count("slice sizes", sizes.size(), rank_of(operand));
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    require(sizes[i] >= 0 && (operand.dims()[i] == dynamic || sizes[i] <= operand.dims()[i]),
            "a slice of size {} does not fit axis {}", sizes[i], i);
  }
}

void require_start_indices(const Op& op, std::size_t first) {
  require_count("start indices", op.operands().size() - first, rank_of(tensor(op, 0)));
  for (std::size_t i = first; i < op.operands().size(); ++i) {
    require_same_elements(tensor(op, first), tensor_of_rank(op, i, 0, all_integers));
  }
}

Types dynamic_slice(const Op& op) {
  const Dims& sizes = op.attribute("slice_sizes").as_integers();
  require_slice_sizes(sizes, tensor(op, 0));
  require_start_indices(op, 1);
  return {tensor(op, 0).with_dims(sizes)};
}

Types dynamic_update_slice(const Op& op) {
  const Type& operand = tensor(op, 0);
  const Type& update = tensor_of_rank(op, 1, rank_of(operand));
  require_same_elements(operand, update);
  Dims sizes = dims_of(update);
  std::ranges::replace(sizes, dynamic, 0);
  require_slice_sizes(sizes, operand);
  require_start_indices(op, 2);
  return {operand};
}

/// What gather and scatter call the same fields of their dimension numbers.
struct FieldNames {
  std::string_view window, collapsed, operand_batching, indices_batching, index_map;
};

/// How the axes of a gather's result, or of a scatter's updates, arise.
struct Slicing {
  Dims window_axes;  // Those that run along a slice, rising.
  Dims sliced_axes;  // The operand's axis for each of them.
  Dims batch_axes;   // The indices' axis for each of the others.

  std::int64_t rank() const { return std::ssize(window_axes) + std::ssize(batch_axes); }
};

Slicing check_slicing(const Attribute& fields, const FieldNames& names, const Type& operand,
                      const Type& indices) {
  const Dims& operand_batching = fields[names.operand_batching].as_integers();
  const Dims& indices_batching = fields[names.indices_batching].as_integers();
  const Dims& index_map = fields[names.index_map].as_integers();
  const std::int64_t vector_axis = fields["index_vector_dim"].integer_or(0);
  require_axis("index_vector_dim", vector_axis, rank_of(indices) + 1);
  require_count(names.index_map, index_map.size(),
                vector_axis < rank_of(indices) ? indices.dim(vector_axis) : 1);
  require_axes(names.index_map, concatenated(index_map, operand_batching), rank_of(operand));
  const Dims dropped = concatenated(fields[names.collapsed].as_integers(), operand_batching);
  require_axes(names.collapsed, dropped, rank_of(operand));
  require_axes(names.indices_batching, indices_batching, rank_of(indices));
  require(!contains(indices_batching, vector_axis), "{} has index_vector_dim", names.indices_batching);
  require_count(names.indices_batching, indices_batching.size(), std::ssize(operand_batching));
  for (std::size_t i = 0; i < operand_batching.size(); ++i) {
    require(fits(operand.dim(operand_batching[i]), indices.dim(indices_batching[i])),
            "the sizes of batching axes {} and {} differ", operand_batching[i], indices_batching[i]);
  }

  Slicing slicing{fields[names.window].as_integers(), {}, {}};
  for (std::int64_t axis = 0; axis < rank_of(operand); ++axis) {
    if (!contains(dropped, axis)) slicing.sliced_axes.push_back(axis);
  }
  for (std::int64_t axis = 0; axis < rank_of(indices); ++axis) {
    if (axis != vector_axis) slicing.batch_axes.push_back(axis);
  }
  require_count(names.window, slicing.window_axes.size(), std::ssize(slicing.sliced_axes));
  require_axes(names.window, slicing.window_axes, slicing.rank());
  require(std::ranges::is_sorted(slicing.window_axes), "{} must be sorted", names.window);
  return slicing;
}

Types gather(const Op& op) {
  const Type& operand = tensor(op, 0);
  const Type& indices = tensor(op, 1, all_integers);
  const Slicing slicing = check_slicing(op.attribute("dimension_numbers"),
                                        {"offset_dims", "collapsed_slice_dims", "operand_batching_dims",
                                         "start_indices_batching_dims", "start_index_map"},
                                        operand, indices);
  Dims sizes(operand.rank(), dynamic);
  if (op.is(OpKind::gather)) {
    sizes = op.attribute("slice_sizes").as_integers();
    require_slice_sizes(sizes, operand);
  } else {
    require_count("the operand's axes", operand.rank(), tensor_of_rank(op, 2, 1, all_integers).dim(0));
  }
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    require(sizes[i] <= 1 || contains(slicing.sliced_axes, static_cast<std::int64_t>(i)),
            "axis {} is dropped, so its slice cannot have size {}", i, sizes[i]);
  }
  Shape shape;
  auto sliced = slicing.sliced_axes.begin();
  auto batch = slicing.batch_axes.begin();
  for (std::int64_t axis = 0; axis < slicing.rank(); ++axis) {
    if (contains(slicing.window_axes, axis)) {
      shape.add(sizes[static_cast<std::size_t>(*sliced++)]);
    } else {
      shape.add(indices, *batch++);
    }
  }
  const Type result = shape.of(operand.element());
  return {op.is(OpKind::gather) || op.results().empty() ? result : refined(result, declared(op))};
}

Types scatter(const Op& op) {
  const std::size_t count = op.operands().size() / 2;
  require(count > 0 && op.operands().size() % 2 == 1,
          "it takes inputs, indices, and an update for each input");
  const Type operand = common_shape(op, 0, count);
  const Type& indices = tensor(op, count, all_integers);
  const Type updates = common_shape(op, count + 1, count);
  const Slicing slicing = check_slicing(op.attribute("scatter_dimension_numbers"),
                                        {"update_window_dims", "inserted_window_dims", "input_batching_dims",
                                         "scatter_indices_batching_dims", "scatter_dims_to_operand_dims"},
                                        operand, indices);
  require(rank_of(updates) == slicing.rank(), "the updates must have rank {}", slicing.rank());
  auto sliced = slicing.sliced_axes.begin();
  auto batch = slicing.batch_axes.begin();
  for (std::int64_t axis = 0; axis < slicing.rank(); ++axis) {
    if (contains(slicing.window_axes, axis)) {
      const std::int64_t size = operand.dim(*sliced++);
      require(size == dynamic || updates.dim(axis) <= size,
              "axis {} of the updates is larger than the input's", axis);
    } else {
      require(fits(updates.dim(axis), indices.dim(*batch++)),
              "axis {} of the updates differs from the indices'", axis);
    }
  }
  Types results;
  for (const ElementType& element : combiner_elements(op.region(), op.operands().first(count))) {
    results.push_back(operand.with_element(element));
  }
  return results;
}

Types sort(const Op& op) {
  const Type shape = common_shape(op, 0, op.operands().size());
  const std::int64_t axis = op.attribute("dimension").integer_or(-1);
  require(axis >= -rank_of(shape) && axis < rank_of(shape), "dimension {} is not an axis at rank {}", axis,
          shape.rank());
  require_predicate(op.region(), 2 * op.operands().size());
  for (const Value* argument : op.region().arguments()) {
    require_same_elements(argument->type(), tensor(op, argument->index() / 2));
  }
  Types results;
  for (const Value* operand : op.operands()) results.push_back(shape.with_element(operand->type().element()));
  return results;
}

Types top_k(const Op& op) {
  const Type& operand = tensor(op, 0);
  const std::int64_t k = op.attribute("k").as_integer();
  require(operand.rank() > 0, "the operand cannot be a scalar");
  const std::int64_t size = operand.dims().back();
  require(k >= 0 && (size == dynamic || k <= size), "it cannot pick {} elements from the last axis", k);
  Shape shape(operand);
  shape.set(rank_of(operand) - 1, k);
  return {shape.of(operand.element()), shape.of(DType::i32)};
}

}  // namespace

void add_indexing_ops(Table& table) {
  constexpr AttributeSpec is_sorted = optional(boolean("indices_are_sorted"));
  constexpr AttributeSpec gather_numbers = record("dimension_numbers", "stablehlo.gather");
  table.insert(
      table.end(),
      {
          {OpKind::dynamic_slice,
           "stablehlo.dynamic_slice",
           any,
           1,
           dynamic_slice,
           {integers("slice_sizes")}},
          {OpKind::dynamic_update_slice, "stablehlo.dynamic_update_slice", any, 1, dynamic_update_slice},
          {OpKind::gather,
           "stablehlo.gather",
           2,
           1,
           gather,
           {gather_numbers, integers("slice_sizes"), is_sorted}},
          {OpKind::dynamic_gather, "stablehlo.dynamic_gather", 3, 1, gather, {gather_numbers, is_sorted}},
          {OpKind::scatter,
           "stablehlo.scatter",
           any,
           any,
           scatter,
           {record("scatter_dimension_numbers", "stablehlo.scatter"), is_sorted,
            optional(boolean("unique_indices"))},
           0,
           1},
          {OpKind::torch_index_select,
           "stablehlo.torch_index_select",
           2,
           1,
           nullptr,
           {integer("dim"), integer("batch_dims")}},
          {OpKind::sort,
           "stablehlo.sort",
           any,
           any,
           sort,
           {optional(integer("dimension")), optional(boolean("is_stable"))},
           0,
           1},
          {OpKind::chlo_top_k, "chlo.top_k", 1, 2, top_k, {integer("k"), optional(boolean("is_stable"))}},
      });
}

}  // namespace hilo::ir::rules
