// Eigenvalues of general matrices, and their Schur and Hessenberg forms.

#include "core/fail.hpp"
#include "kernels/lapack/fortran.hpp"
#include "kernels/lapack/kernels.hpp"

namespace hilo::kernels::lapack {
namespace {

// Complex eigenvalues are one result. Those of a real matrix are two: the real and the imaginary parts.
template <class T>
struct Eigenvalues {
  static constexpr std::size_t results = is_complex<T> ? 1 : 2;

  Eigenvalues(const Call& call, std::size_t first_result, Int n)
      : first(call.output<T>(first_result, "eigenvalues", {n})),
        last(call.output<T>(first_result + results - 1, "imaginary parts", {n})) {}

  Batch<T> first;
  Batch<T> last;
};

// Where two eigenvalues are conjugate, LAPACK gives the real and imaginary parts of one vector as two
// columns.
template <class T>
void unpack_vectors(Int n, const T* imaginary_parts, const T* packed, std::complex<T>* vectors) {
  for (Int j = 0; j < n; ++j) {
    if (j + 1 == n || !(imaginary_parts[j] > 0)) {
      std::copy_n(packed + j * n, n, vectors + j * n);
      continue;
    }
    for (Int at = j * n; at < (j + 1) * n; ++at) {
      vectors[at] = {packed[at], packed[at + n]};
      vectors[at + n] = std::conj(vectors[at]);
    }
    ++j;
  }
}

template <class T>
void geev_of(Call& call) {
  using Complex = std::complex<Real<T>>;
  constexpr std::size_t after_values = Eigenvalues<T>::results;
  const Int n = call.expect_square(after_values + 3);
  const char left_mode = call.letter("compute_left", "VN");
  const char right_mode = call.letter("compute_right", "VN");
  const auto a = call.input<T>(0, "a", {n, n});
  const Eigenvalues<T> values(call, 0, n);
  const auto left = call.output<Complex>(after_values, "left vectors", {n, n});
  const auto right = call.output<Complex>(after_values + 1, "right vectors", {n, n});
  const auto info = call.output<std::int32_t>(after_values + 2, "info", {});
  const Int stride = leading(n);
  call.share_out_to_openblas(64 * cubic_cost(n, n, n), [&](Share share) {
    Workspace<T> work;
    const Scratch<T> copy(n * n);
    const Scratch<Real<T>> real_work(is_complex<T> ? 2 * n : 0);
    const Scratch<T> packed_left(!is_complex<T> && left_mode == 'V' ? n * n : 0);
    const Scratch<T> packed_right(!is_complex<T> && right_mode == 'V' ? n * n : 0);
    for (const std::size_t i : share) {
      std::copy_n(a[i], n * n, copy.data());
      if (!all_finite(a[i], n * n)) {
        *info[i] = not_finite_status;
      } else if constexpr (is_complex<T>) {
        *info[i] = lapack<T>(Routine::geev, left_mode, right_mode, n, copy.data(), stride, values.first[i],
                             left[i], stride, right[i], stride, work, real_work.data());
      } else {
        *info[i] = lapack<T>(Routine::geev, left_mode, right_mode, n, copy.data(), stride, values.first[i],
                             values.last[i], packed_left.data(), stride, packed_right.data(), stride, work);
        if (*info[i] == 0 && left_mode == 'V') unpack_vectors(n, values.last[i], packed_left.data(), left[i]);
        if (*info[i] == 0 && right_mode == 'V')
          unpack_vectors(n, values.last[i], packed_right.data(), right[i]);
      }
      if (*info[i] == 0) continue;
      for (T* part : {values.first[i], values.last[i]}) fill_with_nan(part, n);
      for (Complex* vectors : {left[i], right[i]}) fill_with_nan(vectors, n * n);
    }
  });
}

template <class T>
void gees_of(Call& call) {
  constexpr std::size_t after_values = 2 + Eigenvalues<T>::results;
  const Int n = call.expect_square(after_values + 2);
  const char mode = call.letter("mode", "VN");
  const char sort = call.letter("sort", "N");  // Sorting needs a function, which a program cannot pass.
  const auto vectors = call.output<T>(1, "Schur vectors", {n, n});
  const Eigenvalues<T> values(call, 2, n);
  const auto selected = call.output<std::int32_t>(after_values, "selected", {});
  const auto info = call.output<std::int32_t>(after_values + 1, "info", {});
  const auto a = call.in_place<T>(0, 0, "a", {n, n});
  const Int stride = leading(n);
  call.share_out_to_openblas(64 * cubic_cost(n, n, n), [&](Share share) {
    Workspace<T> work;
    const Scratch<Real<T>> real_work(is_complex<T> ? n : 0);
    Int sorted_count = 0;
    for (const std::size_t i : share) {
      *selected[i] = 0;
      // LAPACK would go through all the iterations that it allows itself, which only a small matrix can
      // afford.
      if (n > small_order && !all_finite(a[i], n * n)) {
        *info[i] = not_finite_status;
        for (T* part : {values.first[i], values.last[i]}) fill_with_nan(part, n);
        for (T* matrix : {a[i], vectors[i]}) fill_with_nan(matrix, n * n);
      } else if constexpr (is_complex<T>) {
        *info[i] = lapack<T>(Routine::gees, mode, sort, nullptr, n, a[i], stride, &sorted_count,
                             values.first[i], vectors[i], stride, work, real_work.data(), nullptr);
      } else {
        *info[i] = lapack<T>(Routine::gees, mode, sort, nullptr, n, a[i], stride, &sorted_count,
                             values.first[i], values.last[i], vectors[i], stride, work, nullptr);
      }
    }
  });
}

template <class T>
void gehrd_of(Call& call) {
  const Int n = call.expect_square(3);
  const Int low = call.integer("low");
  const Int high = call.integer("high");
  if (low < 1 || low > leading(n) || high < std::min(low, n) || high > n) {
    fail(ErrorCode::invalid_argument, "low and high are {} and {}, but must be in order and from 1 to {}",
         low, high, n);
  }
  const auto tau = call.output<T>(1, "tau", {std::max<Int>(n - 1, 0)});
  const auto info = call.output<std::int32_t>(2, "info", {});
  const auto a = call.in_place<T>(0, 0, "a", {n, n});
  call.share_out_to_openblas(8 * cubic_cost(n, n, n), [&](Share share) {
    Workspace<T> work;
    for (const std::size_t i : share) {
      *info[i] = lapack<T>(Routine::gehrd, n, low, high, a[i], leading(n), tau[i], work);
    }
  });
}

}  // namespace

void geev(Call& call) {
  with_type(call.dtype(), [&]<class T>(T) { geev_of<T>(call); });
}

void gees(Call& call) {
  with_type(call.dtype(), [&]<class T>(T) { gees_of<T>(call); });
}

void gehrd(Call& call) {
  with_type(call.dtype(), [&]<class T>(T) { gehrd_of<T>(call); });
}

}  // namespace hilo::kernels::lapack
