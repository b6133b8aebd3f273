#include <algorithm>
#include <hilo/ops/elementwise.hpp>
#include <hilo/ops/products.hpp>
#include <hilo/ops/shapes.hpp>

#include "trace/primitives.hpp"

namespace hilo {

using namespace tracing;

namespace {

void require_paired(const Value& a, const Dims& a_axes, const Value& b, const Dims& b_axes,
                    std::string_view role) {
  require(a_axes.size() == b_axes.size(), "the operands need equally many {} axes", role);
  for (std::size_t i = 0; i < a_axes.size(); ++i) {
    require(a.dim(a_axes[i]) == b.dim(b_axes[i]),
            "axis {} of the first has size {}, but axis {} of the second has size {}", a_axes[i],
            a.dim(a_axes[i]), b_axes[i], b.dim(b_axes[i]));
  }
}

}  // namespace

Value dot_general(const Operand& a, const Operand& b, const DotAxes& axes, const ProductOptions& options) {
  return operation("dot_general", {a, b}, [&] {
    const DType given = common_type({a, b});
    const DType result = options.result_type.value_or(given);
    const DType working = product_operand_type(given, result);
    const Value left = array_of(a, working);
    const Value right = array_of(b, working);
    const DotAxes along{resolve_axes(axes.contract_a, left.rank()),
                        resolve_axes(axes.contract_b, right.rank()), resolve_axes(axes.batch_a, left.rank()),
                        resolve_axes(axes.batch_b, right.rank())};
    require_paired(left, along.contract_a, right, along.contract_b, "contracted");
    require_paired(left, along.batch_a, right, along.batch_b, "batch");
    const auto free_dims = [](const Value& x, const Dims& contracted, const Dims& batch) {
      return picked(x.dims(), other_axes(resolve_axes(chained(contracted, batch), x.rank()), x.rank()));
    };
    const Dims dims =
        chained(chained(picked(left.dims(), along.batch_a), free_dims(left, along.contract_a, along.batch_a)),
                free_dims(right, along.contract_b, along.batch_b));
    const auto numbers =
        ir::Attribute::record("stablehlo.dot", {{"lhs_batching_dimensions", integers(along.batch_a)},
                                                {"rhs_batching_dimensions", integers(along.batch_b)},
                                                {"lhs_contracting_dimensions", integers(along.contract_a)},
                                                {"rhs_contracting_dimensions", integers(along.contract_b)}});
    return astype(
        emit(ir::OpKind::dot_general, Type(promote_types(working, result), dims), {left, right},
             {{"dot_dimension_numbers", numbers}, {"precision_config", precision_config(options.precision)}}),
        result);
  });
}

Value matmul(const Operand& a, const Operand& b, const ProductOptions& options) {
  return operation("matmul", {a, b}, [&] {
    const Values both = promoted({a, b});
    Value left = both[0];
    Value right = both[1];
    require(left.rank() > 0 && right.rank() > 0, "it takes no scalars; use *");
    const std::int64_t inner = right.dim(right.rank() == 1 ? 0 : -2);
    require(left.dim(-1) == inner, "the inner sizes {} and {} differ", left.dim(-1), inner);
    if (left.rank() == 1 || right.rank() <= 2) return dot(left, right, options);
    const Dims left_dims = left.dims();
    const Dims right_dims = right.dims();
    const Dims batch =
        broadcast_dims({left_dims.begin(), left_dims.end() - 2}, {right_dims.begin(), right_dims.end() - 2});
    if (left.rank() == 2) return moveaxis(dot(left, right, options), 0, -2);
    left = broadcast_to(left, chained(batch, {left.dim(-2), inner}));
    right = broadcast_to(right, chained(batch, {inner, right.dim(-1)}));
    return dot_general(left, right, {{-1}, {-2}, sequence(0, batch.size()), sequence(0, batch.size())},
                       options);
  });
}

Value dot(const Operand& a, const Operand& b, const ProductOptions& options) {
  return operation("dot", {a, b}, [&] {
    if (a.type().rank() == 0 || b.type().rank() == 0) return dot_general(a, b, {}, options);
    return dot_general(a, b, {{-1}, {b.type().rank() == 1 ? 0 : -2}}, options);
  });
}

Value outer(const Operand& a, const Operand& b) {
  return operation("outer", {a, b}, [&] {
    const Values both = promoted({a, b});
    return expand_dims(flatten(both[0]), 1) * flatten(both[1]);
  });
}

}  // namespace hilo
