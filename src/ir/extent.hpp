// Keeping types and attributes within the limits on nesting and size.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string_view>

#include "core/fail.hpp"
#include "ir/limits.hpp"

namespace hilo::ir {

/// How deep a tree with shared parts is, and how large when written out.
struct Extent {
  std::size_t depth = 1;
  std::size_t parts = 1;

  void include(const Extent& child, std::string_view what) {
    depth = std::max(depth, child.depth + 1);
    parts += child.parts;
    if (depth > limits::nesting) {
      fail(ErrorCode::invalid_argument, "{} nests deeper than the limit of {}", what, limits::nesting);
    }
    if (parts > limits::parts) {
      fail(ErrorCode::invalid_argument, "{} has more parts than the limit of {}", what, limits::parts);
    }
  }
};

}  // namespace hilo::ir
