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
    HILO_UNROLL for (int y = 0; y < 6; ++y) {
      transform_inputs([&](int x) HILO_INLINE { return columns_done[y][x]; },
                       [&](int /*x*/, Floats value) HILO_INLINE {
                         Whole::store(value, to);
                         to += result.stride;
                       });
    }
  });
}

/// `column(weights, row)` combines the three taps of the kernel's column whose top is in that row.
template <class Format, class Column>
HILO_INLINE inline void transform_weights(const WinogradWeights& job, const Column& column) {
  const Index position_step = job.panels * job.depth * panel_columns;
  for (Index at = 0; at < job.panels * panel_columns; at += lanes) {
    const PackedColumns<Format> weights(job.kernel, at);
    float* to = job.result + at / panel_columns * job.depth * panel_columns + at % panel_columns;
    for (Index c = job.first_channel; c < job.first_channel + job.depth; ++c, to += panel_columns) {
      const Floats left = column(weights, c);
      const Floats middle = column(weights, c + job.channels);
      const Floats right = column(weights, c + 2 * job.channels);
      const Floats near_even = multiply_add(near2, right, left);
      const Floats far_even = multiply_add(far2, right, left);
      Whole::store(left, to);
      Whole::store(multiply_add(near, middle, near_even), to + position_step);
      Whole::store(multiply_add(-near, middle, near_even), to + 2 * position_step);
      Whole::store(multiply_add(far, middle, far_even), to + 3 * position_step);
      Whole::store(multiply_add(-far, middle, far_even), to + 4 * position_step);
      Whole::store(right, to + 5 * position_step);
    }
  }
}

inline void winograd_weights(const WinogradWeights& given) {
  const WinogradWeights job = given;  // Stores cannot change a copy.
  const Index down = 3 * job.channels;
  with_format(job.kernel.format, [&]<class Format>(Format) HILO_INLINE {
    if (job.position_row == 0 || job.position_row == 5) {
      const Index skipped = job.position_row == 0 ? 0 : 2 * down;
      return transform_weights<Format>(
          job, [&](const auto& weights, Index row) HILO_INLINE { return weights[row + skipped]; });
    }
    constexpr float points[] = {0, near, -near, far, -far};
    const float point = points[job.position_row];
    transform_weights<Format>(job, [&](const auto& weights, Index row) HILO_INLINE {
      return multiply_add(point, multiply_add(point, weights[row + 2 * down], weights[row + down]),
                          weights[row]);
    });
  });
}

inline bool winograd_output(Rows<const float> sums, Index columns, float* result) {
  Floats zero_or_nan = {};
  for (Index at = 0; at < columns; at += lanes) {
    Floats rows_done[6][4];
    const float* from = sums.data + at;
    HILO_UNROLL for (int y = 0; y < 6; ++y) {
      transform_sums([&](int x) HILO_INLINE { return Whole::load(from + x * sums.stride); },
                     [&](int x, Floats value) HILO_INLINE { rows_done[y][x] = value; });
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
