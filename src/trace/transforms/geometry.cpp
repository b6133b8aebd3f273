#include "trace/transforms/geometry.hpp"

#include <algorithm>
#include <utility>

#include "ir/literals.hpp"
#include "ir/op_table.hpp"

namespace hilo::transforms {
namespace {

Attribute integers(const Dims& values) { return Attribute::integers(values); }
Attribute true_or_absent(bool value) { return value ? Attribute::boolean(true) : Attribute(); }

Dims or_ones(const Attribute& attribute, std::size_t count) {
  return attribute.as_integers().empty() ? Dims(count, 1) : attribute.as_integers();
}

struct IndexingNames {
  const char* attribute;
  const char* record;
  const char* window_axes;
  const char* collapsed_axes;
  const char* indexed_axes;
  const char* operand_batching;
  const char* indices_batching;
};

constexpr IndexingNames gather_names{
    "dimension_numbers",          "stablehlo.gather", "offset_dims",
    "collapsed_slice_dims",       "start_index_map",  "operand_batching_dims",
    "start_indices_batching_dims"};
constexpr IndexingNames scatter_names{"scatter_dimension_numbers",    "stablehlo.scatter",
                                      "update_window_dims",           "inserted_window_dims",
                                      "scatter_dims_to_operand_dims", "input_batching_dims",
                                      "scatter_indices_batching_dims"};

ir::Dictionary attributes_of(const Indexing& indexing, const IndexingNames& names) {
  const ir::Dictionary fields{{names.window_axes, integers(indexing.window_axes)},
                              {names.collapsed_axes, integers(indexing.collapsed_axes)},
                              {names.indexed_axes, integers(indexing.indexed_axes)},
                              {names.operand_batching, integers(indexing.operand_batching)},
                              {names.indices_batching, integers(indexing.indices_batching)},
                              {"index_vector_dim", Attribute::integer(indexing.index_vector_axis)}};
  ir::Dictionary attributes{{names.attribute, Attribute::record(names.record, fields)}};
  attributes.set("indices_are_sorted", true_or_absent(indexing.is_sorted));
  return attributes;
}

}  // namespace

DotAxes DotAxes::of(const Attribute& numbers) {
  return {numbers["lhs_contracting_dimensions"].as_integers(),
          numbers["rhs_contracting_dimensions"].as_integers(),
          numbers["lhs_batching_dimensions"].as_integers(), numbers["rhs_batching_dimensions"].as_integers()};
}

Term dot(Term lhs, Term rhs, const DotAxes& axes, const ir::ElementType& result, ir::Dictionary attributes) {
  attributes.set(
      "dot_dimension_numbers",
      Attribute::record("stablehlo.dot", {{"lhs_batching_dimensions", integers(axes.lhs_batching)},
                                          {"lhs_contracting_dimensions", integers(axes.lhs_contracting)},
                                          {"rhs_batching_dimensions", integers(axes.rhs_batching)},
                                          {"rhs_contracting_dimensions", integers(axes.rhs_contracting)}}));
  const Dims dims =
      concatenated(picked(lhs.dims(), concatenated(axes.lhs_batching, axes.lhs_free(lhs.rank()))),
                   picked(rhs.dims(), axes.rhs_free(rhs.rank())));
  return emit(OpKind::dot_general, ir::Type::tensor(result, dims), {lhs, rhs}, std::move(attributes));
}

Indexing Indexing::of(const ir::Op& op) {
  const IndexingNames& names = op.is(OpKind::gather) ? gather_names : scatter_names;
  const Attribute& numbers = op.attribute(names.attribute);
  Indexing indexing{
      numbers[names.window_axes].as_integers(),      numbers[names.collapsed_axes].as_integers(),
      numbers[names.indexed_axes].as_integers(),     numbers[names.operand_batching].as_integers(),
      numbers[names.indices_batching].as_integers(), numbers["index_vector_dim"].integer_or(0),
      op.attribute("slice_sizes").as_integers(),     op.attribute("indices_are_sorted").bool_or(false),
      op.attribute("unique_indices").bool_or(false)};
  if (op.is(OpKind::scatter)) {
    const Index rank = Term(op.operand(0)).rank();
    const Dims kept = other_axes(rank, concatenated(indexing.collapsed_axes, indexing.operand_batching));
    indexing.slice_sizes.assign(rank, 1);
    for (std::size_t i = 0; i < kept.size(); ++i) {
      indexing.slice_sizes[kept[i]] = op.operands().back()->type().dim(indexing.window_axes[i]);
    }
  }
  return indexing;
}

Term gather(Term x, Term indices, const Indexing& indexing) {
  ir::Dictionary attributes = attributes_of(indexing, gather_names);
  attributes.set("slice_sizes", integers(indexing.slice_sizes));
  return emit(OpKind::gather, {x, indices}, std::move(attributes));
}

Terms scatter(const Terms& inputs, Term indices, const Terms& updates, const Indexing& indexing,
              std::unique_ptr<ir::Region> combiner) {
  ir::Dictionary attributes = attributes_of(indexing, scatter_names);
  attributes.set("unique_indices", true_or_absent(indexing.is_unique));
  return emit_with(OpKind::scatter, concatenated(concatenated(inputs, {indices}), updates),
                   std::move(attributes), std::move(combiner));
}

Term scatter_add(Term x, Term indices, Term updates, const Indexing& indexing) {
  return scatter({x}, indices, {updates}, indexing, make_combiner(OpKind::add, x.element()))[0];
}

Term scatter_set(Term x, Term indices, Term updates, const Indexing& indexing) {
  const ir::Type type = ir::Type::tensor(x.element());
  return scatter({x}, indices, {updates}, indexing,
                 make_region({type, type}, [](const Terms& pair) { return Terms{pair[1]}; }))[0];
}

Term clamped(Term indices, const Dims& operand_dims, const Indexing& indexing) {
  Dims limits;
  for (const Index axis : indexing.indexed_axes) {
    limits.push_back(std::min(operand_dims[axis] - indexing.slice_sizes[axis],
                              ir::integer_range(indices.element()).second));
  }
  if (limits.empty()) return indices;
  const bool is_vector = limits.size() > 1;
  const ir::Type type = ir::Type::tensor(indices.element(), is_vector ? Dims{std::ssize(limits)} : Dims{});
  const Term most = broadcast(Scope::builder().constant(ir::Elements::of_integers(type, limits)),
                              indices.dims(), is_vector ? Dims{indexing.index_vector_axis} : Dims{});
  return emit(OpKind::clamp, {full_like(indices, 0), indices, most});
}

Term gather_or_zero(Term x, Term indices, const Indexing& indexing) {
  const Term windows = gather(x, indices, indexing);
  Term is_inside = compare(clamped(indices, x.dims(), indexing), "EQ", indices);
  if (indexing.index_vector_axis < indices.rank()) {
    is_inside = reduce(is_inside, {indexing.index_vector_axis}, OpKind::and_, 1);
  }
  return select(broadcast(is_inside, windows.dims(), other_axes(windows.rank(), indexing.window_axes)),
                windows);
}

Term take_along(Term x, Term indices, Index axis) {
  const Dims batch = other_axes(x.rank(), {axis});
  return gather(x, indices, {{}, {axis}, {axis}, batch, batch, x.rank(), Dims(x.rank(), 1)});
}

Window Window::of(const ir::Op& op) {
  const bool is_convolution = op.is(OpKind::convolution);
  const Dims sizes =
      is_convolution ? picked(dims_of(op.operand(1)->type()),
                              op.attribute("dimension_numbers")["kernel_spatial_dimensions"].as_integers())
                     : or_ones(op.attribute("window_dimensions"), op.operand(0)->type().rank());
  const std::size_t count = sizes.size();
  Window window{sizes,
                or_ones(op.attribute("window_strides"), count),
                or_ones(op.attribute(is_convolution ? "lhs_dilation" : "base_dilations"), count),
                or_ones(op.attribute(is_convolution ? "rhs_dilation" : "window_dilations"), count),
                Dims(count, 0),
                Dims(count, 0)};
  if (const Attribute& pairs = op.attribute("padding")) {
    for (Index i = 0; 2 * i < pairs.as_dense().size(); ++i) {
      window.low[i] = pairs.as_dense().integer_at(2 * i);
      window.high[i] = pairs.as_dense().integer_at(2 * i + 1);
    }
  }
  return window;
}

Window Window::transposed(const Dims& operand_sizes, const Dims& result_sizes) const {
  Window back{sizes, base_dilations, strides, dilations, low, high};
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    back.low[i] = dilated(sizes[i], dilations[i]) - 1 - low[i];
    back.high[i] =
        dilated(operand_sizes[i], base_dilations[i]) - dilated(result_sizes[i], strides[i]) + low[i];
  }
  return back;
}

Term Window::take_padding(Term x, Term value) {
  const Term padded = pad(x, low, high, shifted(base_dilations, -1), value);
  std::ranges::fill(low, 0);
  std::ranges::fill(high, 0);
  std::ranges::fill(base_dilations, 1);
  return padded;
}

Attribute Window::padding() const {
  Dims pairs;
  for (std::size_t i = 0; i < low.size(); ++i) pairs = concatenated(std::move(pairs), {low[i], high[i]});
  return Attribute::dense(
      ir::Elements::of_integers(ir::Type::tensor(DType::i64, {std::ssize(low), 2}), pairs));
}

ir::Dictionary Window::attributes() const {
  return {{"base_dilations", integers(base_dilations)},
          {"padding", padding()},
          {"window_dilations", integers(dilations)},
          {"window_dimensions", integers(sizes)},
          {"window_strides", integers(strides)}};
}

Convolution Convolution::of(const ir::Op& op) {
  const Attribute& numbers = op.attribute("dimension_numbers");
  const auto axes = [&](const char* batch, const char* feature, const char* spatial) {
    return Axes{numbers[batch].integer_or(0), numbers[feature].integer_or(0), numbers[spatial].as_integers()};
  };
  return {
      axes("input_batch_dimension", "input_feature_dimension", "input_spatial_dimensions"),
      axes("kernel_output_feature_dimension", "kernel_input_feature_dimension", "kernel_spatial_dimensions"),
      axes("output_batch_dimension", "output_feature_dimension", "output_spatial_dimensions"),
      Window::of(op),
      op.attribute("feature_group_count").as_integer(),
      op.attribute("batch_group_count").as_integer(),
      op.attribute("precision_config")};
}

Term Convolution::operator()(Term lhs, Term rhs, const ir::ElementType& result) const {
  const ir::Dictionary numbers{{"input_batch_dimension", Attribute::integer(input.batch)},
                               {"input_feature_dimension", Attribute::integer(input.feature)},
                               {"input_spatial_dimensions", integers(input.spatial)},
                               {"kernel_input_feature_dimension", Attribute::integer(kernel.feature)},
                               {"kernel_output_feature_dimension", Attribute::integer(kernel.batch)},
                               {"kernel_spatial_dimensions", integers(kernel.spatial)},
                               {"output_batch_dimension", Attribute::integer(output.batch)},
                               {"output_feature_dimension", Attribute::integer(output.feature)},
                               {"output_spatial_dimensions", integers(output.spatial)}};
  ir::Dictionary attributes{{"batch_group_count", Attribute::integer(batch_groups)},
                            {"dimension_numbers", Attribute::record("stablehlo.conv", numbers)},
                            {"feature_group_count", Attribute::integer(feature_groups)},
                            {"lhs_dilation", integers(window.base_dilations)},
                            {"padding", window.padding()},
                            {"rhs_dilation", integers(window.dilations)},
                            {"window_strides", integers(window.strides)}};
  attributes.set("precision_config", precision);
  const Term convolved = emit(OpKind::convolution, {lhs, rhs}, std::move(attributes));
  convolved.get()->set_type(convolved.type().with_element(result));
  return convolved;
}

std::optional<OpKind> combiner_of(const ir::Region& region) {
  if (region.arguments().size() != 2) return std::nullopt;
  const ir::Op* op = region.returned()[0]->producer();
  if (op == nullptr || op->operands().size() != 2) return std::nullopt;
  const bool is_in_order = std::ranges::equal(op->operands(), region.arguments());
  const bool is_swapped = op->operand(0) == region.argument(1) && op->operand(1) == region.argument(0);
  if (is_in_order || (is_swapped && op_info(op->kind()).has(ir::OpInfo::commutative))) return op->kind();
  return std::nullopt;
}

bool overwrites(const ir::Region& region) {
  return region.arguments().size() == 2 && region.returned()[0] == region.argument(1);
}

}  // namespace hilo::transforms
