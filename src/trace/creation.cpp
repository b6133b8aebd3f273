#include <algorithm>
#include <hilo/ops/creation.hpp>
#include <hilo/ops/elementwise.hpp>
#include <hilo/ops/shapes.hpp>

#include "core/elements.hpp"
#include "trace/operands.hpp"
#include "trace/operation.hpp"

namespace hilo {

using namespace tracing;

namespace {

/// How far each element of a matrix is above the main diagonal, less `offset`.
Value height_above(const Dims& dims, std::int64_t offset) {
  require(dims.size() >= 2, "it needs at least two axes");
  const Dims matrix(dims.end() - 2, dims.end());
  const Type checked(DType::boolean, matrix);
  const DType dtype = index_type(matrix[0] + matrix[1]);
  return iota(matrix, 1, dtype) - iota(matrix, 0, dtype) - std::clamp(offset, -matrix[0], matrix[1]);
}

}  // namespace

Value constant(const Operand& contents, std::optional<DType> dtype) {
  return operation("constant", {contents},
                   [&] { return dtype ? array_of(contents, *dtype) : array_of(contents); });
}

Value zeros(const Dims& dims, DType dtype, Site site) {
  return operation("zeros", site, [&] { return full(dims, 0, dtype); });
}

Value ones(const Dims& dims, DType dtype, Site site) {
  return operation("ones", site, [&] { return full(dims, 1, dtype); });
}

Value full(const Dims& dims, const Operand& fill, std::optional<DType> dtype) {
  return operation("full", {fill}, [&] { return broadcast_to(constant(fill, dtype), dims); });
}

Value zeros_like(const Operand& like) {
  return operation("zeros_like", {like}, [&] { return full_like(like, 0); });
}

Value ones_like(const Operand& like) {
  return operation("ones_like", {like}, [&] { return full_like(like, 1); });
}

Value full_like(const Operand& like, const Operand& fill) {
  return operation("full_like", {like, fill}, [&] {
    const Type type = like.type();
    return full({type.dims().begin(), type.dims().end()}, fill, type.dtype());
  });
}

Value iota(const Dims& dims, std::int64_t axis, DType dtype, Site site) {
  return operation("iota", site, [&] {
    const std::int64_t along = resolve_axis(axis, dims.size());
    const bool counts_itself = !is_boolean(dtype) && bit_width(dtype) >= (is_integer(dtype) ? 8 : 32);
    const Type type(counts_itself ? dtype : index_type(dims[along]), dims);
    return astype(emit(ir::OpKind::iota, type, {}, {{"iota_dimension", ir::Attribute::integer(along)}}),
                  dtype);
  });
}

Value arange(std::int64_t stop, DType dtype, Site site) { return arange(0, stop, 1, dtype, site); }

Value arange(std::int64_t start, std::int64_t stop, std::int64_t step, DType dtype, Site site) {
  return operation("arange", site, [&] {
    require(step != 0, "the step is zero");
    const WideInteger distance = WideInteger{stop} - start + step - (step > 0 ? 1 : -1);
    const auto count = static_cast<std::int64_t>(std::clamp<WideInteger>(distance / step, 0, INT64_MAX));
    if (count == 0) return zeros({0}, dtype);
    const auto last = static_cast<std::int64_t>(start + WideInteger{count - 1} * step);
    if (is_integer(dtype)) converted({start, last}, dtype);  // Refuses what the type cannot hold.
    if (start == 0 && step == 1) return iota({count}, 0, dtype);
    const auto [least, most] = std::minmax({start, last, step, count});
    const DType counting = least < INT32_MIN ? DType::i64 : index_type(most);
    return astype(iota({count}, 0, counting) * step + start, dtype);
  });
}

Value linspace(double start, double stop, std::int64_t count, DType dtype, Site site) {
  return operation("linspace", site, [&] {
    require(is_inexact(dtype), "the type must be a float, not {}", dtype);
    if (count <= 1) return full({count}, start, dtype);
    const Value steps = iota({count}, 0, accumulator_type(real_type(dtype)));
    const Value spaced = steps * ((stop - start) / static_cast<double>(count - 1)) + start;
    return astype(where(steps == count - 1, stop, spaced), dtype);
  });
}

Value eye(std::int64_t size, DType dtype, Site site) { return eye(Dims{size, size}, dtype, 0, site); }

Value eye(const Dims& dims, DType dtype, std::int64_t offset, Site site) {
  return operation("eye", site,
                   [&] { return broadcast_to(astype(height_above(dims, offset) == 0, dtype), dims); });
}

Value tril(const Operand& x, std::int64_t offset) {
  return operation("tril", {x}, [&] {
    const Value array = array_of(x);
    return where(height_above(array.dims(), offset) <= 0, array, false);
  });
}

Value triu(const Operand& x, std::int64_t offset) {
  return operation("triu", {x}, [&] {
    const Value array = array_of(x);
    return where(height_above(array.dims(), offset) >= 0, array, false);
  });
}

Value one_hot(const Operand& indices, std::int64_t count, DType dtype) {
  return operation("one_hot", {indices}, [&] {
    const Value chosen = array_of(indices);
    require_integers(chosen.dtype(), "the indices");
    const DType counting = bit_width(chosen.dtype()) == 64 ? DType::i64 : index_type(count);
    return astype(expand_dims(astype(chosen, counting), -1) == iota({count}, 0, counting), dtype);
  });
}

}  // namespace hilo
