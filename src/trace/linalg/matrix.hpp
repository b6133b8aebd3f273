// Terms as matrices: the last two axes, after any number of batch axes.
#pragma once

#include "trace/transforms/term.hpp"

namespace hilo::transforms {

Dims batch_dims(Term matrix);
/// The shape of `matrix` with other last axes.
Dims with_batch_of(Term matrix, const Dims& last);

/// At the highest precision that the device has.
Term matmul(Term a, Term b);
Term transposed(Term a);
Term adjoint(Term a);

/// Whether each element's column, less its row, compares so with `offset`.
Term diagonal_mask(const Dims& dims, std::string_view direction, Index offset = 0);
Term identity(const ir::Type& type);
Term lower_triangle(Term a, Index offset = 0);
Term upper_triangle(Term a, Index offset = 0);
Term diagonal(Term a);
/// A vector repeated as each row, or each column, of a matrix like `like`, and in its element type.
Term as_rows(Term vector, Term like);
Term as_columns(Term vector, Term like);
Term top_left(Term a, Index rows, Index columns);
/// Row i of the result is row `order[i]` of `a`.
Term take_rows(Term a, Term order);
/// The vector in ascending order, and the places that its elements came from.
Terms sorted_with_places(Term vector);

struct Triangle {
  bool is_lower = true;
  bool has_unit_diagonal = false;
  bool is_on_left = true;
  std::string_view transpose = "NO_TRANSPOSE";

  /// Of a triangular_solve, which must outlive it.
  static Triangle of(const ir::Op& op);
};
Term solve_triangular(Term a, Term b, const Triangle& triangle);

/// The gap between 1 and the next number, for a real or complex type of single or double precision.
double epsilon_of(const ir::ElementType& element);

}  // namespace hilo::transforms
