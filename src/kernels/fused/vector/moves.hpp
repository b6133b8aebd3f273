// Copying and rearranging rows.
#pragma once

#include "kernels/fused/vector/vectors.hpp"

namespace hilo::kernels::fused {
namespace {

inline void copy(Rows<const float> from, Rows<float> to, Index rows, Index columns) {
  for (Index row = 0; row < rows; ++row) {
    const float* source = from.data + row * from.stride;
    float* target = to.data + row * to.stride;
    if (columns < lanes) {
      const Part part{static_cast<int>(columns)};
      part.store(part.load(source), target);
      continue;
    }
    // The last vector overlaps the one before, since some processors store part of a vector slowly.
    const Index last = columns - lanes;
    for (Index at = 0; at < last; at += lanes) Whole::store(Whole::load(source + at), target + at);
    Whole::store(Whole::load(source + last), target + last);
  }
}

template <class Pairs>
void copy_to_bf16(Rows<const float> from, Rows<std::uint16_t> to, Index rows, Index columns) {
  for (Index row = 0; row < rows; ++row) {
    for_each_vector(columns, [&](Index at, auto part) HILO_INLINE {
      Pairs::store_first(part.load(from.data + row * from.stride + at), to.data + row * to.stride + at,
                         part.count);
    });
  }
}

/// Exchanges the blocks off the diagonal, in ever smaller squares.
template <int Size, int... Lane>
HILO_INLINE inline void transpose(Floats (&square)[lanes], std::integer_sequence<int, Lane...> all) {
  HILO_UNROLL for (int row = 0; row < lanes; ++row) {
    if ((row & Size) != 0) continue;
    const Floats upper = square[row];
    const Floats lower = square[row | Size];
    square[row] = __builtin_shufflevector(upper, lower, ((Lane & Size) != 0 ? lanes + Lane - Size : Lane)...);
    square[row | Size] =
        __builtin_shufflevector(upper, lower, ((Lane & Size) != 0 ? lanes + Lane : Lane + Size)...);
  }
  if constexpr (Size > 1) transpose<Size / 2>(square, all);
}

inline void transpose_to_panel(Rows<const float> from, Index count, Index depth, float* panel) {
  for (Index first = 0; first < panel_columns; first += lanes) {
    for_each_vector(depth, [&](Index at, auto part) HILO_INLINE {
      Floats square[lanes];
      HILO_UNROLL for (int i = 0; i < lanes; ++i) {
        square[i] = first + i < count ? part.load(from.data + (first + i) * from.stride + at) : Floats{};
      }
      transpose<lanes / 2>(square, each_lane);
      HILO_UNROLL for (int i = 0; i < lanes; ++i) {
        if (i < part.count) Whole::store(square[i], panel + (at + i) * panel_columns + first);
      }
    });
  }
}

inline bool all_finite(const float* values, Index count) {
  Floats zero_or_nan = {};
  for_each_vector(count, [&](Index at, auto part) HILO_INLINE { zero_or_nan += 0 * part.load(values + at); });
  return sum_of_lanes(zero_or_nan) == 0;
}

inline void scale_rows(Rows<const float> from, const float* factors, Rows<float> to, Index rows,
                       Index columns) {
  for (Index row = 0; row < rows; ++row) {
    const float factor = factors[row];
    for_each_vector(columns, [&](Index at, auto part) HILO_INLINE {
      part.store(factor * part.load(from.data + row * from.stride + at), to.data + row * to.stride + at);
    });
  }
}

}  // namespace
}  // namespace hilo::kernels::fused
