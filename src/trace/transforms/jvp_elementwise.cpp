// The derivatives of elementwise ops. Where a function has no derivative, the choice is JAX's. Each rule
// computes its factor first and touches the tangent last, so that reverse mode saves one value an operand.
#include <limits>
#include <numbers>

#include "ir/elements.hpp"
#include "trace/transforms/differentiator.hpp"

namespace hilo::transforms {
namespace {

Term of(OpKind kind, Term x) { return emit(kind, {x}); }
Term square(Term x) { return x * x; }

/// An operand that equals the result takes all of the derivative, or half where both do.
Term extremum(const Step& step) {
  const Term y = step.y[0];
  const auto share = [&](std::size_t own) {
    if (!step.dx[own]) return Term();
    const Term part = select(compare(step.x[1 - own], "EQ", y), full_like(y, 0.5), full_like(y, 1));
    return step.dx[own] * select(compare(step.x[own], "EQ", y), part);
  };
  const Term first = share(0);
  return first + share(1);
}

Term clamp(const Step& step) {
  const Dims dims = step.y[0].dims();
  const auto whole = [&](Term x) { return x && x.rank() == 0 ? broadcast(x, dims) : x; };
  const Term least = whole(step.x[0]);
  const Term x = step.x[1];
  const Term most = whole(step.x[2]);
  const auto between = [&](Term low, Term middle) {
    const Term is_above = compare(middle, "GT", low);
    return is_above & compare(middle, "LT", most);
  };
  Term tangent = select(between(least, x), step.dx[1]);
  if (step.dx[0]) tangent = tangent + select(between(x, least), whole(step.dx[0]));
  if (step.dx[2]) tangent = tangent + select(compare(most, "LT", x), whole(step.dx[2]));
  return tangent;
}

Term power(const Step& step) {
  const Term base = step.x[0];
  const Term exponent = step.x[1];
  Term tangent;
  if (step.dx[0] && constant_of(exponent) != 0) {
    Term factor = exponent * emit(OpKind::power, {base, exponent - 1});
    // With an integer exponent x^0 is flat, at zero too.
    const ir::Op* cast = unbroadcast(exponent).get()->produced_by(OpKind::convert);
    if (cast != nullptr && cast->operand(0)->type().element().is_integer()) {
      factor = select(compare(exponent, "NE", 0), factor);
    }
    tangent = step.dx[0] * factor;
  }
  if (step.dx[1]) tangent = tangent + step.dx[1] * (of(OpKind::log, unless_zero(base, 1)) * step.y[0]);
  return tangent;
}

Term bessel_i1e_slope(Term x, Term y) {
  // I0 has no op. It follows from the integral of exp(|x| (cos t - 1)) over [0, pi], which the trapezoid
  // rule takes to full precision; beyond the range of that grid, from the asymptotic series.
  constexpr int nodes = 48;
  constexpr double far = 60;
  const Term size = of(OpKind::abs, x);
  const Dims grid = concatenated(x.dims(), {nodes});
  const Term angle = (iota(grid, x.rank(), x.element()) + 0.5) * (std::numbers::pi / 2 / nodes);
  const Term decay = square(of(OpKind::sine, angle)) * -2;
  const Term near_i0e =
      sum(of(OpKind::exponential, broadcast(size, grid, range(0, x.rank())) * decay), {x.rank()}) *
      (1.0 / nodes);
  const Term is_far = compare(size, "GT", far);
  const Term reciprocal = 1 / select(is_far, size, full_like(x, far));
  Term series = full_like(x, 1);
  for (int k = 12; k > 0; --k) series = series * reciprocal * ((2.0 * k - 1) * (2 * k - 1) / (8 * k)) + 1;
  const Term i0e = select(is_far, series * of(OpKind::sqrt, reciprocal * (0.5 / std::numbers::pi)), near_i0e);
  const Term is_tiny = compare(size, "LE", std::numeric_limits<double>::epsilon());
  const Term safe = select(is_tiny, full_like(x, 1), x);
  return select(is_tiny, full_like(x, 0.5), i0e - y * (of(OpKind::sign, safe) + 1 / safe));
}

/// The derivative of a function of one operand, from `x` and the result `y`; or a null term if it is not one.
Term slope(OpKind kind, Term x, Term y) {
  constexpr double two_over_root_pi = 2 * std::numbers::inv_sqrtpi;
  switch (kind) {
    case OpKind::exponential:
      return y;
    case OpKind::exponential_minus_one:
      return y + 1;
    case OpKind::logistic:
      return y * (1 - y);
    case OpKind::sqrt:
      return 0.5 / y;
    case OpKind::rsqrt:
      return (y / x) * -0.5;
    case OpKind::cbrt:
      return (1.0 / 3) / square(y);
    case OpKind::sine:
      return of(OpKind::cosine, x);
    case OpKind::cosine:
      return -of(OpKind::sine, x);
    case OpKind::tan:
    case OpKind::chlo_tan:
      return square(y) + 1;
    case OpKind::chlo_square:
      return x * 2;
    case OpKind::chlo_asin:
      return of(OpKind::rsqrt, 1 - square(x));
    case OpKind::chlo_acos:
      return -of(OpKind::rsqrt, 1 - square(x));
    case OpKind::chlo_sinh:
      return of(OpKind::chlo_cosh, x);
    case OpKind::chlo_cosh:
      return of(OpKind::chlo_sinh, x);
    case OpKind::chlo_asinh:
      return of(OpKind::rsqrt, square(x) + 1);
    case OpKind::chlo_acosh:
      // The root of the product is on the wrong branch in the left half of the plane.
      return x.is_complex() ? 1 / of(OpKind::chlo_sinh, y) : of(OpKind::rsqrt, square(x) - 1);
    case OpKind::chlo_erf:
      return of(OpKind::exponential, -square(x)) * two_over_root_pi;
    case OpKind::chlo_erfc:
      return of(OpKind::exponential, -square(x)) * -two_over_root_pi;
    case OpKind::chlo_erf_inv:
      return of(OpKind::exponential, square(y)) * (1 / two_over_root_pi);
    case OpKind::chlo_lgamma:
      return of(OpKind::chlo_digamma, x);
    case OpKind::chlo_digamma:
      return emit(OpKind::chlo_polygamma, {full_like(x, 1), x});
    case OpKind::chlo_bessel_i1e:
      return bessel_i1e_slope(x, y);
    default:
      return {};
  }
}

std::optional<Term> unary_tangent(const Step& step) {
  const Term x = step.x[0];
  const Term dx = step.dx[0];
  const Term y = step.y[0];
  switch (step.op.kind()) {
    case OpKind::ceil:
    case OpKind::floor:
    case OpKind::round_nearest_afz:
    case OpKind::round_nearest_even:
    case OpKind::sign:
    case OpKind::bitcast_convert:
      return Term();
    case OpKind::negate:
      return -dx;
    case OpKind::convert:
      return convert(dx, y.element());
    case OpKind::real:
      return real(dx);
    case OpKind::imag:
      return x.is_complex() ? of(OpKind::imag, dx) : Term();
    case OpKind::chlo_conj:
      return conjugate(dx);
    case OpKind::reduce_precision:
      return again(step.op, {dx})[0];
    case OpKind::abs:
      if (x.is_complex()) return real(dx * (conjugate(x) / convert(unless_zero(y, 1), x.element())));
      return select(compare(x, "GE", 0), dx, -dx);
    case OpKind::log:
      return dx / x;
    case OpKind::log_plus_one:
      return dx / (x + 1);
    case OpKind::chlo_atan:
      return dx / (square(x) + 1);
    // Written in factors, which keep their precision as the result nears 1.
    case OpKind::tanh:
      return dx * ((y + 1) * (1 - y));
    case OpKind::chlo_atanh:
      return dx / ((x + 1) * (1 - x));
    default:
      if (const Term factor = slope(step.op.kind(), x, y)) return dx * factor;
      return std::nullopt;
  }
}

std::optional<Term> binary_tangent(const Step& step) {
  const Term a = step.x[0];
  const Term b = step.x[1];
  const Term da = step.dx[0];
  const Term db = step.dx[1];
  // The operands of + are evaluated in no fixed order, and the output must not depend on the compiler.
  const auto total = [](const Terms& parts) { return parts[0] + parts[1]; };
  switch (step.op.kind()) {
    case OpKind::add:
      return da + db;
    case OpKind::subtract:
      return da - db;
    case OpKind::multiply:
      return a.get() == b.get() && da.get() == db.get() ? da * (a * 2) : total({da * b, a * db});
    case OpKind::divide:
      return (da - db * step.y[0]) / b;
    case OpKind::remainder: {
      const Term ratio = a / b;
      return da - db * (of(OpKind::sign, ratio) * of(OpKind::floor, of(OpKind::abs, ratio)));
    }
    case OpKind::power:
      return power(step);
    case OpKind::atan2: {
      const Term norm = total({square(a), square(b)});
      return total({da * (b / norm), db * (-a / norm)});
    }
    case OpKind::maximum:
    case OpKind::minimum:
      return extremum(step);
    case OpKind::complex:
      return emit(OpKind::complex, {or_zeros(da, a.type()), or_zeros(db, b.type())});
    case OpKind::chlo_next_after:
      return da;
    case OpKind::chlo_polygamma:
      if (da) return std::nullopt;
      return db * emit(OpKind::chlo_polygamma, {a + 1, b});
    case OpKind::chlo_zeta:
      if (da) return std::nullopt;
      return db * -(a * emit(OpKind::chlo_zeta, {a + 1, b}));
    default:
      return std::nullopt;
  }
}

}  // namespace

std::optional<Terms> elementwise_tangents(const Step& step) {
  std::optional<Term> tangent;
  if (step.op.is(OpKind::select)) {
    tangent = select(step.x[0], step.dx[1], step.dx[2]);
  } else if (step.op.is(OpKind::clamp)) {
    tangent = clamp(step);
  } else if (step.x.size() == 1) {
    tangent = unary_tangent(step);
  } else if (step.x.size() == 2) {
    tangent = binary_tangent(step);
  }
  return tangent ? std::optional(Terms{*tangent}) : std::nullopt;
}

}  // namespace hilo::transforms
