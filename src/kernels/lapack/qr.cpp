// QR factorisations, and the use of the reflectors that they leave.

#include "core/fail.hpp"
#include "kernels/lapack/fortran.hpp"
#include "kernels/lapack/kernels.hpp"

namespace hilo::kernels::lapack {
namespace {

// Of a call whose second operand is tau.
Int count_reflectors(const Call& call, Shape shape) {
  const Int count = call.last_size(1);
  if (count > std::min(shape.rows, shape.columns)) {
    fail(ErrorCode::invalid_argument, "tau is for {} reflectors, which do not fit a {} by {} matrix", count,
         shape.rows, shape.columns);
  }
  return count;
}

template <class T>
void geqrf_of(Call& call) {
  const Shape shape = call.expect(1, 2);
  const Int m = shape.rows;
  const Int n = shape.columns;
  const auto tau = call.output<T>(1, "tau", {std::min(m, n)});
  const auto a = call.in_place<T>(0, 0, "a", {m, n});
  call.share_out_to_openblas(4 * cubic_cost(m, n, std::min(m, n)), [&](Share share) {
    Workspace<T> work;
    for (const std::size_t i : share) require_success(lapack<T>(Routine::geqrf, m, n, a[i], m, tau[i], work));
  });
}

template <class T>
void geqp3_of(Call& call) {
  const Shape shape = call.expect(2, 3);
  const Int m = shape.rows;
  const Int n = shape.columns;
  const auto tau = call.output<T>(2, "tau", {std::min(m, n)});
  const auto pivots = call.in_place<std::int32_t>(1, 1, "pivots", {n});
  const auto a = call.in_place<T>(0, 0, "a", {m, n});
  call.share_out_to_openblas(8 * cubic_cost(m, n, std::min(m, n)), [&](Share share) {
    Workspace<T> work;
    const Scratch<Int> wide_pivots(n);
    const Scratch<Real<T>> real_work(is_complex<T> ? 2 * n : 0);
    for (const std::size_t i : share) {
      std::copy_n(pivots[i], n, wide_pivots.data());
      const auto factor = [&](auto... rest) {
        return lapack<T>(Routine::geqp3, m, n, a[i], leading(m), wide_pivots.data(), tau[i], work, rest...);
      };
      require_success(is_complex<T> ? factor(real_work.data()) : factor());
      std::copy_n(wide_pivots.data(), n, pivots[i]);
    }
  });
}

template <class T>
void orgqr_of(Call& call) {
  const Shape shape = call.expect(2, 1);
  const Int m = shape.rows;
  const Int n = shape.columns;
  if (n > m) fail(ErrorCode::invalid_argument, "{} columns of {} rows cannot be orthogonal", n, m);
  const Int k = count_reflectors(call, shape);
  const auto tau = call.input<T>(1, "tau", {k});
  const auto a = call.in_place<T>(0, 0, "a", {m, n});
  call.share_out_to_openblas(4 * cubic_cost(m, n, k + 1), [&](Share share) {
    Workspace<T> work;
    for (const std::size_t i : share) {
      require_success(lapack<T>(Routine::orgqr, m, n, k, a[i], m, tau[i], work));
    }
  });
}

template <class T>
void ormqr_of(Call& call) {
  const Shape shape = call.expect(3, 1, 2);
  const Int m = shape.rows;
  const Int n = shape.columns;
  const char side = call.integer("left") != 0 ? 'L' : 'R';
  const char transpose = call.integer("transpose") == 0 ? 'N' : is_complex<T> ? 'C' : 'T';
  const Shape of_a{side == 'L' ? m : n, call.last_size(0)};
  const auto a = call.input<T>(0, "a", {of_a.rows, of_a.columns});
  const Int k = count_reflectors(call, of_a);
  const auto tau = call.input<T>(1, "tau", {k});
  const auto c = call.in_place<T>(2, 0, "c", {m, n});
  call.share_out_to_openblas(4 * cubic_cost(m, n, k + 1), [&](Share share) {
    Workspace<T> work;
    // LAPACK may change the reflectors and put them back, while another op reads them.
    const Scratch<T> reflectors(of_a.rows * k);
    for (const std::size_t i : share) {
      std::copy_n(a[i], of_a.rows * k, reflectors.data());
      require_success(lapack<T>(Routine::ormqr, side, transpose, m, n, k, reflectors.data(), of_a.rows,
                                tau[i], c[i], m, work));
    }
  });
}

}  // namespace

void geqrf(Call& call) {
  with_type(call.dtype(), [&]<class T>(T) { geqrf_of<T>(call); });
}

void geqp3(Call& call) {
  with_type(call.dtype(), [&]<class T>(T) { geqp3_of<T>(call); });
}

void orgqr(Call& call) {
  with_type(call.dtype(), [&]<class T>(T) { orgqr_of<T>(call); });
}

void ormqr(Call& call) {
  with_type(call.dtype(), [&]<class T>(T) { ormqr_of<T>(call); });
}

}  // namespace hilo::kernels::lapack
