// Rearranging, joining and cutting arrays.
#pragma once

#include <cstdint>
#include <hilo/value.hpp>
#include <vector>

namespace hilo {

/// One of `dims` may be -1, for whatever is left.
HILO_API Value reshape(const Operand& x, const Dims& dims);
/// Merges the axes from `first` to `last`, both included.
HILO_API Value flatten(const Operand& x, std::int64_t first = 0, std::int64_t last = -1);
/// Removes axes of size 1.
HILO_API Value squeeze(const Operand& x, const Axes& axes = {});
/// Adds axes of size 1, at these places in the result.
HILO_API Value expand_dims(const Operand& x, const Axes& axes);
HILO_API Value broadcast_to(const Operand& x, const Dims& dims);
/// Axis `i` of `x` becomes axis `axes[i]` of the result.
HILO_API Value broadcast_to(const Operand& x, const Dims& dims, const Dims& axes);

/// Axis `i` of the result is axis `order[i]` of `x`. By default the axes are reversed.
HILO_API Value transpose(const Operand& x, const Axes& order = {});
HILO_API Value swapaxes(const Operand& x, std::int64_t first, std::int64_t second);
HILO_API Value moveaxis(const Operand& x, std::int64_t from, std::int64_t to);
HILO_API Value flip(const Operand& x, const Axes& axes = {});
HILO_API Value roll(const Operand& x, std::int64_t shift, std::int64_t axis);
/// Removes the two axes, and adds a last one.
HILO_API Value diagonal(const Operand& x, std::int64_t offset = 0, std::int64_t first = 0,
                        std::int64_t second = 1);

HILO_API Value concatenate(const Operands& arrays, std::int64_t axis = 0);
HILO_API Value stack(const Operands& arrays, std::int64_t axis = 0);
HILO_API Values unstack(const Operand& x, std::int64_t axis = 0);
/// Into `count` equal pieces.
HILO_API Values split(const Operand& x, std::int64_t count, std::int64_t axis = 0);
/// Before each of the ascending `positions`.
HILO_API Values split_at(const Operand& x, const Dims& positions, std::int64_t axis = 0);
/// The whole array, so many times along each axis.
HILO_API Value tile(const Operand& x, const Dims& counts);
/// Each element, `count` times.
HILO_API Value repeat(const Operand& x, std::int64_t count, std::int64_t axis);

/// How many elements to add before an axis, after it, and between its elements. The first two may be
/// negative, to cut.
struct PadWidth {
  std::int64_t before = 0;
  std::int64_t after = 0;
  std::int64_t between = 0;
};

/// Takes a width for each axis, or one for all. The scalar `fill` is promoted together with `x`.
HILO_API Value pad(const Operand& x, const std::vector<PadWidth>& widths, const Operand& fill = false);

}  // namespace hilo
