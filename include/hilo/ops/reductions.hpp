// Reducing along axes. With `keep_dims`, each reduced axis stays, with size 1.
#pragma once

#include <cstdint>
#include <hilo/value.hpp>
#include <optional>

namespace hilo {

/// Booleans and narrow integers give 32-bit integers. Narrow floats are accumulated in f32.
HILO_API Value sum(const Operand& x, const Axes& axes = {}, bool keep_dims = false);
HILO_API Value prod(const Operand& x, const Axes& axes = {}, bool keep_dims = false);
/// NaN wins. An empty axis is an error.
HILO_API Value max(const Operand& x, const Axes& axes = {}, bool keep_dims = false);
HILO_API Value min(const Operand& x, const Axes& axes = {}, bool keep_dims = false);
HILO_API Value all(const Operand& x, const Axes& axes = {}, bool keep_dims = false);
HILO_API Value any(const Operand& x, const Axes& axes = {}, bool keep_dims = false);
HILO_API Value mean(const Operand& x, const Axes& axes = {}, bool keep_dims = false);
/// Divides by the count less `correction`, which is NumPy's `ddof`.
HILO_API Value variance(const Operand& x, const Axes& axes = {}, bool keep_dims = false,
                        double correction = 0);
HILO_API Value stddev(const Operand& x, const Axes& axes = {}, bool keep_dims = false, double correction = 0);

/// Which of several equal elements is picked.
enum class Tie { first, last };

/// The i32 index of the greatest element, or of a NaN if there is one. With no axis, of the flattened array.
HILO_API Value argmax(const Operand& x, std::optional<std::int64_t> axis = {}, bool keep_dims = false,
                      Tie tie = Tie::first);
HILO_API Value argmin(const Operand& x, std::optional<std::int64_t> axis = {}, bool keep_dims = false,
                      Tie tie = Tie::first);

/// Running reductions, in linear time. They keep the element type, but booleans add and multiply as i32.
HILO_API Value cumsum(const Operand& x, std::int64_t axis, bool reverse = false);
HILO_API Value cumprod(const Operand& x, std::int64_t axis, bool reverse = false);
HILO_API Value cummax(const Operand& x, std::int64_t axis, bool reverse = false);
HILO_API Value cummin(const Operand& x, std::int64_t axis, bool reverse = false);

}  // namespace hilo
