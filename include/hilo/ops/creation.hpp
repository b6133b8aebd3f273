// Making arrays.
#pragma once

#include <cstdint>
#include <hilo/value.hpp>
#include <optional>

namespace hilo {

/// A number, a Tensor or a Buffer as a Value. It holds a copy of the contents as they are now.
HILO_API Value constant(const Operand& contents, std::optional<DType> dtype = {});

HILO_API Value zeros(const Dims& dims, DType dtype = DType::f32, Site site = Site::here());
HILO_API Value ones(const Dims& dims, DType dtype = DType::f32, Site site = Site::here());
/// `fill`, broadcast to `dims`.
HILO_API Value full(const Dims& dims, const Operand& fill, std::optional<DType> dtype = {});
HILO_API Value zeros_like(const Operand& like);
HILO_API Value ones_like(const Operand& like);
HILO_API Value full_like(const Operand& like, const Operand& fill);

/// Each element is its index along `axis`.
HILO_API Value iota(const Dims& dims, std::int64_t axis, DType dtype = DType::i32, Site site = Site::here());
/// 0, 1, ... up to and without `stop`.
HILO_API Value arange(std::int64_t stop, DType dtype = DType::i32, Site site = Site::here());
/// For fractional steps there is `linspace`.
HILO_API Value arange(std::int64_t start, std::int64_t stop, std::int64_t step = 1, DType dtype = DType::i32,
                      Site site = Site::here());
/// `count` evenly spaced numbers, with both ends.
HILO_API Value linspace(double start, double stop, std::int64_t count, DType dtype = DType::f32,
                        Site site = Site::here());

HILO_API Value eye(std::int64_t size, DType dtype = DType::f32, Site site = Site::here());
/// Matrices in the last two of `dims`, with ones on a diagonal: above the main one if `offset` is positive.
HILO_API Value eye(const Dims& dims, DType dtype = DType::f32, std::int64_t offset = 0,
                   Site site = Site::here());
/// Zeros above, or below, that diagonal of the last two axes.
HILO_API Value tril(const Operand& x, std::int64_t offset = 0);
HILO_API Value triu(const Operand& x, std::int64_t offset = 0);
/// Adds a last axis of size `count`. An index outside it gives a row of zeros.
HILO_API Value one_hot(const Operand& indices, std::int64_t count, DType dtype = DType::f32);

}  // namespace hilo
