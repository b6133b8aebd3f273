// The factorisations that solve linear systems, and the solvers.

#include "kernels/lapack/fortran.hpp"
#include "kernels/lapack/kernels.hpp"
#include "kernels/lapack/tiny.hpp"

namespace hilo::kernels::lapack {
namespace {

constexpr bool is_tiny(Int order) { return order >= 1 && order <= tiny_order; }

// Offers each index to `try_tiny`, and leaves to OpenBLAS those that it declines.
template <class TryTiny>
void share_out_tiny(const Call& call, double cost, const TryTiny& try_tiny,
                    const std::function<void(Share)>& with_lapack) {
  call.share_out(cost, [&](Share share) {
    for (const std::size_t i : share) {
      if (!try_tiny(i)) call.enter_openblas([&] { with_lapack(Share(i, i + 1)); });
    }
  });
}

Steps steps_of(Int rows, bool is_transposed) { return is_transposed ? Steps{rows, 1} : Steps{1, rows}; }

template <class T>
void getrf_of(Call& call) {
  const Shape shape = call.expect(1, 3);
  const Int m = shape.rows;
  const Int n = shape.columns;
  const Int k = std::min(m, n);
  const auto pivots = call.output<std::int32_t>(1, "pivots", {k});
  const auto info = call.output<std::int32_t>(2, "info", {});
  const auto a = call.in_place<T>(0, 0, "a", {m, n});
  const auto with_lapack = [&](Share share) {
    const Scratch<Int> wide_pivots(k);
    for (const std::size_t i : share) {
      *info[i] = lapack<T>(Routine::getrf, m, n, a[i], leading(m), wide_pivots.data());
      std::copy_n(wide_pivots.data(), k, pivots[i]);
    }
  };
  if constexpr (!is_complex<T>) {
    const auto try_tiny = [&](std::size_t i) {
      *info[i] = 0;
      return try_tiny_lu(n, a[i], pivots[i]);
    };
    if (m == n && is_tiny(n)) return share_out_tiny(call, cubic_cost(m, n, k), try_tiny, with_lapack);
  }
  call.share_out_to_openblas(cubic_cost(m, n, k), with_lapack);
}

template <class T>
void potrf_of(Call& call) {
  const Int n = call.expect_square(2);
  const char uplo = call.letter("uplo", "LU");
  const auto info = call.output<std::int32_t>(1, "info", {});
  const auto a = call.in_place<T>(0, 0, "a", {n, n});
  const auto with_lapack = [&](Share share) {
    for (const std::size_t i : share) *info[i] = lapack<T>(Routine::potrf, uplo, n, a[i], leading(n));
  };
  if constexpr (!is_complex<T>) {
    const auto try_tiny = [&](std::size_t i) {
      *info[i] = 0;
      return try_tiny_cholesky(n, a[i], steps_of(n, uplo == 'U'));
    };
    if (is_tiny(n)) return share_out_tiny(call, cubic_cost(n, n, n), try_tiny, with_lapack);
  }
  call.share_out_to_openblas(cubic_cost(n, n, n), with_lapack);
}

template <class T>
void trsm_of(Call& call) {
  const bool has_alpha = call.operand_count() == 3;
  const Shape shape = call.expect(has_alpha ? 3 : 2, 1, 1);
  const Int m = shape.rows;
  const Int n = shape.columns;
  const char side = call.letter("side", "LR");
  const char uplo = call.letter("uplo", "LU");
  const char transpose = call.letter("trans_x", "NTC");
  const char diagonal = call.letter("diag", "NU");
  const Int order = side == 'L' ? m : n;
  const T alpha = has_alpha ? call.scalar<T>(2, "alpha") : T(1);
  const auto a = call.input<T>(0, "a", {order, order});
  const auto b = call.in_place<T>(1, 0, "b", {m, n});
  const auto with_blas = [&](Share share) {
    for (const std::size_t i : share) {
      blas<T>(Routine::trsm, side, uplo, transpose, diagonal, m, n, alpha, a[i], order, b[i], m);
    }
  };
  if constexpr (!is_complex<T>) {
    // Transposing the whole equation moves `a` from the right to the left.
    const bool is_transposed = (transpose != 'N') != (side == 'R');
    const Triangle triangle{steps_of(order, is_transposed), (uplo == 'L') != is_transposed, diagonal == 'U'};
    const auto try_tiny = [&](std::size_t i) {
      return try_tiny_triangular_solve(order, a[i], triangle, m + n - order, b[i], steps_of(m, side == 'R'));
    };
    if (is_tiny(m) && is_tiny(n) && alpha == 1) {
      return share_out_tiny(call, cubic_cost(m, n, order), try_tiny, with_blas);
    }
  }
  call.share_out_to_openblas(cubic_cost(m, n, order), with_blas);
}

template <class T>
void gtsv_of(Call& call) {
  const Shape shape = call.expect(4, 5, 3);
  const Int n = shape.rows;
  const Int columns = shape.columns;
  const auto info = call.output<std::int32_t>(4, "info", {});
  const auto below = call.in_place<T>(0, 0, "dl", {n});
  const auto diagonal = call.in_place<T>(1, 1, "d", {n});
  const auto above = call.in_place<T>(2, 2, "du", {n});
  const auto b = call.in_place<T>(3, 3, "b", {n, columns});
  call.share_out_to_openblas(cubic_cost(n, columns + 1, 32), [&](Share share) {
    for (const std::size_t i : share) {
      // LAPACK writes a first column of b even when there is none.
      *info[i] = n == 0 || columns == 0
                     ? 0
                     : lapack<T>(Routine::gtsv, n, columns, below[i] + 1, diagonal[i], above[i], b[i], n);
    }
  });
}

}  // namespace

void getrf(Call& call) {
  with_type(call.dtype(), [&]<class T>(T) { getrf_of<T>(call); });
}

void potrf(Call& call) {
  with_type(call.dtype(), [&]<class T>(T) { potrf_of<T>(call); });
}

void trsm(Call& call) {
  with_type(call.dtype(), [&]<class T>(T) { trsm_of<T>(call); });
}

void gtsv(Call& call) {
  with_type(call.dtype(), [&]<class T>(T) { gtsv_of<T>(call); });
}

}  // namespace hilo::kernels::lapack
