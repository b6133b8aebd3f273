// Matrix products out of tiles: what `linear`, `convolution` and `attention` share.
#pragma once

#include "kernels/fused/work.hpp"

namespace hilo::kernels::fused {

/// What one row of a matrix takes in a panel.
constexpr Index bytes_per_row(Precision format) {
  return format == Precision::f32 ? 64 : format == Precision::bf16 ? 32 : 16;
}

/// Whether products with such weights round the left side to bf16, and are then twice as fast.
inline bool multiplies_pairs(const Routines& routines, Precision format) {
  return format == Precision::bf16 && routines.copy_to_bf16 != nullptr;
}

/// Splits the panels of a product with this many rows into groups that one tile spans.
EvenSplit panel_groups(const Routines& routines, Index rows, Index panels);

/// The product of some rows with one group of panels.
struct Strip {
  /// Floats, or if `is_paired` bf16 with a zero after an odd depth.
  const std::byte* a;
  Index a_row_bytes;
  Index rows;
  Index depth;
  bool is_paired = false;
  Panels b;
  Index panels;
  /// The first panel of the strip that this thread will multiply next, if that is known.
  const std::byte* next = nullptr;
  /// How deep to go at a time.
  Index depth_step = 512;
  Rows<float> sums;
};

/// Where the sums of a strip go, as soon as each tile has them.
struct Destination {
  const Epilogue& epilogue;
  Block block;
  /// The columns of the strip that come before the block's.
  Index skipped_columns;
};

void multiply(const Routines& routines, const Strip& strip, const Destination* destination = nullptr);

/// Writes rows of the left side of a product in the form that the tiles read.
class RowWriter {
 public:
  RowWriter(const Routines& routines, bool is_paired, Rows<float> memory)
      : routines_(routines), is_paired_(is_paired), memory_(memory) {}

  void copy(Rows<const float> from, const Block& to) const;
  void zero(Index first_row, Index rows) const;

 private:
  const Routines& routines_;
  bool is_paired_;
  Rows<float> memory_;
};

/// A whole product with packed weights. Each group has its own left side, and an equal part of the columns.
struct Product {
  Index rows;
  Index depth;
  Index columns;
  Index groups = 1;
  /// The left side, if there is one group and it is in memory as a dense matrix.
  const float* dense = nullptr;
  /// Otherwise this writes `count` of a group's rows, from `first` on.
  std::function<void(Index group, Index first, Index count, const RowWriter&)> gather = {};
  Panels weights;
  Epilogue epilogue;
};

void compute(const HostCall& call, const Routines& routines, const Product& product);

}  // namespace hilo::kernels::fused
