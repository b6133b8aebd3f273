// The elementwise work after a product, a convolution or a norm that its kernel can do as well.
#pragma once

#include <optional>
#include <vector>

#include "passes/fusion/activation.hpp"
#include "passes/fusion/rewriter.hpp"

namespace hilo::passes::fusion {

/// A number for each column.
struct ColumnOperand {
  /// Covering, with one axis.
  ArrayAccess access;
  /// Subtracted, or divided by.
  bool is_inverse = false;
};

using ColumnOperands = std::vector<ColumnOperand>;

/// Empty unless all rows of the access read the same.
std::optional<ArrayAccess> by_column(const ArrayAccess& access);

/// With p = (x + bias) * scale + shift: activation(p) + residual, or activation(p + residual). Each list is
/// summed or multiplied out. Accesses are of rows by columns.
struct Epilogue {
  /// What the last op gives.
  ArrayAccess result;
  ColumnOperands bias = {};
  ColumnOperands scale = {};
  ColumnOperands shift = {};
  std::optional<Activated> activation = {};
  std::optional<ArrayAccess> residual = {};
  bool is_residual_first = false;
};

/// As much as follows a product or a convolution.
Epilogue epilogue_of(Rewriter& rewriter, const ArrayAccess& product);
/// Adds to `start` only the scale and the shift that follow it.
Epilogue with_affine(Rewriter& rewriter, Epilogue start);

bool are_fixed(Rewriter& rewriter, const ColumnOperands& operands);
/// These add the ops that make one vector of a list. They give null for an empty one.
Term sum_of(Rewriter& rewriter, const ColumnOperands& operands);
Term product_of(Rewriter& rewriter, const ColumnOperands& operands);

/// Adds the epilogue to a call of `linear` or `convolution`, and puts the call in place of its result.
void finish_call(Rewriter& rewriter, Call call, const Epilogue& epilogue, const Dims& dims);

}  // namespace hilo::passes::fusion
