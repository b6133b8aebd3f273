// Windows that treat each channel by itself: pooling and depthwise convolution.
#pragma once

#include "kernels/fused/vector/formats.hpp"

namespace hilo::kernels::fused {
namespace {

/// Writes `last(total)` for each window and vector of channels. `fold_for(channel)` gives the `start` of a
/// total, and the function that adds a tap to it. Four windows at a time keep the arithmetic units busy.
template <class FoldFor, class Last>
HILO_INLINE inline void fold_windows(const WindowRun& given, Index channels, float* result,
                                     const FoldFor& fold_for, const Last& last) {
  const WindowRun run = given;  // Stores cannot change a copy.
  const auto fold_some = [&]<int Count>(Index first, std::integral_constant<int, Count>) HILO_INLINE {
    for_each_vector(channels, [&](Index at, auto part) HILO_INLINE {
      const auto fold = fold_for(at);
      Floats totals[Count];
      HILO_UNROLL for (int i = 0; i < Count; ++i) totals[i] = fold.start;
      for (Index y = run.down.first; y < run.down.end; ++y) {
        Index place = first * run.window_step + (y - run.down.first) * run.down.step + at;
        for (Index x = run.across.first; x < run.across.end; ++x, place += run.across.step) {
          HILO_UNROLL for (int i = 0; i < Count; ++i) {
            const Floats value = part.load(run.source + place + i * run.window_step);
            totals[i] = fold(totals[i], value, y * run.across.count + x);
          }
        }
      }
      HILO_UNROLL for (int i = 0; i < Count; ++i) {
        part.store(last(totals[i]), result + (first + i) * channels + at);
      }
    });
  };
  Index window = 0;
  for (; window + 4 <= run.windows; window += 4) fold_some(window, std::integral_constant<int, 4>());
  for (; window < run.windows; ++window) fold_some(window, std::integral_constant<int, 1>());
}

struct Maximum {
  HILO_INLINE Floats operator()(Floats total, Floats value, Index /*tap*/) const {
    return value == value ? larger(value, total) : value;  // NOLINT(misc-redundant-expression): finds NaN.
  }
  Floats start = splat(-infinity);
};

struct Sum {
  HILO_INLINE Floats operator()(Floats total, Floats value, Index /*tap*/) const { return total + value; }
  Floats start = {};
};

template <class Format>
struct WeightedSum {
  // The zeros of the padding count too, because a weight may be infinite.
  HILO_INLINE WeightedSum(const WindowRun& run, const Panels& kernel, Index channel)
      : weights(kernel, channel) {
    const Index taps = run.down.count * run.across.count;
    if ((run.down.end - run.down.first) * (run.across.end - run.across.first) == taps) return;
    for (Index y = 0; y < run.down.count; ++y) {
      for (Index x = 0; x < run.across.count; ++x) {
        if (y < run.down.first || y >= run.down.end || x < run.across.first || x >= run.across.end)
          start += 0 * weights[y * run.across.count + x];
      }
    }
  }
  HILO_INLINE Floats operator()(Floats total, Floats value, Index tap) const {
    return multiply_add(value, weights[tap], total);
  }

  PackedColumns<Format> weights;
  Floats start = {};
};

inline void max_pool(const WindowRun& run, Index channels, float* result) {
  fold_windows(run, channels, result, [](Index) { return Maximum(); }, [](Floats total) { return total; });
}

inline void average_pool(const WindowRun& run, Index channels, float divisor, float* result) {
  fold_windows(
      run, channels, result, [](Index) { return Sum(); }, [=](Floats total) { return total / divisor; });
}

inline void depthwise(const WindowRun& run, Index channels, const Panels& kernel, float* result) {
  with_format(kernel.format, [&]<class Format>(Format) {
    const auto fold_for = [&](Index channel)
                              HILO_INLINE { return WeightedSum<Format>(run, kernel, channel); };
    fold_windows(run, channels, result, fold_for, [](Floats total) { return total; });
  });
}

}  // namespace
}  // namespace hilo::kernels::fused
