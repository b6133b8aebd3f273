// Sums of products, and their inverse for a triangular matrix.
#pragma once

#include <hilo/value.hpp>
#include <optional>
#include <string_view>

namespace hilo {

/// How an accelerator may multiply f32: in full, in three passes of bf16 or in tf32, or as fast as it can.
enum class ProductPrecision { highest, high, fastest };

struct ProductOptions {
  ProductPrecision precision = ProductPrecision::highest;
  /// The type in which products are summed and returned, such as f32 for bf16; by default the operands'.
  std::optional<DType> result_type = {};
};

/// The axes of each operand that are summed over, and those that are matched up.
struct DotAxes {
  Dims contract_a = {};
  Dims contract_b = {};
  Dims batch_a = {};
  Dims batch_b = {};
};

/// NumPy's: matrices in the last two axes, with the others broadcast; a vector is a row or a column.
HILO_API Value matmul(const Operand& a, const Operand& b, const ProductOptions& options = {});
/// NumPy's: the last axis of `a` against the last but one of `b`, or its only one.
HILO_API Value dot(const Operand& a, const Operand& b, const ProductOptions& options = {});
/// The result has the batch axes, then the other axes of `a`, then those of `b`.
HILO_API Value dot_general(const Operand& a, const Operand& b, const DotAxes& axes,
                           const ProductOptions& options = {});
/// Of the flattened operands.
HILO_API Value outer(const Operand& a, const Operand& b);
/// NumPy's subscripts, such as "bij,bjk->bik", with `...` and repeated letters. Of several operands, the pair
/// with the smallest result goes first.
HILO_API Value einsum(std::string_view subscripts, const Operands& operands,
                      const ProductOptions& options = {});

enum class Transposition { none, transpose, adjoint };

struct TriangularOptions {
  /// Which triangle of `a` is read, and whether its diagonal is taken as ones.
  bool lower = true;
  bool unit_diagonal = false;
  /// Solves a x = b, or else x a = b.
  bool left_side = true;
  /// Applied to `a` after its triangle is taken.
  Transposition transposition = Transposition::none;
};

/// Matrices are in the last two axes, and the others are broadcast. `b` is a vector only if it has one axis.
HILO_API Value triangular_solve(const Operand& a, const Operand& b, const TriangularOptions& options = {});

}  // namespace hilo
