// The pieces of arithmetic that several patterns look for.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <vector>

#include "passes/fusion/access.hpp"

namespace hilo::passes::fusion {

/// The operands, if an elementwise op of this kind gives what `access` reads; else none.
std::vector<ArrayAccess> operands_of(const ArrayAccess& access, OpKind kind);

/// Moves `access` back past multiplications and divisions by finite constants, and gives their product.
double take_scale(ArrayAccess& access);

struct Factor {
  ArrayAccess access;
  bool is_divisor = false;
};

/// What a few multiplications and divisions make `access` of. Those that `is_whole` picks are not taken
/// apart.
std::vector<Factor> factors_of(const ArrayAccess& access,
                               const std::function<bool(const ArrayAccess&)>& is_whole = {});

/// For an access of rows by columns that reads, all along each row, one result of a reduction: what that
/// reduces, with the reduced dimensions as the columns.
std::optional<ArrayAccess> reduced(const ArrayAccess& access, OpKind combiner, double initial);

/// The roles of the dimensions of one operand of a product.
struct DotSide {
  ir::Value* array;
  Dims batch;
  Dims contracting;
  Dims free;
  /// Where the result has those of `batch` and of `free`.
  Dims batch_in_result;
  Dims free_in_result;
};

/// Empty unless `op` is a product in plain f32 arithmetic, of arrays that are not empty.
std::optional<std::array<DotSide, 2>> sides_of(const ir::Op& op);

/// Whether nothing but `last` needs the steps between it and `inputs`. Otherwise XLA would do them again.
bool is_self_contained(const ir::Op& last, const std::vector<ArrayAccess>& inputs);

}  // namespace hilo::passes::fusion
