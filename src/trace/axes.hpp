// Lists of axes and of sizes.
#pragma once

#include <cstdint>
#include <hilo/value.hpp>
#include <string>

namespace hilo::tracing {

/// Counted from the start. Throws for an axis that the rank lacks.
std::int64_t resolve_axis(std::int64_t axis, std::size_t rank);
/// In the order given. Throws for a repeated axis too.
Dims resolve_axes(const Axes& axes, std::size_t rank);
/// The axes below `rank` that are not among these, ascending.
Dims other_axes(const Dims& axes, std::size_t rank);
/// `first`, and the `count - 1` numbers after it.
Dims sequence(std::int64_t first, std::size_t count);
Dims picked(const Dims& dims, const Dims& axes);
/// The order that undoes a transposition by `order`.
Dims inverse_order(const Dims& order);
Dims chained(Dims first, const Dims& second);
/// Throws if it overflows.
std::int64_t product_of(const Dims& dims);
/// Such as "[2, 3]".
std::string shown(const Dims& dims);

}  // namespace hilo::tracing
