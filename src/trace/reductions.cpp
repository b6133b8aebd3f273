#include <algorithm>
#include <hilo/ops/creation.hpp>
#include <hilo/ops/elementwise.hpp>
#include <hilo/ops/reductions.hpp>
#include <hilo/ops/shapes.hpp>

#include "trace/primitives.hpp"

namespace hilo {

using namespace tracing;

namespace {

Value reduced(const Value& x, const Axes& axes, bool keep_dims, const Value& initial,
              BinaryOperation combine) {
  Dims along = resolve_axes(axes, x.rank());
  if (along.empty()) return x;
  std::ranges::sort(along);
  const auto step = [&](const Values& pair) { return Values{combine(pair[0], pair[1])}; };
  return with_kept_axes(reduce_with({x}, {initial}, along, step).front(), along, keep_dims);
}

Value accumulated(const Value& x, const Axes& axes, bool keep_dims, int identity, BinaryOperation combine) {
  const bool is_narrow_integer = !is_inexact(x.dtype()) && bit_width(x.dtype()) < 32;
  const DType result = is_narrow_integer ? integer_type(!is_unsigned(x.dtype()), 32) : x.dtype();
  const DType wide = accumulator_type(result);
  return astype(reduced(astype(x, wide), axes, keep_dims, constant(identity, wide), combine), result);
}

std::int64_t count_along(const Value& x, const Axes& axes) {
  return product_of(picked(x.dims(), resolve_axes(axes, x.rank())));
}

Value not_empty_along(const Value& x, const Axes& axes) {
  require(count_along(x, axes) != 0, "an axis of size 0 has no greatest or least element");
  return x;
}

Value position_of_extreme(std::string_view name, const Operand& x, std::optional<std::int64_t> axis,
                          bool keep_dims, Tie tie, bool is_greatest) {
  return operation(name, {x}, [&] {
    const Value whole = array_of(x);
    const Value array = axis ? whole : flatten(whole);
    const std::int64_t along = resolve_axis(axis.value_or(0), array.rank());
    not_empty_along(array, along);
    const ExtremeSearch search{is_greatest, tie};
    const Value indices = iota(array.dims(), along, index_type(array.dim(along)));
    const Value position =
        reduce_with({array, indices}, search.initial(array.dtype(), array.dim(along)), {along}, search)[1];
    return with_kept_axes(position, axis ? Dims{along} : sequence(0, whole.rank()), keep_dims);
  });
}

Value running(const Value& x, std::int64_t axis, bool reverse, BinaryOperation combine) {
  const auto step = [&](const Values& pair) { return Values{combine(pair[0], pair[1])}; };
  const Value wide = astype(x, accumulator_type(x.dtype()));
  return astype(prefix_scan({wide}, resolve_axis(axis, x.rank()), reverse, step).front(), x.dtype());
}

Value as_number(const Operand& x) { return array_of(x, numeric_type(x.type().dtype())); }

}  // namespace

Value sum(const Operand& x, const Axes& axes, bool keep_dims) {
  return operation("sum", {x}, [&] { return accumulated(array_of(x), axes, keep_dims, 0, add); });
}

Value prod(const Operand& x, const Axes& axes, bool keep_dims) {
  return operation("prod", {x}, [&] { return accumulated(array_of(x), axes, keep_dims, 1, multiply); });
}

Value max(const Operand& x, const Axes& axes, bool keep_dims) {
  return operation("max", {x}, [&] {
    return reduced(not_empty_along(array_of(x), axes), axes, keep_dims, lowest_of(x.type().dtype()), maximum);
  });
}

Value min(const Operand& x, const Axes& axes, bool keep_dims) {
  return operation("min", {x}, [&] {
    return reduced(not_empty_along(array_of(x), axes), axes, keep_dims, highest_of(x.type().dtype()),
                   minimum);
  });
}

Value all(const Operand& x, const Axes& axes, bool keep_dims) {
  return operation("all", {x}, [&] {
    return reduced(array_of(x, DType::boolean), axes, keep_dims, constant(true), logical_and);
  });
}

Value any(const Operand& x, const Axes& axes, bool keep_dims) {
  return operation("any", {x}, [&] {
    return reduced(array_of(x, DType::boolean), axes, keep_dims, constant(false), logical_or);
  });
}

Value mean(const Operand& x, const Axes& axes, bool keep_dims) {
  return operation("mean", {x}, [&] {
    const DType result = inexact_type(x.type().dtype());
    const Value wide = array_of(x, accumulator_type(result));
    return astype(sum(wide, axes, keep_dims) / count_along(wide, axes), result);
  });
}

Value variance(const Operand& x, const Axes& axes, bool keep_dims, double correction) {
  return operation("variance", {x}, [&] {
    const DType result = inexact_type(x.type().dtype());
    const Value wide = array_of(x, accumulator_type(result));
    const Value centered = wide - mean(wide, axes, true);
    const double freedom = std::max(static_cast<double>(count_along(wide, axes)) - correction, 0.0);
    return astype(sum(real(centered * conj(centered)), axes, keep_dims) / freedom, real_type(result));
  });
}

Value stddev(const Operand& x, const Axes& axes, bool keep_dims, double correction) {
  return operation("stddev", {x}, [&] {
    const DType result = inexact_type(x.type().dtype());
    const Value wide = array_of(x, accumulator_type(result));
    return astype(sqrt(variance(wide, axes, keep_dims, correction)), real_type(result));
  });
}

Value argmax(const Operand& x, std::optional<std::int64_t> axis, bool keep_dims, Tie tie) {
  return position_of_extreme("argmax", x, axis, keep_dims, tie, true);
}

Value argmin(const Operand& x, std::optional<std::int64_t> axis, bool keep_dims, Tie tie) {
  return position_of_extreme("argmin", x, axis, keep_dims, tie, false);
}

Value cumsum(const Operand& x, std::int64_t axis, bool reverse) {
  return operation("cumsum", {x}, [&] { return running(as_number(x), axis, reverse, add); });
}

Value cumprod(const Operand& x, std::int64_t axis, bool reverse) {
  return operation("cumprod", {x}, [&] { return running(as_number(x), axis, reverse, multiply); });
}

Value cummax(const Operand& x, std::int64_t axis, bool reverse) {
  return operation("cummax", {x}, [&] { return running(array_of(x), axis, reverse, maximum); });
}

Value cummin(const Operand& x, std::int64_t axis, bool reverse) {
  return operation("cummin", {x}, [&] { return running(array_of(x), axis, reverse, minimum); });
}

}  // namespace hilo
