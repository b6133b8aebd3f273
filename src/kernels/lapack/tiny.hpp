// Tiny real matrices, for which a call of OpenBLAS costs more than the arithmetic and takes a global lock.
//
// Each function declines, leaving the matrices as they were, wherever rounding or a special value would
// decide the outcome. OpenBLAS then does the work, so that such inputs behave as they do in JAX.
#pragma once

#include "kernels/lapack/openblas.hpp"

namespace hilo::kernels::lapack {

inline constexpr Int tiny_order = 8;

/// The steps in memory to the next row and the next column. Exchanging them transposes a matrix.
struct Steps {
  Int row;
  Int column;
};

struct Triangle {
  Steps steps;
  bool is_lower;
  bool has_unit_diagonal;
};

// `T` is float or double, and `order` is from 1 to `tiny_order`.

template <class T>
bool try_tiny_lu(Int order, T* matrix, std::int32_t* pivots);

/// Reads and writes the lower triangle.
template <class T>
bool try_tiny_cholesky(Int order, T* matrix, Steps steps);

/// Replaces `b` with the x of a x = b. It has at most `tiny_order` columns.
template <class T>
bool try_tiny_triangular_solve(Int order, const T* a, Triangle triangle, Int columns, T* b, Steps steps);

}  // namespace hilo::kernels::lapack
