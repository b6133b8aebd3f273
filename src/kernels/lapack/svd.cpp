// The singular value decomposition, by divide and conquer or by QR iteration.

#include "kernels/lapack/fortran.hpp"
#include "kernels/lapack/kernels.hpp"

namespace hilo::kernels::lapack {
namespace {

template <class T>
void fill_with_identity(T* matrix, Int rows, Int columns) {
  std::fill_n(matrix, rows * columns, T(0));
  for (Int i = 0; i < std::min(rows, columns); ++i) matrix[i * (rows + 1)] = 1;
}

// The complex routines cannot be asked for this length; it is the one that LAPACK documents.
Int real_work_length(Routine routine, char mode, Int smaller, Int larger) {
  if (routine == Routine::gesvd || mode == 'N') return 7 * smaller;
  return smaller * std::max(5 * smaller + 7, 2 * larger + 2 * smaller + 1);
}

template <class T>
void svd_of(Call& call, Routine routine) {
  const Shape shape = call.expect(1, 5);
  const Int m = shape.rows;
  const Int n = shape.columns;
  const Int k = std::min(m, n);
  const char mode = call.letter("mode", "ASN");
  // Vectors that are not wanted are still declared, in either shape.
  const bool is_full = mode == 'A' || (mode == 'N' && call.has_square_result(2) && call.has_square_result(3));
  const Int u_columns = is_full ? m : k;
  const Int vt_rows = is_full ? n : k;
  const auto values = call.output<Real<T>>(1, "singular values", {k});
  const auto u = call.output<T>(2, "u", {m, u_columns});
  const auto vt = call.output<T>(3, "vt", {vt_rows, n});
  const auto info = call.output<std::int32_t>(4, "info", {});
  const auto a = call.in_place<T>(0, 0, "a", {m, n});
  const Int u_size = mode == 'N' ? 0 : m * u_columns;
  const Int vt_size = mode == 'N' ? 0 : vt_rows * n;

  call.share_out_to_openblas(
      64 * cubic_cost(m, n, k) + static_cast<double>(u_size + vt_size), [&](Share share) {
        Workspace<T> work;
        const Scratch<Real<T>> real_work(is_complex<T> ? real_work_length(routine, mode, k, std::max(m, n))
                                                       : 0);
        const Scratch<Int> integer_work(8 * k);
        const auto decompose = [&](std::size_t i, auto... real) {
          if (routine == Routine::gesvd) {
            return lapack<T>(routine, mode, mode, m, n, a[i], m, values[i], u[i], m, vt[i], vt_rows, work,
                             real...);
          }
          return lapack<T>(routine, mode, m, n, a[i], m, values[i], u[i], m, vt[i], vt_rows, work, real...,
                           integer_work.data());
        };
        for (const std::size_t i : share) {
          if (k == 0) {
            *info[i] = 0;
            if (u_size > 0) fill_with_identity(u[i], m, u_columns);
            if (vt_size > 0) fill_with_identity(vt[i], vt_rows, n);
          } else if (!all_finite(a[i], m * n)) {
            *info[i] = not_finite_status;
            fill_with_nan(values[i], k);
            fill_with_nan(u[i], u_size);
            fill_with_nan(vt[i], vt_size);
          } else if constexpr (is_complex<T>) {
            *info[i] = decompose(i, real_work.data());
          } else {
            *info[i] = decompose(i);
          }
        }
      });
}

}  // namespace

void gesdd(Call& call) {
  with_type(call.dtype(), [&]<class T>(T) { svd_of<T>(call, Routine::gesdd); });
}

void gesvd(Call& call) {
  with_type(call.dtype(), [&]<class T>(T) { svd_of<T>(call, Routine::gesvd); });
}

}  // namespace hilo::kernels::lapack
