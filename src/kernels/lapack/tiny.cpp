#include "kernels/lapack/tiny.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

namespace hilo::kernels::lapack {
namespace {

// A pivot this much smaller than its matrix, or this near to a rival, may owe its place to rounding.
template <class T>
constexpr T margin = std::is_same_v<T, float> ? T(0x1p-12) : T(0x1p-26);

// Calls `work` with the order as a constant, so that its loops unroll.
template <int Order = 1, class Work>
bool with_order(Int order, const Work& work) {
  if constexpr (Order < tiny_order) {
    if (order != Order) return with_order<Order + 1>(order, work);
  }
  return work(std::integral_constant<int, Order>{});
}

template <class T, int N>
bool lu(T* matrix, std::int32_t* pivots) {
  std::array<std::array<T, N>, N> rows;
  T total = 0;  // Not finite if any element is not.
#pragma GCC unroll 8
  for (int i = 0; i < N; ++i) {
    T of_row = 0;
#pragma GCC unroll 8
    for (int j = 0; j < N; ++j) of_row += std::abs(rows[i][j] = matrix[i + j * N]);
    total += of_row;
  }
  // Far from both ends of the range, nothing below overflows or loses digits to underflow.
  if (!(total > T(0x1p-60) && total < T(0x1p60))) return false;
  const T least_pivot = total * (margin<T> / (N * N));

#pragma GCC unroll 8
  for (int k = 0; k < N; ++k) {
    int chosen = k;
    T largest = std::abs(rows[k][k]);
    T rival = 0;
#pragma GCC unroll 8
    for (int i = k + 1; i < N; ++i) {
      const T size = std::abs(rows[i][k]);
      chosen += (i - chosen) * static_cast<int>(size > largest);
      rival = std::max(rival, std::min(size, largest));
      largest = std::max(largest, size);
    }
    if (largest <= least_pivot || (k > 0 && rival > largest * (1 - margin<T>))) return false;
    pivots[k] = chosen + 1;
    std::swap(rows[k], rows[chosen]);
    const T inverse = 1 / rows[k][k];
#pragma GCC unroll 8
    for (int i = k + 1; i < N; ++i) {
      const T multiple = rows[i][k] *= inverse;
#pragma GCC unroll 8
      for (int j = k + 1; j < N; ++j) rows[i][j] -= multiple * rows[k][j];
    }
  }
#pragma GCC unroll 8
  for (int i = 0; i < N; ++i) {
#pragma GCC unroll 8
    for (int j = 0; j < N; ++j) matrix[i + j * N] = rows[i][j];
  }
  return true;
}

template <class T, int N>
bool cholesky(T* matrix, Steps steps) {
  const auto at = [&](int i, int j) -> T& { return matrix[i * steps.row + j * steps.column]; };
  std::array<std::array<T, N>, N> factor;
#pragma GCC unroll 8
  for (int j = 0; j < N; ++j) {
    T inverse = 0;
#pragma GCC unroll 8
    for (int i = j; i < N; ++i) {
      T rest = at(i, j);
#pragma GCC unroll 8
      for (int k = 0; k < j; ++k) rest -= factor[i][k] * factor[j][k];
      if (i > j) {
        factor[i][j] = rest * inverse;
        continue;
      }
      // Every element of a row reaches its diagonal, so this also meets each NaN and infinity.
      if (!(rest > std::abs(at(j, j)) * margin<T>)) return false;
      factor[j][j] = std::sqrt(rest);
      inverse = 1 / factor[j][j];
    }
  }
  for (int j = 0; j < N; ++j) {
    for (int i = j; i < N; ++i) at(i, j) = factor[i][j];
  }
  return true;
}

// Forward substitution, with the lower triangle of `a`.
template <class T, int N>
bool substitute(const T* a, Steps a_steps, bool has_unit_diagonal, Int columns, T* b, Steps b_steps) {
  std::array<T, N> inverses;
#pragma GCC unroll 8
  for (int i = 0; i < N; ++i) inverses[i] = has_unit_diagonal ? 1 : 1 / a[i * (a_steps.row + a_steps.column)];
  std::array<std::array<T, N>, tiny_order> solution;
  for (Int j = 0; j < columns; ++j) {
    std::array<T, N>& x = solution[j];
#pragma GCC unroll 8
    for (int i = 0; i < N; ++i) {
      T rest = b[i * b_steps.row + j * b_steps.column];
#pragma GCC unroll 8
      for (int k = 0; k < i; ++k) rest -= a[i * a_steps.row + k * a_steps.column] * x[k];
      x[i] = rest * inverses[i];
    }
    if (!std::isfinite(x.back())) return false;  // The last depends on all the others.
  }
  for (Int j = 0; j < columns; ++j) {
#pragma GCC unroll 8
    for (int i = 0; i < N; ++i) b[i * b_steps.row + j * b_steps.column] = solution[j][i];
  }
  return true;
}

}  // namespace

template <class T>
bool try_tiny_lu(Int order, T* matrix, std::int32_t* pivots) {
  return with_order(order, [&](auto n) { return lu<T, n>(matrix, pivots); });
}

template <class T>
bool try_tiny_cholesky(Int order, T* matrix, Steps steps) {
  return with_order(order, [&](auto n) { return cholesky<T, n>(matrix, steps); });
}

template <class T>
bool try_tiny_triangular_solve(Int order, const T* a, Triangle triangle, Int columns, T* b, Steps steps) {
  if (!triangle.is_lower) {  // Read from its far corner, an upper triangle is a lower one.
    a += (order - 1) * (triangle.steps.row + triangle.steps.column);
    triangle.steps = {-triangle.steps.row, -triangle.steps.column};
    b += (order - 1) * steps.row;
    steps.row = -steps.row;
  }
  return with_order(order, [&](auto n) {
    return substitute<T, n>(a, triangle.steps, triangle.has_unit_diagonal, columns, b, steps);
  });
}

template bool try_tiny_lu(Int, float*, std::int32_t*);
template bool try_tiny_lu(Int, double*, std::int32_t*);
template bool try_tiny_cholesky(Int, float*, Steps);
template bool try_tiny_cholesky(Int, double*, Steps);
template bool try_tiny_triangular_solve(Int, const float*, Triangle, Int, float*, Steps);
template bool try_tiny_triangular_solve(Int, const double*, Triangle, Int, double*, Steps);

}  // namespace hilo::kernels::lapack
