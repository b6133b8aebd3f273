#include "passes/weights/orient.hpp"

#include <algorithm>
#include <numeric>

#include "ir/builder.hpp"

namespace hilo::passes {
namespace {

using ir::Attribute;
using ir::OpKind;

Attribute axes_from(std::size_t first, std::size_t count) {
  Dims axes(count);
  std::iota(axes.begin(), axes.end(), static_cast<std::int64_t>(first));
  return Attribute::integers(std::move(axes));
}

// `fields` are the op's dimension numbers for the weights in their new order.
void transpose_weights(ir::Op& op, const Dims& order, std::string_view attribute, ir::Dictionary fields) {
  if (std::ranges::is_sorted(order)) return;
  const ir::Dictionary permutation{{"permutation", Attribute::integers(order)}};
  op.set_operand(1, ir::Builder::before(op).add(OpKind::transpose, {op.operand(1)}, permutation));
  op.attributes.set(attribute,
                    Attribute::record(std::string(op.attribute(attribute).name()), std::move(fields)));
}

void orient_product(ir::Op& op) {
  constexpr std::string_view attribute = "dot_dimension_numbers";
  ir::Dictionary fields = op.attribute(attribute).as_dictionary();
  const Dims batch = fields["rhs_batching_dimensions"].as_integers();
  const Dims summed = fields["rhs_contracting_dimensions"].as_integers();
  Dims order = batch;
  order.insert(order.end(), summed.begin(), summed.end());
  for (std::int64_t axis = 0; axis < std::ssize(op.operand(1)->type().dims()); ++axis) {
    if (std::ranges::count(order, axis) == 0) order.push_back(axis);
  }
  fields.set("rhs_batching_dimensions", axes_from(0, batch.size()));
  fields.set("rhs_contracting_dimensions", axes_from(batch.size(), summed.size()));
  transpose_weights(op, order, attribute, std::move(fields));
}

void orient_convolution(ir::Op& op) {
  constexpr std::string_view attribute = "dimension_numbers";
  ir::Dictionary fields = op.attribute(attribute).as_dictionary();
  Dims order = fields["kernel_spatial_dimensions"].as_integers();
  fields.set("kernel_spatial_dimensions", axes_from(0, order.size()));
  for (const char* feature : {"kernel_input_feature_dimension", "kernel_output_feature_dimension"}) {
    order.push_back(fields[feature].integer_or(0));
    fields.set(feature, Attribute::integer(std::ssize(order) - 1));
  }
  transpose_weights(op, order, attribute, std::move(fields));
}

}  // namespace

void orient_weights(ir::Module& module, const WeightRules& rules, bool orients_convolutions) {
  const FixedValues fixed(module, rules);
  for (ir::Op* op : fixed.ops()) {
    const bool is_product = op->is(OpKind::dot_general);
    if (!is_product && !(op->is(OpKind::convolution) && orients_convolutions)) continue;
    const ir::Value* weights = op->operand(1);
    if (fixed.is_fixed(*op) || !fixed.has_weights(weights) || !weights->type().to_public()) continue;
    is_product ? orient_product(*op) : orient_convolution(*op);
  }
}

}  // namespace hilo::passes
