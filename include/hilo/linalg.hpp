// Dense linear algebra, as in numpy.linalg. A matrix is the last two axes, and any others are a batch.
// Integers become floats, and narrow floats are computed in f32. Nothing throws at run time: a matrix that
// does not suit a routine gives NaN or infinities.
#pragma once

#include <hilo/value.hpp>
#include <tuple>

namespace hilo::linalg {

/// Of an m by n matrix, where k is the smaller: unitary factors with k columns or rows, or square ones.
enum class Factors { reduced, full };

/// The lower triangular l with a = l l^H. It takes the Hermitian part of `a`, which must be positive
/// definite.
HILO_API Value cholesky(const Operand& a);
/// (order, l, u): row i of l u is row order[i] of `a`. l is m by k with a unit diagonal, and u is k by n.
HILO_API std::tuple<Value, Value, Value> lu(const Operand& a);
/// (q, r).
HILO_API std::tuple<Value, Value> qr(const Operand& a, Factors factors = Factors::reduced);

/// The x with a x = b. `b` is a vector only if it has one axis. Batch axes are broadcast.
HILO_API Value solve(const Operand& a, const Operand& b);
HILO_API Value inv(const Operand& a);
HILO_API Value det(const Operand& a);
/// (sign, logarithm of the magnitude) of the determinant, which do not overflow.
HILO_API std::tuple<Value, Value> slogdet(const Operand& a);

/// (eigenvalues in ascending order, eigenvectors as columns) of the Hermitian part of `a`.
HILO_API std::tuple<Value, Value> eigh(const Operand& a);
HILO_API Value eigvalsh(const Operand& a);
/// (u, s, v^H), with the singular values in descending order.
HILO_API std::tuple<Value, Value, Value> svd(const Operand& a, Factors factors = Factors::reduced);
HILO_API Value svdvals(const Operand& a);

}  // namespace hilo::linalg
