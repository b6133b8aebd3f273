// Eigenvalues of symmetric and Hermitian matrices, and their tridiagonal form.

#include "kernels/lapack/fortran.hpp"
#include "kernels/lapack/kernels.hpp"

namespace hilo::kernels::lapack {
namespace {

template <class T>
void syevd_of(Call& call) {
  const Int n = call.expect_square(3);
  const char mode = call.letter("mode", "VN");
  const char uplo = call.letter("uplo", "LU");
  const auto values = call.output<Real<T>>(1, "eigenvalues", {n});
  const auto info = call.output<std::int32_t>(2, "info", {});
  const auto a = call.in_place<T>(0, 0, "a", {n, n});
  call.share_out_to_openblas(32 * cubic_cost(n, n, n), [&](Share share) {
    Workspace<T> work;
    Workspace<Real<T>> real_work;
    Workspace<Int> integer_work;
    for (const std::size_t i : share) {
      const auto decompose = [&](auto&... workspaces) {
        return lapack<T>(Routine::syevd, mode, uplo, n, a[i], leading(n), values[i], workspaces...);
      };
      if constexpr (is_complex<T>) {
        *info[i] = decompose(work, real_work, integer_work);
      } else {
        *info[i] = decompose(work, integer_work);
      }
    }
  });
}

template <class T>
void sytrd_of(Call& call) {
  const Int n = call.expect_square(5);
  const Int reflectors = std::max<Int>(n - 1, 0);
  const char uplo = call.letter("uplo", "LU");
  const auto diagonal = call.output<Real<T>>(1, "diagonal", {n});
  const auto off_diagonal = call.output<Real<T>>(2, "off-diagonal", {reflectors});
  const auto tau = call.output<T>(3, "tau", {reflectors});
  const auto info = call.output<std::int32_t>(4, "info", {});
  const auto a = call.in_place<T>(0, 0, "a", {n, n});
  call.share_out_to_openblas(8 * cubic_cost(n, n, n), [&](Share share) {
    Workspace<T> work;
    for (const std::size_t i : share) {
      *info[i] =
          lapack<T>(Routine::sytrd, uplo, n, a[i], leading(n), diagonal[i], off_diagonal[i], tau[i], work);
    }
  });
}

}  // namespace

void syevd(Call& call) {
  with_type(call.dtype(), [&]<class T>(T) { syevd_of<T>(call); });
}

void sytrd(Call& call) {
  with_type(call.dtype(), [&]<class T>(T) { sytrd_of<T>(call); });
}

}  // namespace hilo::kernels::lapack
