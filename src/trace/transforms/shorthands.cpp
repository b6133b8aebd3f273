// The expansions of ops that abbreviate others.
#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "core/fail.hpp"
#include "ir/op_table.hpp"
#include "trace/transforms/expansions.hpp"
#include "trace/transforms/scan.hpp"

namespace hilo::transforms {
namespace {

using Expansion = Terms (*)(const ir::Op& op, const Terms& x);

const ir::Type& result_type(const ir::Op& op) { return op.result()->type(); }

ir::Dictionary precision_of(const ir::Op& op) {
  ir::Dictionary attributes;
  attributes.set("precision_config", op.attribute("precision_config"));
  return attributes;
}

/// Aligns the last axes, as NumPy does.
Term stretched(Term x, const Dims& dims) {
  return broadcast(x, dims, range(std::ssize(dims) - x.rank(), std::ssize(dims)));
}

Terms broadcasting(const ir::Op& op, const Terms& x) {
  const Dims dims = dims_of(result_type(op));
  const Attribute& axes = op.attribute("broadcast_dimensions");
  Terms operands;
  for (const Term operand : x) {
    const bool is_placed = axes && operand.rank() < std::ssize(dims);
    operands.push_back(is_placed ? broadcast(operand, dims, axes.as_integers()) : stretched(operand, dims));
  }
  const std::string name(op.name().substr(std::string_view("chlo.broadcast_").size()));
  const OpKind kind = ir::find_op("stablehlo." + name);
  ir::Dictionary attributes;
  if (const Attribute& direction = op.attribute("comparison_direction")) {
    attributes.set("comparison_direction",
                   Attribute::enumeration("stablehlo.comparison_direction", direction.as_string()));
  }
  if (const Attribute& type = op.attribute("compare_type")) {
    attributes.set("compare_type", Attribute::enumeration("stablehlo.comparison_type", type.as_string()));
  }
  return {
      emit(kind != OpKind::unknown ? kind : ir::find_op("chlo." + name), operands, std::move(attributes))};
}

Terms einsum(const ir::Op& op, const Terms& x) {
  const std::string& config = op.attribute("einsum_config").as_string();
  const std::size_t arrow = config.find("->");
  const std::string output = arrow == std::string::npos ? "" : config.substr(arrow + 2);
  // An op with one operand is a product with a scalar.
  const std::string inputs = (x.size() == 1 ? "," : "") + config.substr(0, arrow);
  Terms operands = x.size() == 1 ? Terms{scalar(x[0].element(), 1), x[0]} : x;
  const std::size_t comma = inputs.find(',');
  std::array<std::string, 2> labels{inputs.substr(0, comma), inputs.substr(comma + 1)};
  const auto has = [](const std::string& text, char label) { return text.find(label) != std::string::npos; };
  for (std::size_t side = 0; side < 2; ++side) {
    std::string& own = labels[side];
    const bool repeats =
        std::ranges::any_of(own, [&](char label) { return own.find(label) != own.rfind(label); });
    if (arrow == std::string::npos || repeats || std::ssize(own) != operands[side].rank()) {
      fail(ErrorCode::unsupported, "cannot transform {} with the equation {}", describe(op),
           in_quotes(config));
    }
    const auto is_summed = [&](char label) { return !has(output, label) && !has(labels[1 - side], label); };
    Dims axes = range(0, std::ssize(own));
    std::erase_if(axes, [&](Index axis) { return !is_summed(own[axis]); });
    operands[side] = sum(operands[side], axes);
    std::erase_if(own, is_summed);
  }
  DotAxes axes;
  std::string order;
  for (Index i = 0; i < std::ssize(labels[0]); ++i) {
    const char label = labels[0][i];
    if (!has(labels[1], label)) continue;
    const bool is_batch = has(output, label);
    (is_batch ? axes.lhs_batching : axes.lhs_contracting).push_back(i);
    (is_batch ? axes.rhs_batching : axes.rhs_contracting)
        .push_back(static_cast<Index>(labels[1].find(label)));
    if (is_batch) order += label;
  }
  for (const char label : labels[0] + labels[1]) {
    if (has(output, label) && !has(order, label)) order += label;
  }
  Dims permutation;
  for (const char label : output) permutation.push_back(static_cast<Index>(order.find(label)));
  return {transpose(dot(operands[0], operands[1], axes, result_type(op).element()), permutation)};
}

/// Each group's rows are multiplied by that group's matrix, under a mask.
Terms ragged_dot(const ir::Op& op, const Terms& x) {
  const Attribute& numbers = op.attribute("ragged_dot_dimension_numbers");
  DotAxes axes = DotAxes::of(numbers);
  const Index ragged = numbers["lhs_ragged_dimensions"].as_integers().at(0);
  const ir::ElementType& element = result_type(op).element();
  if (contains(axes.lhs_batching, ragged)) return {dot(x[0], x[1], axes, element, precision_of(op))};
  if (x[2].rank() != 1) {
    fail(ErrorCode::unsupported, "cannot transform {} with a batch of group sizes", describe(op));
  }
  const Index groups = x[2].dim(0);
  const Dims square{groups, groups};
  const Term column = iota(square, 1);
  const Term is_earlier = compare(column, "LT", iota(square, 0));
  const Term starts = sum(select(is_earlier, broadcast(x[2], square, {1})), {1});
  const Dims dims = concatenated({groups}, x[0].dims());
  const Term row = iota(dims, ragged + 1, x[2].element());
  const Term has_begun = compare(row, "GE", broadcast(starts, dims, {0}));
  const Term is_inside = has_begun & compare(row, "LT", broadcast(starts + x[2], dims, {0}));
  const Term masked = select(is_inside, stretched(x[0], dims));
  const bool is_contracted = contains(axes.lhs_contracting, ragged);
  axes.lhs_contracting = shifted(axes.lhs_contracting);
  axes.lhs_batching = shifted(axes.lhs_batching);
  if (is_contracted) {
    return {move_axis(dot(masked, x[1], axes, element, precision_of(op)), std::ssize(axes.lhs_batching), 0)};
  }
  axes.lhs_contracting.push_back(0);
  axes.rhs_contracting.push_back(numbers["rhs_group_dimensions"].as_integers().at(0));
  return {dot(masked, x[1], axes, element, precision_of(op))};
}

Terms index_select(const ir::Op& op, const Terms& x) {
  const auto axis_of = [&](const char* name, Term of) {
    const Index axis = op.attribute(name).as_integer();
    return axis < 0 ? axis + of.rank() : axis;
  };
  const Index axis = axis_of("dim", x[0]);
  const Index batches = axis_of("batch_dims", x[1]);
  Dims sizes = x[0].dims();
  std::fill_n(sizes.begin(), batches, 1);
  sizes[axis] = 1;
  const Dims window_axes = concatenated(
      range(batches, axis), range(axis + x[1].rank() - batches, std::ssize(result_type(op).dims())));
  return {gather(x[0], x[1],
                 {window_axes, {axis}, {axis}, range(0, batches), range(0, batches), x[1].rank(), sizes})};
}

Terms batch_norm(const ir::Op& op, const Terms& x) {
  const Index feature = op.attribute("feature_index").as_integer();
  const Dims dims = x[0].dims();
  const Dims others = other_axes(x[0].rank(), {feature});
  const auto spread = [&](Term vector) { return broadcast(vector, dims, {feature}); };
  const auto mean_of = [&](Term array) {
    return sum(array, others) * (1 / static_cast<double>(product(picked(dims, others))));
  };
  const bool is_training = op.is(OpKind::batch_norm_training);
  const std::size_t statistics = op.is(OpKind::batch_norm_grad) ? 2 : 3;
  const Term mean = is_training ? mean_of(x[0]) : x[statistics];
  const Term centred = x[0] - spread(mean);
  const Term variance = is_training ? mean_of(centred * centred) : x[statistics + 1];
  const Term scale = emit(OpKind::rsqrt, {variance + op.attribute("epsilon").as_double()});
  const Term normal = centred * spread(scale);
  if (op.is(OpKind::batch_norm_grad)) {
    const Term weighted = x[4] * normal;
    const Term level = x[4] - spread(mean_of(x[4]));
    const Term projected = level - normal * spread(mean_of(weighted));
    return {projected * spread(x[1] * scale), sum(weighted, others), sum(x[4], others)};
  }
  const Term scaled = normal * spread(x[1]);
  const Term y = scaled + spread(x[2]);
  return is_training ? Terms{y, mean, variance} : Terms{y};
}

/// CHLO puts the arrays before the carries, and scans along any axis.
Terms scanned(const ir::Op& op, const Terms& x) {
  const Index axis = op.attribute("dimension").as_integer();
  Index arrays = 0;  // They are the operands that the body takes slices of.
  while (arrays < std::ssize(x) && x[arrays].rank() > Term(op.region().argument(arrays)).rank()) ++arrays;
  const Index length = arrays > 0 ? x[0].dim(axis) : op.attribute("scan_dim_size").as_integer();
  const Scan scan{length, std::ssize(x) - arrays, op.attribute("is_reverse").bool_or(false)};
  const auto rotated = [](const Terms& terms, Index start) {
    return concatenated(part_of(terms, start), part_of(terms, 0, start));
  };
  Terms operands = x;
  for (Index i = 0; i < arrays; ++i) operands[i] = move_axis(x[i], axis, 0);
  const Index outputs = std::ssize(op.results()) - scan.carries;
  Terms results = rotated(scan.add(rotated(operands, arrays),
                                   [&](const Terms& now) {
                                     const Terms arguments = rotated(part_of(now, 1), scan.carries);
                                     return rotated(inlined(op.region(), arguments), outputs);
                                   }),
                          scan.carries);
  for (Index i = 0; i < outputs; ++i) results[i] = move_axis(results[i], 0, axis);
  return results;
}

Terms unreversed_convolution(const ir::Op& op, const Terms& x) {
  const Convolution convolution = Convolution::of(op);
  const Dims& is_reversed = op.attribute("window_reversal").as_integers();
  Dims axes;
  for (std::size_t i = 0; i < is_reversed.size(); ++i) {
    if (is_reversed[i] != 0) axes.push_back(convolution.kernel.spatial[i]);
  }
  return {convolution(x[0], reverse(x[1], axes), result_type(op).element())};
}

/// The element type in which a reduction or a scatter combines an operand; that of indices is their own.
ir::ElementType combined_type(const ir::Op& op, std::size_t operand) {
  const std::size_t count = op.results().size();
  if (op.is(OpKind::scatter) && operand == count) return op.operand(operand)->type().element();
  const std::size_t skipped = op.is(OpKind::scatter) && operand > count ? 1 : 0;
  return op.region().argument((operand - skipped) % count)->type().element();
}

bool promotes(const ir::Op& op) {
  for (std::size_t i = 0; i < op.operands().size(); ++i) {
    if (op.operand(i)->type().element() != combined_type(op, i)) return true;
  }
  return false;
}

Terms promoted(const ir::Op& op, const Terms& x) {
  Terms operands;
  for (std::size_t i = 0; i < x.size(); ++i) operands.push_back(convert(x[i], combined_type(op, i)));
  return again(op, operands);
}

Expansion expansion_of(const ir::Op& op) {
  switch (op.kind()) {
    case OpKind::broadcast:
      return
          [](const ir::Op& it, const Terms& x) { return Terms{stretched(x[0], dims_of(result_type(it)))}; };
    case OpKind::dynamic_broadcast_in_dim:
      return [](const ir::Op& it, const Terms& x) {
        return Terms{
            broadcast(x[0], dims_of(result_type(it)), it.attribute("broadcast_dimensions").as_integers())};
      };
    case OpKind::dynamic_reshape:
      return [](const ir::Op& it, const Terms& x) { return Terms{reshape(x[0], dims_of(result_type(it)))}; };
    case OpKind::chlo_constant_like:
      return [](const ir::Op& it, const Terms&) { return again(it, {zeros(it.operand(0)->type())}); };
    case OpKind::dot:
      return [](const ir::Op& it, const Terms& x) {
        return Terms{dot(x[0], x[1], {{x[0].rank() - 1}, {0}}, result_type(it).element(), precision_of(it))};
      };
    case OpKind::map:
      return [](const ir::Op& it, const Terms& x) { return mapped(it.region(), x); };
    case OpKind::einsum:
    case OpKind::unary_einsum:
      return einsum;
    case OpKind::chlo_ragged_dot:
      return ragged_dot;
    case OpKind::chlo_scan:
      return scanned;
    case OpKind::torch_index_select:
      return index_select;
    case OpKind::batch_norm_inference:
    case OpKind::batch_norm_training:
    case OpKind::batch_norm_grad:
      return batch_norm;
    case OpKind::convolution: {
      const Dims& is_reversed = op.attribute("window_reversal").as_integers();
      return std::ranges::count(is_reversed, 0) == std::ssize(is_reversed) ? nullptr : unreversed_convolution;
    }
    case OpKind::reduce:
    case OpKind::reduce_window:
    case OpKind::scatter:
      return promotes(op) ? promoted : nullptr;
    default:
      return !op.is(OpKind::unknown) && op.name().starts_with("chlo.broadcast_") ? broadcasting : nullptr;
  }
}

}  // namespace

bool has_static_types(const ir::Op& op) {
  const auto is_static = [](const ir::Value* value) { return value->type().is_static(); };
  return std::ranges::all_of(op.operands(), is_static) && std::ranges::all_of(op.results(), is_static);
}

std::unique_ptr<ir::Region> simplified(const ir::Op& op) {
  const Expansion expansion = expansion_of(op);
  if (expansion == nullptr) return nullptr;
  return make_region({}, [&](const Terms&) { return expansion(op, terms_of(op.operands())); });
}

}  // namespace hilo::transforms
