// The public functions: checks, element types and broadcasting around the routines.
#include <algorithm>
#include <hilo/linalg.hpp>

#include "trace/linalg/matrix.hpp"
#include "trace/linalg/routines.hpp"
#include "trace/operands.hpp"
#include "trace/operation.hpp"

namespace hilo::linalg {
namespace {

using namespace transforms;
using tracing::require;

enum class Shape { any, square };

/// Runs `body` on the operands in single or double precision. The first must be a matrix.
Values on_matrices(std::string_view name, const Operands& operands, Shape shape, const Body& body) {
  return tracing::operation(name, operands, [&] {
    tracing::Trace& trace = tracing::Trace::current();
    const DType given = tracing::inexact_type(tracing::common_type(operands));
    const DType working = tracing::accumulator_type(given);
    const Values arrays = tracing::converted(operands, working);
    const Value& a = arrays[0];
    require(a.rank() >= 2, "it takes a matrix, or a batch of them");
    require(shape == Shape::any || a.dim(-2) == a.dim(-1), "the matrix must be square, not {} by {}",
            a.dim(-2), a.dim(-1));
    const Scope scope(trace.module, trace.builder());
    Terms results = body(terms_of(trace.nodes_of(arrays)));
    for (Term& result : results) {
      if (result.element() == working) result = convert(result, given);
    }
    return trace.wrap(values_of(results));
  });
}

Term hermitian_part(Term a) {
  const Term half = a * 0.5;  // Halved first, so that the sum cannot overflow.
  return half + adjoint(half);
}

Variant variant_of(Factors factors) { return factors == Factors::full ? Variant::full : Variant::plain; }

/// `x` with these batch axes, before its last `kept`.
Term with_batch(Term x, const Dims& batch, Index kept) {
  const Dims dims = concatenated(batch, picked(x.dims(), range(x.rank() - kept, x.rank())));
  return broadcast(x, dims, range(std::ssize(dims) - x.rank(), std::ssize(dims)));
}

Terms solved(const Terms& x) {
  const Term a = x[0];
  require(x[1].rank() > 0, "the right-hand side must be a vector or a matrix");
  const bool is_vector = x[1].rank() == 1;
  const Term b = is_vector ? reshape(x[1], {x[1].dim(0), 1}) : x[1];
  require(b.dim(-2) == a.dim(-1), "the matrix has {}, but the right-hand side has {}",
          counted(a.dim(-1), "row"), b.dim(-2));
  const Dims batch = tracing::broadcast_dims(batch_dims(a), batch_dims(b));
  const Terms system = factored(a);
  const Term solution =
      Call{Routine::lu_solve}({with_batch(a, batch, 2), with_batch(system[1], batch, 2),
                               with_batch(system[2], batch, 1), with_batch(b, batch, 2)})[0];
  return {is_vector ? reshape(solution, concatenated(batch, {a.dim(-1)})) : solution};
}

Values of_hermitian(std::string_view name, const Operand& a, const Call& call) {
  return on_matrices(name, {a}, Shape::square, [&](const Terms& x) { return call({hermitian_part(x[0])}); });
}

Values determinant(std::string_view name, const Operand& a, Variant variant) {
  return on_matrices(name, {a}, Shape::square,
                     [&](const Terms& x) { return Call{Routine::determinant, variant}(factored(x[0])); });
}

}  // namespace

Value cholesky(const Operand& a) { return of_hermitian("cholesky", a, {Routine::cholesky})[0]; }

std::tuple<Value, Value, Value> lu(const Operand& a) {
  const Values factors = on_matrices("lu", {a}, Shape::any, [](const Terms& x) {
    const Terms packed = Call{Routine::lu}(x);
    const Index least = std::min(x[0].dim(-2), x[0].dim(-1));
    const Term below = lower_triangle(top_left(packed[0], x[0].dim(-2), least), -1);
    return Terms{packed[1], below + identity(below.type()),
                 upper_triangle(top_left(packed[0], least, x[0].dim(-1)))};
  });
  return {factors[0], factors[1], factors[2]};
}

std::tuple<Value, Value> qr(const Operand& a, Factors factors) {
  const Values made = on_matrices("qr", {a}, Shape::any, Call{Routine::qr, variant_of(factors)});
  return {made[0], made[1]};
}

Value solve(const Operand& a, const Operand& b) {
  return on_matrices("solve", {a, b}, Shape::square, solved)[0];
}

Value inv(const Operand& a) {
  return on_matrices("inv", {a}, Shape::square,
                     [](const Terms& x) { return solved({x[0], identity(x[0].type())}); })[0];
}

Value det(const Operand& a) { return determinant("det", a, Variant::plain)[0]; }

std::tuple<Value, Value> slogdet(const Operand& a) {
  const Values made = determinant("slogdet", a, Variant::logarithm);
  return {made[0], made[1]};
}

std::tuple<Value, Value> eigh(const Operand& a) {
  const Values made = of_hermitian("eigh", a, {Routine::eigh});
  return {made[0], made[1]};
}

Value eigvalsh(const Operand& a) {
  return of_hermitian("eigvalsh", a, {Routine::eigh, Variant::values_only})[0];
}

std::tuple<Value, Value, Value> svd(const Operand& a, Factors factors) {
  const Values made = on_matrices("svd", {a}, Shape::any, Call{Routine::svd, variant_of(factors)});
  return {made[1], made[0], made[2]};
}

Value svdvals(const Operand& a) {
  return on_matrices("svdvals", {a}, Shape::any, Call{Routine::svd, Variant::values_only})[0];
}

}  // namespace hilo::linalg
