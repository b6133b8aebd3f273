// The inner loops of the fused kernels, which exist once for each instruction set. They check nothing, start
// no threads and allocate nothing: the kernels do all that, in code that any processor runs.
//
// Sizes and strides count elements unless their names say bytes.
#pragma once

#include <cstddef>
#include <cstdint>

#include "passes/fused_form.hpp"

namespace hilo::kernels::fused {

using Index = std::int64_t;
using passes::fused::Activation;
using passes::fused::panel_columns;

/// Rows of adjacent elements.
template <class T>
struct Rows {
  T* data;
  Index stride;
};

/// One product whose sums fit the registers: sums = a b, or sums += a b. How many rows and panels it has is a
/// property of the function that takes it.
struct Tile {
  /// Floats, or pairs of bf16 for `Routines::paired_tiles`. `depth` counts those.
  const std::byte* a;
  Index a_row_bytes;
  Index depth;
  /// The first row to be used of the first panel.
  const std::byte* b;
  Index b_panel_bytes;
  /// Only for int8: the first panel's scales.
  const std::byte* scales;
  /// Panels as far apart as b's, to fetch into the cache meanwhile: this many bytes for each unit of depth.
  const std::byte* ahead;
  Index ahead_step_bytes;
  /// Whole panels are written.
  Rows<float> sums;
  bool accumulates;
};

inline constexpr Index most_tile_rows = 8;
inline constexpr Index most_tile_panels = 4;

/// By panels - 1 and rows - 1; null beyond `Routines::tile_rows`.
struct Tiles {
  void (*of[most_tile_panels][most_tile_rows])(const Tile&);
};

/// What follows a product. Absent arrays are null, and the residual has the result's stride.
struct Epilogue {
  const float* bias;
  const float* scale;
  const float* shift;
  const float* residual;
  bool is_residual_first;
  Activation activation;
  /// For `none`, `relu` and `clamp`.
  float low;
  float high;
  Rows<float> result;
};

/// A rectangle of a matrix.
struct Block {
  Index first_row;
  Index rows;
  Index first_column;
  Index columns;
};

/// Rows to be replaced by exp(s - max s), where s = select(mask, scale * scores + bias, fill).
struct Exponentials {
  Rows<const float> scores;
  Rows<float> result;
  Index rows;
  Index columns;
  float scale;
  /// Either may be null.
  Rows<const float> bias;
  Rows<const std::int8_t> mask;
  float fill;
  /// The bias is added to the fill too.
  bool is_bias_last;
  bool zeroes_empty_rows;
  /// One for each row. The second is 1 / sum, or 0 if the sum is.
  float* maxima;
  float* inverse_sums;
};

/// Of the absolute values of some numbers. A NaN reaches only the total.
struct Magnitudes {
  float total;
  float largest;
};

/// Dense rows to normalise. Absent arrays are null.
struct Norm {
  const float* x;
  const float* residual;
  const float* gamma;
  const float* beta;
  float* result;
  float* sum;
  Index columns;
  float epsilon;
  bool subtracts_mean;
};

/// The taps of one axis of a window that fall inside the image are those from `first` to before `end`.
struct Taps {
  Index first;
  Index end;
  Index count;
  /// From one tap to the next in the image.
  Index step;
};

/// Windows side by side that have the same taps inside the image.
struct WindowRun {
  /// The first such tap of the first window.
  const float* source;
  Index windows;
  Index window_step;
  Taps down;
  Taps across;
};

/// A packed matrix, or its panels from one on.
struct Panels {
  const std::byte* data;
  Index panel_bytes;
  Precision format;
};

/// Winograd's F(4x4, 3x3) turns 6x6 inputs into 4x4 outputs through 36 independent products.
inline constexpr Index winograd_inputs = 6;
inline constexpr Index winograd_outputs = 4;
inline constexpr Index winograd_positions = winograd_inputs * winograd_inputs;
inline constexpr Index winograd_window = 9;

struct Routines {
  /// The most rows of a tile, by panels - 1.
  Index tile_rows[most_tile_panels];
  /// With f32 arithmetic, by `Precision`.
  Tiles tiles[3];
  /// With bf16 products; all null without them.
  Tiles paired_tiles;
  /// Applies the epilogue to `sums`, and writes them to that block of its result.
  void (*finish)(const Epilogue&, Rows<const float> sums, const Block&);

  void (*copy)(Rows<const float> from, Rows<float> to, Index rows, Index columns);
  /// Null without bf16 products.
  void (*copy_to_bf16)(Rows<const float> from, Rows<std::uint16_t> to, Index rows, Index columns);
  /// Writes `depth` rows of a panel whose columns are the first `count` rows of `from`, and then zeros.
  void (*transpose_to_panel)(Rows<const float> from, Index count, Index depth, float* panel);
  bool (*all_finite)(const float* values, Index count);
  void (*scale_rows)(Rows<const float> from, const float* factors, Rows<float> to, Index rows, Index columns);

  void (*exponentiate)(const Exponentials&);
  void (*normalize)(const Norm&, Index first_row, Index rows);
  Magnitudes (*measure)(const float* values, Index count);
  /// result = matrix x, and result = x matrix.
  void (*dot_rows)(Rows<const float> matrix, Index rows, Index columns, const float* x, float* result);
  void (*sum_rows)(Rows<const float> matrix, Index rows, Index columns, const float* x, float* result);

  /// Each writes `channels` values for every window, densely.
  void (*max_pool)(const WindowRun&, Index channels, float* result);
  void (*average_pool)(const WindowRun&, Index channels, float divisor, float* result);
  void (*depthwise)(const WindowRun&, Index channels, const Panels& kernel, float* result);

  /// From 36 pixels to 36 rows, each written up to a multiple of 16.
  void (*winograd_input)(const float* const* pixels, Index channels, Rows<float> result);
  /// Writes `count` channels of the first panel of a kernel that has `channels`, as count x 9 x 16 floats.
  void (*winograd_taps)(const Panels& kernel, Index channels, Index first, Index count, float* result);
  /// From such taps to the weights of the six positions in one row: six rows of count x 16.
  void (*winograd_weights)(const float* taps, Index count, Index position_row, Rows<float> result);
  /// From 36 rows to 16 dense ones. `columns` is a multiple of 16. Says whether all of them are finite.
  bool (*winograd_output)(Rows<const float> sums, Index columns, float* result);
};

extern const Routines avx2_routines;
extern const Routines avx512_routines;
extern const Routines avx512bf16_routines;

}  // namespace hilo::kernels::fused
