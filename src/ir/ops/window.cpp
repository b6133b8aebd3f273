// Reductions, over whole axes or over windows, and convolutions.
#include <optional>

#include "ir/ops/rules.hpp"

namespace hilo::ir::rules {
namespace {

/// An attribute with a positive entry for each of `count` axes. Absent or empty, it means ones.
Dims positive_entries(const Op& op, std::string_view name, std::size_t count) {
  Dims values = op.attribute(name).as_integers();
  if (values.empty()) values.assign(count, 1);
  require_count(name, values.size(), static_cast<std::int64_t>(count));
  for (const std::int64_t value : values) require(value > 0, "{} has {}, which is not positive", name, value);
  return values;
}

/// How a window moves over an operand, by axis.
class Window {
 public:
  Window(const Op& op, std::size_t count, std::string_view base_dilations, std::string_view window_dilations)
      : strides_(positive_entries(op, "window_strides", count)),
        base_dilations_(positive_entries(op, base_dilations, count)),
        window_dilations_(positive_entries(op, window_dilations, count)),
        padding_(2 * count, 0) {
    const Attribute& padding = op.attribute("padding");
    if (!padding || padding.as_dense().size() == 0) return;
    require(dims_of(padding.as_dense().type()) == Dims{static_cast<std::int64_t>(count), 2},
            "padding must have the shape {}x2", count);
    padding_ = padding.as_dense().integers();
  }

  /// The number of places that the window takes.
  std::int64_t places(std::size_t axis, std::int64_t size, std::int64_t window_size) const {
    if (size == dynamic || window_size == dynamic) return dynamic;
    const std::int64_t padded =
        padded_size(size, padding_[2 * axis], padding_[2 * axis + 1], base_dilations_[axis]);
    const std::int64_t reach = padded_size(window_size, 0, 0, window_dilations_[axis]);
    return padded <= 0 || reach > padded ? 0 : size_sum((padded - reach) / strides_[axis], 1);
  }

 private:
  Dims strides_;
  Dims base_dilations_;
  Dims window_dilations_;
  Dims padding_;
};

/// Checks that the operands are inputs followed by their initial values, and gives the inputs' shape.
Type reduced_shape(const Op& op) {
  const std::size_t count = op.operands().size() / 2;
  require(count > 0 && op.operands().size() % 2 == 0, "it takes inputs, and an initial value for each");
  for (std::size_t i = count; i < 2 * count; ++i) tensor(op, i);
  return common_shape(op, 0, count);
}

Types reduction_results(const Op& op, const Shape& shape) {
  Types results;
  for (const ElementType& element :
       combiner_elements(op.region(), op.operands().first(op.operands().size() / 2))) {
    results.push_back(shape.of(element));
  }
  return results;
}

Types reduce(const Op& op) {
  const Type input = reduced_shape(op);
  const Dims& axes = op.attribute("dimensions").as_integers();
  require_axes("dimensions", axes, rank_of(input));
  Shape shape;
  shape.add_except(input, axes);
  return reduction_results(op, shape);
}

Shape window_places(const Op& op, const Type& input) {
  const Dims sizes = positive_entries(op, "window_dimensions", input.rank());
  const Window window(op, input.rank(), "base_dilations", "window_dilations");
  Shape shape;
  for (std::size_t i = 0; i < input.rank(); ++i) {
    shape.add(window.places(i, input.dims()[i], sizes[i]),
              window.places(i, greatest_size(input, static_cast<std::int64_t>(i)), sizes[i]));
  }
  return shape;
}

Types reduce_window(const Op& op) {
  const Type input = reduced_shape(op);
  require_count("window_dimensions", op.attribute("window_dimensions").as_integers().size(), rank_of(input));
  return reduction_results(op, window_places(op, input));
}

Types select_and_scatter(const Op& op) {
  const Type& operand = tensor(op, 0);
  const Type source = window_places(op, operand).of(operand.element());
  require(shapes_compatible(tensor(op, 1), source), "operand 1 must be {}", source);
  tensor(op, 2);
  require_predicate(op.region(0), 2);
  return {operand.with_element(combiner_elements(op.region(1), op.operands().subspan(1, 1))[0])};
}

/// One of a convolution's three tensors: its two named axes, then its spatial ones.
Dims convolution_axes(const Op& op, std::string_view first, std::string_view second,
                      std::string_view spatial) {
  const Attribute& fields = op.attribute("dimension_numbers");
  Dims axes = concatenated(Dims{fields[first].integer_or(0), fields[second].integer_or(0)},
                           fields[spatial].as_integers());
  require_count(spatial, axes.size() - 2, rank_of(tensor(op, 0)) - 2);
  require_axes("dimension_numbers", axes, rank_of(tensor(op, 0)));
  return axes;
}

Types convolution(const Op& op) {
  const Type& input = tensor(op, 0);
  require(input.rank() >= 2, "the input must have batch and feature axes");
  const Type& kernel = tensor_of_rank(op, 1, rank_of(input));
  const Dims in =
      convolution_axes(op, "input_batch_dimension", "input_feature_dimension", "input_spatial_dimensions");
  const Dims taps = convolution_axes(op, "kernel_input_feature_dimension", "kernel_output_feature_dimension",
                                     "kernel_spatial_dimensions");
  const Dims out =
      convolution_axes(op, "output_batch_dimension", "output_feature_dimension", "output_spatial_dimensions");

  const std::int64_t feature_groups = op.attribute("feature_group_count").as_integer();
  const std::int64_t batch_groups = op.attribute("batch_group_count").as_integer();
  require(feature_groups > 0 && batch_groups > 0 && (feature_groups == 1 || batch_groups == 1),
          "the group counts must be positive, and one of them 1");
  const std::int64_t batch = input.dim(in[0]);
  const std::int64_t features = kernel.dim(taps[1]);
  require(batch == dynamic || batch % batch_groups == 0, "a batch of {} does not make {} groups", batch,
          batch_groups);
  require(features == dynamic || features % (feature_groups * batch_groups) == 0,
          "{} output features do not make {} groups", features, feature_groups * batch_groups);
  const std::int64_t wanted = size_product(kernel.dim(taps[0]), feature_groups);
  require(fits(input.dim(in[1]), wanted), "the input has {} features, but the kernel takes {}",
          input.dim(in[1]), wanted);

  const std::size_t spatial = input.rank() - 2;
  // StableHLO judges a window only once its padding is known.
  const bool is_dynamic = op.is(OpKind::dynamic_conv);
  std::optional<Window> window;
  if (!is_dynamic) {
    const std::size_t reversals = op.attribute("window_reversal").as_integers().size();
    if (reversals > 0) require_count("window_reversal", reversals, static_cast<std::int64_t>(spatial));
    window.emplace(op, spatial, "lhs_dilation", "rhs_dilation");
  }
  Shape shape(input);
  shape.set(out[0], batch == dynamic ? dynamic : batch / batch_groups);
  shape.set(out[1], features);
  for (std::size_t i = 0; i < spatial; ++i) {
    shape.set(out[i + 2],
              is_dynamic ? dynamic : window->places(i, input.dim(in[i + 2]), kernel.dim(taps[i + 2])));
  }
  const Type result = shape.of(declared_element(op, input.element()));
  if (!is_dynamic) return {result};
  const Type padding = Type::tensor(DType::i64, {static_cast<std::int64_t>(spatial), 2});
  require(shapes_compatible(tensor(op, 2, all_integers), padding), "the padding must have the shape {}x2",
          spatial);
  return {op.results().empty() ? result : refined(result, declared(op))};
}

Types map(const Op& op) {
  const Type shape = common_shape(op, 0, op.operands().size());
  require_count("dimensions", op.attribute("dimensions").as_integers().size(), rank_of(shape));
  Types scalars;
  for (const Value* operand : op.operands()) scalars.push_back(operand->type().with_dims({}));
  require_compatible(types_of(op.region().arguments()), scalars, "the region's arguments");
  const auto returned = op.region().returned();
  require(returned.size() == 1 && returned[0]->type().rank() == 0, "the region must return one scalar");
  return {shape.with_element(returned[0]->type().element())};
}

}  // namespace

void add_window_ops(Table& table) {
  constexpr AttributeSpec strides = optional(integers("window_strides"));
  constexpr AttributeSpec padding = optional(dense("padding"));
  const std::vector<AttributeSpec> unpadded{record("dimension_numbers", "stablehlo.conv"),
                                            integer("feature_group_count"),
                                            integer("batch_group_count"),
                                            strides,
                                            optional(integers("lhs_dilation")),
                                            optional(integers("rhs_dilation")),
                                            optional(integers("window_reversal", "i1")),
                                            optional(list("precision_config"))};
  std::vector<AttributeSpec> padded = unpadded;
  padded.push_back(padding);
  table.insert(table.end(),
               {
                   {OpKind::reduce, "stablehlo.reduce", any, any, reduce, {integers("dimensions")}, 0, 1},
                   {OpKind::reduce_window,
                    "stablehlo.reduce_window",
                    any,
                    any,
                    reduce_window,
                    {integers("window_dimensions"), strides, optional(integers("base_dilations")),
                     optional(integers("window_dilations")), padding},
                    0,
                    1},
                   {OpKind::select_and_scatter,
                    "stablehlo.select_and_scatter",
                    3,
                    1,
                    select_and_scatter,
                    {optional(integers("window_dimensions")), strides, padding},
                    0,
                    2},
                   {OpKind::convolution, "stablehlo.convolution", 2, 1, convolution, padded},
                   {OpKind::dynamic_conv, "stablehlo.dynamic_conv", 3, 1, convolution, unpadded},
                   {OpKind::map, "stablehlo.map", any, 1, map, {integers("dimensions")}, 0, 1},
               });
}

}  // namespace hilo::ir::rules
