// The three transforms of Winograd's F(4x4, 3x3).
//
// They interpolate at 0, +-5/8, +-3/2 and infinity, which rounds less than the usual 0, +-1 and +-2. The
// divisions of the interpolation are in the output's transform, so that the weights', made on every call, is
// short.
#pragma once

#include "kernels/fused/vector/formats.hpp"

namespace hilo::kernels::fused {
namespace {

inline constexpr float near = 0.625F;
inline constexpr float far = 1.5F;
inline constexpr float near2 = near * near;
inline constexpr float far2 = far * far;

/// `get(i)` gives six inputs, and `put(i, value)` takes six results.
template <class Get, class Put>
HILO_INLINE inline void transform_inputs(const Get& get, const Put& put) {
  const Floats d[] = {get(0), get(1), get(2), get(3), get(4), get(5)};
  put(0, multiply_add(near2 * far2, d[0], multiply_add(-near2 - far2, d[2], d[4])));
  const auto put_pair = [&](int first, float point, float other_squared) HILO_INLINE {
    const Floats even = multiply_add(-other_squared, d[2], d[4]);
    const Floats odd = multiply_add(-other_squared, d[1], d[3]);
    put(first, multiply_add(point, odd, even));
    put(first + 1, multiply_add(-point, odd, even));
  };
  put_pair(1, near, far2);
  put_pair(3, far, near2);
  put(5, multiply_add(near2 * far2, d[1], multiply_add(-near2 - far2, d[3], d[5])));
}

/// From six sums to four outputs.
template <class Get, class Put>
HILO_INLINE inline void transform_sums(const Get& get, const Put& put) {
  constexpr float of_near = 1 / (2 * near2 * (near2 - far2));
  constexpr float of_far = 1 / (2 * far2 * (far2 - near2));
  const Floats m[] = {get(0), get(1), get(2), get(3), get(4), get(5)};
  const Floats near_sum = m[1] + m[2];
  const Floats far_sum = m[3] + m[4];
  const Floats near_difference = m[1] - m[2];
  const Floats far_difference = m[3] - m[4];
  put(0, multiply_add(1 / (near2 * far2), m[0], multiply_add(of_near, near_sum, of_far * far_sum)));
  put(1, multiply_add(of_near * near, near_difference, of_far * far * far_difference));
  put(2, multiply_add(of_near * near2, near_sum, of_far * far2 * far_sum));
  put(3, multiply_add(of_near * near2 * near, near_difference,
                      multiply_add(of_far * far2 * far, far_difference, m[5])));
}

inline void winograd_input(const float* const* pixels, Index channels, Rows<float> result) {
  for_each_vector(channels, [&](Index at, auto part) HILO_INLINE {
    Floats columns_done[6][6];
    HILO_UNROLL for (int x = 0; x < 6; ++x) {
      transform_inputs([&](int y) HILO_INLINE { return part.load(pixels[6 * y + x] + at); },
                       [&](int y, Floats value) HILO_INLINE { columns_done[y][x] = value; });
    }
    float* to = result.data + at;
    HILO_UNROLL for (const auto& row : columns_done) {
      transform_inputs([&](int x) HILO_INLINE { return row[x]; },
                       [&](int /*x*/, Floats value) HILO_INLINE {
                         Whole::store(value, to);
                         to += result.stride;
                       });
    }
  });
}

// In the kernel, taps are a multiple of 4096 bytes apart as a rule, and would evict one another from the
// cache.
inline void winograd_taps(const Panels& kernel, Index channels, Index first, Index count, float* result) {
  with_format(kernel.format, [&]<class Format>(Format) HILO_INLINE {
    PackedColumns<Format> weights[vectors_per_panel];
    HILO_UNROLL for (int v = 0; v < vectors_per_panel; ++v) weights[v] = {kernel, std::size_t{lanes} * v};
    for (Index tap = 0; tap < winograd_window; ++tap) {
      for (Index c = 0; c < count; ++c) {
        float* to = result + (c * winograd_window + tap) * panel_columns;
        HILO_UNROLL for (int v = 0; v < vectors_per_panel; ++v) {
          Whole::store(weights[v][tap * channels + first + c], to + v * lanes);
        }
      }
    }
  });
}

inline void winograd_weights(const float* taps, Index count, Index position_row, Rows<float> result) {
  constexpr Index down = 3 * panel_columns;
  const auto transform = [&](const auto& combine_column) HILO_INLINE {
    for (Index c = 0; c < count; ++c) {
      HILO_UNROLL for (int at = 0; at < panel_columns; at += lanes) {
        const float* top = taps + c * winograd_window * panel_columns + at;
        const Floats left = combine_column(top);
        const Floats middle = combine_column(top + panel_columns);
        const Floats right = combine_column(top + 2 * panel_columns);
        const Floats near_even = multiply_add(near2, right, left);
        const Floats far_even = multiply_add(far2, right, left);
        float* to = result.data + c * panel_columns + at;
        Whole::store(left, to);
        Whole::store(multiply_add(near, middle, near_even), to + result.stride);
        Whole::store(multiply_add(-near, middle, near_even), to + 2 * result.stride);
        Whole::store(multiply_add(far, middle, far_even), to + 3 * result.stride);
        Whole::store(multiply_add(-far, middle, far_even), to + 4 * result.stride);
        Whole::store(right, to + 5 * result.stride);
      }
    }
  };
  if (position_row == 0 || position_row == 5) {
    const Index skipped = position_row == 0 ? 0 : 2 * down;
    return transform([&](const float* top) HILO_INLINE { return Whole::load(top + skipped); });
  }
  constexpr float points[] = {0, near, -near, far, -far};
  const float point = points[position_row];
  transform([&](const float* top) HILO_INLINE {
    const Floats lower = multiply_add(point, Whole::load(top + 2 * down), Whole::load(top + down));
    return multiply_add(point, lower, Whole::load(top));
  });
}

inline bool winograd_output(Rows<const float> sums, Index columns, float* result) {
  Floats zero_or_nan = {};
  for (Index at = 0; at < columns; at += lanes) {
    Floats rows_done[6][4];
    const float* from = sums.data + at;
    HILO_UNROLL for (auto& row : rows_done) {
      transform_sums([&](int x) HILO_INLINE { return Whole::load(from + x * sums.stride); },
                     [&](int x, Floats value) HILO_INLINE { row[x] = value; });
      from += 6 * sums.stride;
    }
    HILO_UNROLL for (int x = 0; x < 4; ++x) {
      Floats total = {};
      transform_sums([&](int y) HILO_INLINE { return rows_done[y][x]; },
                     [&](int y, Floats value) HILO_INLINE {
                       Whole::store(value, result + (4 * y + x) * columns + at);
                       total += value;
                     });
      zero_or_nan += 0 * total;
    }
  }
  return sum_of_lanes(zero_or_nan) == 0;
}

}  // namespace
}  // namespace hilo::kernels::fused
