// Sliding windows: reductions, pooling and convolution. An empty list of strides or dilations means ones.
#pragma once

#include <cstdint>
#include <hilo/ops/products.hpp>
#include <hilo/ops/reductions.hpp>
#include <hilo/value.hpp>

namespace hilo {

/// What is added before and after each axis that a window slides along. By default, nothing.
struct Padding {
  Dims before = {};
  Dims after = {};
  /// Whatever gives one result for each stride, with an odd element going after.
  bool is_same = false;

  static Padding same() { return {.is_same = true}; }
};

struct Window {
  Dims size;
  Dims strides = {};
  Padding padding = {};
  /// The distance between the window's elements.
  Dims dilations = {};
};

/// The window has a size for every axis. Padding changes no result.
HILO_API Value window_sum(const Operand& x, const Window& window);
HILO_API Value window_prod(const Operand& x, const Window& window);
HILO_API Value window_max(const Operand& x, const Window& window);
HILO_API Value window_min(const Operand& x, const Window& window);

/// An array shaped as `x` and filled with `initial`, to which each element of `source` is added at the place
/// of the greatest, or least, element of its window of `x`.
HILO_API Value window_scatter_max(const Operand& x, const Operand& source, const Window& window,
                                  const Operand& initial = false, Tie tie = Tie::first);
HILO_API Value window_scatter_min(const Operand& x, const Operand& source, const Window& window,
                                  const Operand& initial = false, Tie tie = Tie::first);

/// The order of the axes of images and of kernels, for any number of spatial axes.
enum class Channels {
  last,   ///< Batch, space, channels; and space, in, out.
  first,  ///< Batch, channels, space; and out, in, space.
};

/// The window covers the spatial axes, and here its strides default to its size.
HILO_API Value max_pool(const Operand& x, const Window& window, Channels channels = Channels::last);
/// Padding is not counted.
HILO_API Value avg_pool(const Operand& x, const Window& window, Channels channels = Channels::last);

struct ConvOptions {
  Dims strides = {};
  Padding padding = {};
  /// The distance between the kernel's elements, and between the input's.
  Dims dilations = {};
  Dims input_dilations = {};
  /// Splits the channels, or the batch, into groups that each meet their share of the kernel's outputs.
  std::int64_t groups = 1;
  std::int64_t batch_groups = 1;
  Channels channels = Channels::last;
  ProductOptions product = {};
};

/// Cross-correlation, as in every neural network library: the kernel is not flipped.
HILO_API Value conv(const Operand& x, const Operand& kernel, const ConvOptions& options = {});
/// The transpose of `conv` with the same kernel and options: it goes from that one's result to its input.
/// `extra` lengthens each spatial axis by what that one's strides left unread.
HILO_API Value conv_transpose(const Operand& x, const Operand& kernel, const ConvOptions& options = {},
                              const Dims& extra = {});

}  // namespace hilo
