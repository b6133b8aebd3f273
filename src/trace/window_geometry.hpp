// What window reductions and convolutions share.
#pragma once

#include <hilo/ops/windows.hpp>
#include <string_view>

#include "ir/attribute.hpp"

namespace hilo::tracing {

/// `given`, or `count` of `fallback` if it is empty. Throws for another length, and below `least`.
Dims per_axis(const Dims& given, std::size_t count, std::int64_t fallback, std::int64_t least,
              std::string_view what);

/// The extent of `size` elements that are `dilation` apart.
std::int64_t dilated(std::int64_t size, std::int64_t dilation);

/// `window` over axes of these sizes, with every list filled in and the padding made explicit.
Window completed(const Window& window, const Dims& sizes);
/// The number of places for a completed window along each axis.
Dims window_counts(const Window& window, const Dims& sizes);
ir::Attribute padding_attribute(const Padding& padding);

/// `combine` takes a scalar for each array, then another for each.
Values reduce_windows(const Values& arrays, const Values& initial, const Window& window,
                      const FlatFunction& combine);

}  // namespace hilo::tracing
