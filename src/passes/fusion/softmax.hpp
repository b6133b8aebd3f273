// Recognising a softmax.
#pragma once

#include <optional>

#include "passes/fusion/access.hpp"

namespace hilo::passes::fusion {

struct Softmax {
  ArrayAccess scores;
  /// A row of minus infinities gives zeros instead of NaN, as in PyTorch's attention.
  bool zeroes_empty_rows = false;
};

/// If `weights`, of rows by columns, reads a softmax along its columns.
std::optional<Softmax> softmax_at(const ArrayAccess& weights);

}  // namespace hilo::passes::fusion
