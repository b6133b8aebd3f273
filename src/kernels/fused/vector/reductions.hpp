// Softmax, norms, and products with one vector.
#pragma once

#include "kernels/fused/vector/functions.hpp"

namespace hilo::kernels::fused {
namespace {

// Each pass covers all the rows, so that one row's sum across lanes overlaps the next row's work. The maximum
// may drop a NaN, since the exponential keeps it and the sum then spreads it over the row.
inline void exponentiate(const Exponentials& given) {
  const Exponentials job = given;  // Stores cannot change a copy.
  for (Index row = 0; row < job.rows; ++row) {
    Floats largest = splat(-infinity);
    for_each_vector(job.columns, [&](Index at, auto part) HILO_INLINE {
      Floats x = job.scale * part.load(job.scores.data + row * job.scores.stride + at);
      Floats fill = splat(job.fill);
      if (job.bias.data != nullptr) {
        const Floats bias = part.load(job.bias.data + row * job.bias.stride + at);
        x += bias;
        if (job.is_bias_last) fill += bias;
      }
      if (job.mask.data != nullptr) x = part.load(job.mask.data + row * job.mask.stride + at) != 0 ? x : fill;
      part.store(x, job.result.data + row * job.result.stride + at);
      largest = larger(part.padded(x, -infinity), largest);
    });
    job.maxima[row] = largest_lane(largest);
  }
  for (Index row = 0; row < job.rows; ++row) {
    const float largest = job.zeroes_empty_rows && job.maxima[row] == -infinity ? 0 : job.maxima[row];
    float* values = job.result.data + row * job.result.stride;
    Floats sums = {};
    for_each_vector(job.columns, [&](Index at, auto part) HILO_INLINE {
      const Floats weights = power_of_two((part.load(values + at) - largest) * log2_e);
      part.store(weights, values + at);
      sums += part.padded(weights, 0);
    });
    const float sum = sum_of_lanes(sums);
    job.inverse_sums[row] = sum == 0 ? 0 : 1 / sum;
  }
}

/// The sum of `term(position, Whole or Part)`, in four chains that do not wait for one another.
template <class Term>
HILO_INLINE inline float sum_along(Index columns, const Term& term) {
  Floats sums[4] = {};
  Index at = 0;
  for (; at + 4 * lanes <= columns; at += 4 * lanes) {
    HILO_UNROLL for (int i = 0; i < 4; ++i) sums[i] += term(at + i * lanes, Whole{});
  }
  for_each_vector(columns - at, [&](Index rest, auto part) HILO_INLINE { sums[0] += term(at + rest, part); });
  return sum_of_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

inline void normalize(const Norm& given, Index first_row, Index rows) {
  const Norm job = given;
  const auto count = static_cast<float>(job.columns);
  for (Index row = first_row; row < first_row + rows; ++row) {
    const Index start = row * job.columns;
    const float* x = job.x + start;
    float* result = job.result + start;
    if (job.residual != nullptr || job.sum != nullptr) {
      float* sum = job.sum != nullptr ? job.sum + start : result;
      for_each_vector(job.columns, [&](Index at, auto part) HILO_INLINE {
        const Floats value = part.load(x + at);
        part.store(job.residual != nullptr ? value + part.load(job.residual + start + at) : value, sum + at);
      });
      x = sum;
    }
    const auto value = [&](Index at, auto part) HILO_INLINE { return part.load(x + at); };
    const float mean = job.subtracts_mean ? sum_along(job.columns, value) / count : 0;
    const float squares = sum_along(job.columns, [&](Index at, auto part) HILO_INLINE {
      const Floats deviation = part.padded(value(at, part) - mean, 0);
      return deviation * deviation;
    });
    const float factor = 1 / __builtin_sqrtf(squares / count + job.epsilon);
    for_each_vector(job.columns, [&](Index at, auto part) HILO_INLINE {
      Floats y = (value(at, part) - mean) * factor;
      if (job.gamma != nullptr) y *= part.load(job.gamma + at);
      if (job.beta != nullptr) y += part.load(job.beta + at);
      part.store(y, result + at);
    });
  }
}

inline Magnitudes measure(const float* values, Index count) {
  Floats totals = {};
  Floats largest = {};
  for_each_vector(count, [&](Index at, auto part) HILO_INLINE {
    const Floats sizes = magnitude(part.load(values + at));
    totals += sizes;
    largest = larger(sizes, largest);
  });
  return {sum_of_lanes(totals), largest_lane(largest)};
}

// A cache of keys is seldom in the processor's cache, and its rows are too far apart for it to foresee them.
inline constexpr Index rows_ahead = 8;

inline void dot_rows(Rows<const float> matrix, Index rows, Index columns, const float* x, float* result) {
  for (Index row = 0; row < rows; ++row) {
    Floats sums = {};
    for_each_vector(columns, [&](Index at, auto part) HILO_INLINE {
      __builtin_prefetch(matrix.data + (row + rows_ahead) * matrix.stride + at);
      sums = multiply_add(part.load(matrix.data + row * matrix.stride + at), part.load(x + at), sums);
    });
    result[row] = sum_of_lanes(sums);
  }
}

inline void sum_rows(Rows<const float> matrix, Index rows, Index columns, const float* x, float* result) {
  for_each_vector(columns, [&](Index at, auto part) HILO_INLINE { part.store(Floats{}, result + at); });
  const auto add_rows = [&]<int Count>(Index first, std::integral_constant<int, Count>) HILO_INLINE {
    for_each_vector(columns, [&](Index at, auto part) HILO_INLINE {
      Floats sums = {};
      HILO_UNROLL for (int i = 0; i < Count; ++i) {
        __builtin_prefetch(matrix.data + (first + i + rows_ahead) * matrix.stride + at);
        sums = multiply_add(x[first + i], part.load(matrix.data + (first + i) * matrix.stride + at), sums);
      }
      part.store(sums + part.load(result + at), result + at);
    });
  };
  Index row = 0;
  for (; row + 4 <= rows; row += 4) add_rows(row, std::integral_constant<int, 4>());
  for (; row < rows; ++row) add_rows(row, std::integral_constant<int, 1>());
}

}  // namespace
}  // namespace hilo::kernels::fused
