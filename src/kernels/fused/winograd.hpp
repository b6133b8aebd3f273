// 3x3 convolution with a quarter of the multiplications, by Winograd's F(4x4, 3x3).
#pragma once

#include "kernels/fused/image.hpp"

namespace hilo::kernels::fused {

/// Whether it fits these windows, and is faster than the direct way.
bool winograd_pays(const Routines& routines, const Image& image, Precision format);

/// The method mixes neighbouring pixels, so it would spread a NaN or an infinity. If a sum is not finite it
/// gives up and returns false, and the result is then to be computed directly.
bool convolve_by_winograd(const HostCall& call, const Routines& routines, const Image& image,
                          const Panels& kernel, const Epilogue& epilogue);

}  // namespace hilo::kernels::fused
