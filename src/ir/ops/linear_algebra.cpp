// Products, factorisations, transforms and normalisation.
#include "ir/literals.hpp"
#include "ir/ops/rules.hpp"

namespace hilo::ir::rules {
namespace {

void require_paired(const Type& lhs, Axes lhs_axes, const Type& rhs, Axes rhs_axes, std::string_view role) {
  require(lhs_axes.size() == rhs_axes.size(), "the operands have {} and {} {} axes", lhs_axes.size(),
          rhs_axes.size(), role);
  for (std::size_t i = 0; i < lhs_axes.size(); ++i) {
    require(fits(lhs.dim(lhs_axes[i]), rhs.dim(rhs_axes[i])), "the {} axes have sizes {} and {}", role,
            lhs.dim(lhs_axes[i]), rhs.dim(rhs_axes[i]));
  }
}

Types product(const Op& op, Axes lhs_batch, Axes rhs_batch, Axes lhs_summed, Axes rhs_summed) {
  const Type& lhs = tensor(op, 0);
  const Type& rhs = tensor(op, 1);
  const Dims lhs_used = concatenated(lhs_batch, lhs_summed);
  const Dims rhs_used = concatenated(rhs_batch, rhs_summed);
  require_axes("the left operand's dimension numbers", lhs_used, rank_of(lhs));
  require_axes("the right operand's dimension numbers", rhs_used, rank_of(rhs));
  require_paired(lhs, lhs_batch, rhs, rhs_batch, "batching");
  require_paired(lhs, lhs_summed, rhs, rhs_summed, "contracting");
  require(op.attribute("precision_config").as_list().size() <= 2, "it has more than two precisions");
  Shape shape;
  for (std::size_t i = 0; i < lhs_batch.size(); ++i) {
    if (lhs.dim(lhs_batch[i]) == dynamic && rhs.dim(rhs_batch[i]) != dynamic) {
      shape.add(rhs, rhs_batch[i]);
    } else {
      shape.add(lhs, lhs_batch[i]);
    }
  }
  shape.add_except(lhs, lhs_used);
  shape.add_except(rhs, rhs_used);
  return {shape.of(declared_element(op, lhs.element()))};
}

Types dot_general(const Op& op) {
  const Attribute& fields = op.attribute("dot_dimension_numbers");
  return product(
      op, fields["lhs_batching_dimensions"].as_integers(), fields["rhs_batching_dimensions"].as_integers(),
      fields["lhs_contracting_dimensions"].as_integers(), fields["rhs_contracting_dimensions"].as_integers());
}

Types dot(const Op& op) {
  for (std::size_t i = 0; i < 2; ++i) {
    require(tensor(op, i).rank() == 1 || tensor(op, i).rank() == 2, "operand {} must be a vector or a matrix",
            i);
  }
  return product(op, {}, {}, Dims{rank_of(tensor(op, 0)) - 1}, Dims{0});
}

const Type& square_matrices(const Op& op) {
  const Type& a = tensor(op, 0, inexact);
  require(a.rank() >= 2 && fits(a.dim(rank_of(a) - 1), a.dim(rank_of(a) - 2)),
          "operand 0 must hold square matrices");
  return a;
}

Types cholesky(const Op& op) { return {square_matrices(op)}; }

Types triangular_solve(const Op& op) {
  const Type& a = square_matrices(op);
  const std::int64_t rank = rank_of(a);
  const Type& b = tensor_of_rank(op, 1, rank);
  require_same_elements(a, b);
  for (std::int64_t axis = 0; axis < rank - 2; ++axis) {
    require(fits(a.dim(axis), b.dim(axis)), "the sizes of batch axis {} differ", axis);
  }
  const std::int64_t shared = rank - (op.attribute("left_side").as_bool() ? 2 : 1);
  require(fits(a.dim(rank - 1), b.dim(shared)), "axis {} of operand 1 must have the matrices' size", shared);
  return {b};
}

Types fft(const Op& op) {
  const std::string& direction = op.attribute("fft_type").as_string();
  const Type& operand = tensor(op, 0, direction == "RFFT" ? floats : complexes);
  const Dims& lengths = op.attribute("fft_length").as_integers();
  require(!lengths.empty() && lengths.size() <= 3 && lengths.size() <= operand.rank(),
          "fft_length needs one to three entries, and no more than the operand has axes");
  if (direction == "FFT" || direction == "IFFT") return {operand};

  const bool is_forward = direction == "RFFT";
  Shape shape(operand);
  for (std::size_t i = 0; i < lengths.size(); ++i) {
    require(lengths[i] >= 0, "fft_length has the negative length {}", lengths[i]);
    const std::int64_t axis = rank_of(operand) - static_cast<std::int64_t>(lengths.size() - i);
    const std::int64_t spectrum = i + 1 == lengths.size() && lengths[i] > 0 ? lengths[i] / 2 + 1 : lengths[i];
    const std::int64_t expected = is_forward ? lengths[i] : spectrum;
    require(fits(operand.dim(axis), expected), "axis {} must have size {}", axis, expected);
    shape.set(axis, is_forward ? spectrum : lengths[i]);
  }
  return {shape.of(is_forward ? ElementType::named(formatted("complex<{}>", operand.element()))
                              : stored_type(operand.element()))};
}

Types batch_norm(const Op& op) {
  const Type& operand = tensor(op, 0, floats);
  const std::int64_t axis = op.attribute("feature_index").as_integer();
  require_axis("feature_index", axis, rank_of(operand));
  const Type features = operand.with_dims({operand.dim(axis)});
  for (std::size_t i = 1; i < op.operands().size(); ++i) {
    const Type& expected = op.is(OpKind::batch_norm_grad) && i == 4 ? operand : features;
    require(types_compatible(tensor(op, i), expected), "operand {} must be {}", i, expected);
  }
  if (op.is(OpKind::batch_norm_inference)) return {operand};
  return {operand, features, features};
}

}  // namespace

void add_linear_algebra_ops(Table& table) {
  constexpr AttributeSpec precision = optional(list("precision_config"));
  const std::vector<AttributeSpec> normalisation{{"epsilon", AttributeKind::floating},
                                                 integer("feature_index")};
  table.insert(
      table.end(),
      {
          {OpKind::dot_general,
           "stablehlo.dot_general",
           2,
           1,
           dot_general,
           {record("dot_dimension_numbers", "stablehlo.dot"), precision,
            optional(record("algorithm", "stablehlo.dot_algorithm"))}},
          {OpKind::dot, "stablehlo.dot", 2, 1, dot, {precision}},
          {OpKind::einsum, "stablehlo.einsum", 2, 1, nullptr, {string("einsum_config")}},
          {OpKind::unary_einsum, "stablehlo.unary_einsum", 1, 1, nullptr, {string("einsum_config")}},
          {OpKind::chlo_ragged_dot,
           "chlo.ragged_dot",
           3,
           1,
           nullptr,
           {record("ragged_dot_dimension_numbers", "chlo.ragged_dot"), precision}},
          {OpKind::cholesky, "stablehlo.cholesky", 1, 1, cholesky, {optional(boolean("lower"))}},
          {OpKind::triangular_solve,
           "stablehlo.triangular_solve",
           2,
           1,
           triangular_solve,
           {boolean("left_side"), boolean("lower"), boolean("unit_diagonal"),
            enumeration("transpose_a", "stablehlo.transpose")}},
          {OpKind::fft,
           "stablehlo.fft",
           1,
           1,
           fft,
           {enumeration("fft_type", "stablehlo.fft_type"), integers("fft_length")}},
          {OpKind::batch_norm_inference, "stablehlo.batch_norm_inference", 5, 1, batch_norm, normalisation},
          {OpKind::batch_norm_training, "stablehlo.batch_norm_training", 3, 3, batch_norm, normalisation},
          {OpKind::batch_norm_grad, "stablehlo.batch_norm_grad", 5, 3, batch_norm, normalisation},
      });
}

}  // namespace hilo::ir::rules
