// Each loop finishes one column a step. Selects, not products with zero, keep out the unused triangle, which
// may hold anything.
#include <limits>
#include <string>

#include "passes/iree/rules.hpp"
#include "trace/transforms/scan.hpp"

namespace hilo::passes::iree {
namespace {

using namespace transforms;

// Arrays here are [batch, rows, columns].
Term stacked(Term x) {
  return reshape(x, {product(x.dims()) / (x.dim(-2) * x.dim(-1)), x.dim(-2), x.dim(-1)});
}
Term flipped(Term x) { return transpose(x, {0, 2, 1}); }

Term is_at(const Dims& dims, Index axis, std::string_view direction, Term position) {
  const Term positions = iota(dims, axis, position.element());
  return compare(positions, direction, broadcast(position, dims));
}

Term substituted(Term a, Term b, bool is_lower, bool has_unit_diagonal) {
  const Dims dims = b.dims();
  return Scan{dims[1], 1, !is_lower}.add({b}, [&](const Terms& now) {
    const Term i = now[0];
    const Term column = index_axis(a, 2, i);
    Term row = index_axis(now[1], 1, i);
    if (!has_unit_diagonal) row = row / broadcast(index_axis(column, 1, i), row.dims(), {0});
    const Term solved = broadcast(row, dims, {0, 2});
    const Term reduced = now[1] - broadcast(column, dims, {0, 1}) * solved;
    const Term others = select(is_at(dims, 1, is_lower ? "GT" : "LT", i), reduced, now[1]);
    return Terms{select(is_at(dims, 1, "EQ", i), solved, others)};
  })[0];
}

Term triangular_solve(const ir::Op& op, Term a, Term b) {
  const std::string& transposition = op.attribute("transpose_a").as_string();
  const bool is_left = op.attribute("left_side").as_bool();
  const bool flips = (transposition != "NO_TRANSPOSE") == is_left;
  if (transposition == "ADJOINT") a = conjugate(a);
  if (flips) a = flipped(a);
  const Term x = substituted(a, is_left ? b : flipped(b), op.attribute("lower").as_bool() != flips,
                             op.attribute("unit_diagonal").as_bool());
  return is_left ? x : flipped(x);
}

/// A matrix that is not positive definite gives NaN throughout its triangle.
Term lower_factor(Term a) {
  const Dims dims = a.dims();
  const Term all_well = full(ir::Type::tensor(DType::boolean, {dims[0]}), 1);
  const Terms ended = Scan{dims[1], 2}.add({a, all_well}, [&](const Terms& now) {
    const Term j = now[0];
    const Term unscaled = index_axis(now[1], 2, j);
    const Term pivot = real(index_axis(unscaled, 1, j));
    const Term root = broadcast(convert(emit(OpKind::sqrt, {pivot}), a.element()), unscaled.dims(), {0});
    const Term below = unscaled / root;
    const Term column = select(is_at(unscaled.dims(), 1, "EQ", j), root, below);
    const Term spread = broadcast(column, dims, {0, 1});
    const Term reduced = now[1] - spread * broadcast(conjugate(column), dims, {0, 2});
    const Term others = select(is_at(dims, 2, "GT", j), reduced, now[1]);
    return Terms{select(is_at(dims, 2, "EQ", j), spread, others), now[2] & compare(pivot, "GT", 0)};
  });
  const Term failed = full_like(a, std::numeric_limits<double>::quiet_NaN());
  const Term factor = select(broadcast(ended[1], dims, {0}), ended[0], failed);
  const Term rows = iota(dims, 1);
  return select(compare(rows, "GE", iota(dims, 2)), factor);
}

}  // namespace

Replacement triangular_by_loop(const ir::Op& op, const Terms& operands) {
  if (!op.is(OpKind::triangular_solve) && !op.is(OpKind::cholesky)) return {};
  const Term like = operands.back();
  if (product(like.dims()) == 0) return Terms{like};
  const Term a = stacked(operands[0]);
  if (op.is(OpKind::triangular_solve))
    return Terms{reshape(triangular_solve(op, a, stacked(like)), like.dims())};
  const bool is_lower = op.attribute("lower").bool_or(false);
  return Terms{reshape(is_lower ? lower_factor(a) : flipped(lower_factor(flipped(a))), like.dims())};
}

}  // namespace hilo::passes::iree
