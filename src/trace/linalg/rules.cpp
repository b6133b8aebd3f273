#include "trace/linalg/rules.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "trace/linalg/matrix.hpp"
#include "trace/linalg/routines.hpp"
#include "trace/transforms/marks.hpp"
#include "trace/transforms/regions.hpp"

namespace hilo::transforms {
namespace {

Term on_diagonal(Term a) { return select(diagonal_mask(a.dims(), "EQ"), a); }
Term plus_adjoint(Term a) { return a + adjoint(a); }
Term imaginary_part(Term x) { return x.is_complex() ? x - convert(real(x), x.element()) : Term(); }

/// 1 / x off the diagonal, and zeros on it.
Term off_diagonal_reciprocal(Term x) {
  const Term is_off = diagonal_mask(x.dims(), "NE");
  return select(is_off, 1 / select(is_off, x, full_like(x, 1)));
}

/// The vector's element at each column, less that at each row.
Term differences(Term vector, Term like) {
  const Term by_column = as_rows(vector, like);
  return by_column - as_columns(vector, like);
}

Term cholesky_tangent(Term l, Term da) {
  const Term below = plus_adjoint(lower_triangle(da, -1));
  const Term hermitian = below + convert(real(on_diagonal(da)), da.element());
  const Term half = solve_triangular(l, hermitian, {.is_on_left = false, .transpose = "ADJOINT"});
  const Term whitened = solve_triangular(l, half, {});
  const Term lower = lower_triangle(whitened, -1);
  return matmul(l, lower + on_diagonal(whitened) * 0.5);
}

Term cholesky_op_tangent(const Step& step) {
  if (step.op.attribute("lower").bool_or(false))
    return cholesky_tangent(lower_triangle(step.y[0]), step.dx[0]);
  const Term l = lower_triangle(adjoint(step.y[0]));
  return adjoint(cholesky_tangent(l, adjoint(step.dx[0])));
}

Term triangular_solve_tangent(const Step& step) {
  const Triangle triangle = Triangle::of(step.op);
  Term da = step.dx[0];
  if (da) {
    const Index skipped = triangle.has_unit_diagonal ? 1 : 0;
    da = triangle.is_lower ? lower_triangle(da, -skipped) : upper_triangle(da, skipped);
    if (triangle.transpose != "NO_TRANSPOSE")
      da = triangle.transpose == "ADJOINT" ? adjoint(da) : transposed(da);
  }
  const Term moved = triangle.is_on_left ? matmul(da, step.y[0]) : matmul(step.y[0], da);
  return solve_triangular(step.x[0], step.dx[1] - moved, triangle);
}

Term lu_tangent(Term lu, Term order, Term da) {
  const Index rows = lu.dim(-2);
  const Index columns = lu.dim(-1);
  const Index least = std::min(rows, columns);
  const Index last = lu.rank() - 1;
  // Both factors are made square, with ones on the diagonal where they had none.
  Term l = pad_axis(lower_triangle(top_left(lu, rows, least), -1), last, 0, rows - least);
  l = l + identity(l.type());
  Term u = pad_axis(upper_triangle(top_left(lu, least, columns)), last - 1, 0, columns - least);
  const Term is_added = compare(iota(u.dims(), last), "GE", static_cast<double>(least));
  u = u + select(is_added, identity(u.type()));
  const Term half = solve_triangular(l, take_rows(da, order), {.has_unit_diagonal = true});
  const Term inner = solve_triangular(u, half, {.is_lower = false, .is_on_left = false});
  const Term dl = matmul(l, lower_triangle(inner, -1));
  return dl + matmul(upper_triangle(inner), u);
}

Terms qr_tangents(Term a, Term q, Term r, Term da) {
  const Index rows = a.dim(-2);
  const Index last = a.rank() - 1;
  if (rows < a.dim(-1)) {
    // The leading square settles q, and the other columns of r follow from it.
    const Terms squares{top_left(a, rows, rows), top_left(r, rows, rows), top_left(da, rows, rows)};
    const Terms leading = qr_tangents(squares[0], q, squares[1], squares[2]);
    const Terms rests{slice_axis(a, last, rows, a.dim(-1)), slice_axis(da, last, rows, a.dim(-1))};
    const Term turned = matmul(adjoint(leading[0]), rests[0]);
    return {leading[0], concatenate({leading[1], turned + matmul(adjoint(q), rests[1])}, last)};
  }
  const Term scaled = solve_triangular(r, da, {.is_lower = false, .is_on_left = false});
  const Term inner = matmul(adjoint(q), scaled);
  const Term below = lower_triangle(inner, -1);
  const Term skew = below - adjoint(below);
  const Term upper = inner - (skew + imaginary_part(on_diagonal(inner)));
  return {scaled - matmul(q, upper), matmul(upper_triangle(upper), r)};
}

Terms eigh_tangents(const Terms& y, Term da) {
  const Term v = y[1];
  const Term pushed = matmul(da, v);
  const Term inner = matmul(adjoint(v), pushed);
  return {real(diagonal(inner)), matmul(v, off_diagonal_reciprocal(differences(y[0], v)) * inner)};
}

Terms svd_tangents(const Terms& y, Term da) {
  const Term s = y[0];
  const Term u = y[1];
  const Term v = adjoint(y[2]);
  const Term pushed = matmul(da, v);
  const Term inner = matmul(adjoint(u), pushed);
  const Term by_column = as_rows(s, inner);
  const Term by_row = as_columns(s, inner);
  const Term sums = by_column + by_row;
  const Term gaps = off_diagonal_reciprocal(sums * (by_column - by_row));
  Term turn = gaps * plus_adjoint(inner * by_column);
  if (da.is_complex()) {
    const Term is_positive = compare(real(by_row), "NE", 0);
    const Term inverse = select(is_positive, 1 / unless_zero(by_row, 1));
    turn = turn + imaginary_part(on_diagonal(inner)) * inverse;
  }
  Term du = matmul(u, turn);
  Term dv = matmul(v, gaps * plus_adjoint(by_row * inner));
  // The longer factor also moves out of its own span.
  if (u.dim(-2) > v.dim(-2)) {
    const Term outside = pushed - matmul(u, inner);
    du = du + outside / as_rows(s, u);
  } else if (u.dim(-2) < v.dim(-2)) {
    const Term pulled = matmul(adjoint(da), u);
    const Term outside = pulled - matmul(v, adjoint(inner));
    dv = dv + outside / as_rows(s, v);
  }
  return {real(diagonal(inner)), du, adjoint(dv)};
}

Term solve_tangent(const Call& call, const Step& step) {
  const Term da = call.variant == Variant::transposed ? transposed(step.dx[0]) : step.dx[0];
  return call({step.x[0], step.x[1], step.x[2], step.dx[3] - matmul(da, step.y[0])})[0];
}

Terms determinant_tangents(const Call& call, const Step& step) {
  Terms system = step.x;
  const Dims axes = range(system[0].rank() - 2, system[0].rank());
  if (call.variant != Variant::logarithm) {
    // The adjugate is continuous, so a singular matrix may be moved by a rounding error to have an inverse.
    const Term lu = system[1];
    const Term scale = unless_zero(reduce(emit(OpKind::abs, {lu}), axes, OpKind::maximum, 0), 1);
    const Term tiny =
        broadcast(convert(scale * epsilon_of(lu.element()), lu.element()), lu.dims(), range(0, axes[0]));
    const Term is_zero = compare(lu, "EQ", 0);
    system[1] = select(is_zero & diagonal_mask(lu.dims(), "EQ"), tiny, lu);
  }
  const Term slopes =
      Call{Routine::lu_solve, Variant::transposed}(concatenated(system, {identity(system[0].type())}))[0];
  const Term trace = sum(step.dx[0] * slopes, axes);
  if (call.variant == Variant::logarithm) return {imaginary_part(trace) * step.y[0], real(trace)};
  return {trace * call(system)[0]};
}

/// A square factor of an oblong matrix has columns that may turn freely.
Term not_unique(const Step& step, std::size_t result) {
  return undefined({step.dx[0]}, {step.y[result].type()}, ErrorCode::invalid_argument,
                   formatted("cannot differentiate {}: the full factors of a matrix that is not square are "
                             "not unique. Use the reduced ones",
                             describe(step.op)))[0];
}

}  // namespace

bool is_linear_algebra(const ir::Op& op) { return Call::of(op).has_value(); }

Terms linear_algebra_tangents(Step& step) {
  if (step.op.is(OpKind::cholesky)) return {cholesky_op_tangent(step)};
  if (step.op.is(OpKind::triangular_solve)) return {triangular_solve_tangent(step)};
  const Call call = *Call::of(step.op);
  const Term a = step.x[0];
  const Term da = step.dx[0];
  const Index rows = a.dim(-2);
  const Index columns = a.dim(-1);
  const Index least = std::min(rows, columns);
  switch (call.routine) {
    case Routine::cholesky:
      return {cholesky_tangent(step.y[0], da)};
    case Routine::lu:
      return {lu_tangent(step.y[0], step.y[1], da), Term()};
    case Routine::qr:
      if (step.y[0].dim(-1) == least) return qr_tangents(a, step.y[0], step.y[1], da);
      return {not_unique(step, 0), not_unique(step, 1)};
    case Routine::lu_solve:
      return {solve_tangent(call, step)};
    case Routine::determinant:
      return determinant_tangents(call, step);
    default:
      break;
  }
  const auto tangents = call.routine == Routine::eigh ? eigh_tangents : svd_tangents;
  if (call.variant == Variant::values_only) {
    const Terms all = Call{call.routine}({a});
    step.y = {all[0]};
    return {tangents(all, da)[0]};
  }
  if (call.variant == Variant::plain || rows == columns) return tangents(step.y, da);
  const Terms reduced{step.y[0], top_left(step.y[1], rows, least), top_left(step.y[2], least, columns)};
  return {tangents(reduced, da)[0], not_unique(step, 1), not_unique(step, 2)};
}

Term transposed_solve(const ir::Op& op, const Terms& system, Term cotangent) {
  if (op.is(OpKind::composite)) {
    const Variant other = Call::of(op)->variant == Variant::plain ? Variant::transposed : Variant::plain;
    return Call{Routine::lu_solve, other}(concatenated(system, {cotangent}))[0];
  }
  Triangle triangle = Triangle::of(op);
  const Term a = triangle.transpose == "ADJOINT" ? conjugate(system[0]) : system[0];
  triangle.transpose = triangle.transpose == "NO_TRANSPOSE" ? "TRANSPOSE" : "NO_TRANSPOSE";
  return solve_triangular(a, cotangent, triangle);
}

Terms batch_linear_algebra(const ir::Op& op, const Batch& operands, Batcher::Size size) {
  const std::optional<Call> call = Call::of(op);
  const auto add = [&](const Terms& x) {
    return call ? (*call)(x) : Terms{solve_triangular(x[0], x[1], Triangle::of(op))};
  };
  const bool solves = !call || call->routine == Routine::lu_solve;
  if (!solves || !operands.is_batched.back() || std::ranges::count(operands.is_batched, true) > 1) {
    return add(size.of(operands));
  }
  // One matrix serves the whole batch, as more right-hand sides.
  const Index axis = Term(op.operand(0)).rank() - (call || Triangle::of(op).is_on_left ? 1 : 2);
  Terms folded = operands.terms;
  folded.back() = fold_batch(folded.back(), axis);
  return {unfold_batch(add(folded)[0], axis, size.count)};
}

}  // namespace hilo::transforms
