// Windows over a batch of images whose channels are last.
#pragma once

#include "kernels/fused/arguments.hpp"
#include "kernels/fused/work.hpp"

namespace hilo::kernels::fused {

/// How windows move along one axis.
struct Axis {
  /// Where a window's first tap is. That may be in the padding.
  Index start_of(Index output) const { return output * stride - padding_before; }
  /// `unit` is the distance between neighbours along this axis in memory.
  Taps taps_of(Index output, Index unit) const;
  /// How many windows from this one on have the same taps inside the image.
  Index alike_from(Index output) const;

  Index inputs;
  Index outputs;
  Index window;
  Index stride;
  Index dilation;
  Index padding_before;
};

/// The first operand of a convolution or a pooling, with the call's windows. Windows are numbered as the
/// pixels of the result are.
struct Image {
  /// Takes that operand, and checks that the result has as many pixels as there are windows.
  Image(const HostCall& call, Arguments& arguments);

  Index windows() const { return batch * down.outputs * across.outputs; }
  Index window_area() const { return down.window * across.window; }
  const float* pixel(Index image, Index y, Index x) const {
    return data + ((image * down.inputs + y) * across.inputs + x) * channels;
  }

  /// Calls `visit(number of its first window, run)` for runs that cover `count` windows from `first` on.
  void for_each_run(Index first, Index count,
                    const std::function<void(Index, const WindowRun&)>& visit) const;

  const float* data;
  Index batch;
  Index channels;
  Index result_channels;
  Axis down;
  Axis across;
};

}  // namespace hilo::kernels::fused
