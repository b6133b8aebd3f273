#include "kernels/fused/attention_call.hpp"

#include <algorithm>
#include <limits>

#include "core/fail.hpp"
#include "kernels/fused/arguments.hpp"

namespace hilo::kernels::fused {
namespace {

/// The batch axes, then the rows and the columns.
using PerAxis = std::array<Index, most_batch_axes + 2>;

/// The elements of one array that a call uses.
struct Reach {
  Reach(const HostCall& call, const std::string& role, const PerBatchAxis& batch, std::size_t rank,
        Index rows, Index columns)
      : offset(call.has_attribute(role + "_offset") ? call.integer(role + "_offset") : 0) {
    const auto given =
        Arguments(call).list(role + "_strides", rank + 2, 0, std::numeric_limits<Index>::max());
    std::ranges::copy(batch, sizes.begin());
    std::ranges::copy_n(given.begin(), std::ssize(given) - 2, strides.begin());
    std::ranges::copy(std::array{rows, columns}, sizes.end() - 2);
    std::ranges::copy(std::span(given).last(2), strides.end() - 2);
    // A stride that is never taken may be anything, and then 1 is the fastest.
    for (std::size_t axis = 0; axis < sizes.size(); ++axis)
      strides[axis] = sizes[axis] == 1 ? 1 : strides[axis];
  }

  bool is_empty() const { return std::ranges::count(sizes, 0) > 0; }

  bool is_inside(Index count) const {
    if (offset < 0 || offset >= count) return false;
    Index last = offset;
    for (std::size_t axis = 0; axis < sizes.size(); ++axis)
      last += checked_product({sizes[axis] - 1, strides[axis]});
    return last < count;
  }

  /// Whether it reaches each of as many elements once.
  bool is_dense() const {
    std::array<std::pair<Index, Index>, std::tuple_size_v<PerAxis>> axes;
    for (std::size_t axis = 0; axis < sizes.size(); ++axis) axes[axis] = {strides[axis], sizes[axis]};
    std::ranges::sort(axes);
    Index covered = 1;
    for (const auto& [stride, size] : axes) {
      if (size > 1 && stride != covered) return false;
      covered *= size;
    }
    return true;
  }

  template <class T>
  MatrixBatch<T> in(const InputView& array, T* data, std::string_view role) const {
    if (is_empty()) return {};
    if (!is_inside(static_cast<Index>(array.element_count())))
      fail(ErrorCode::invalid_argument, "the offset and strides of {} reach outside its {}", role,
           array.type());
    MatrixBatch<T> matrices{{data + offset, strides[most_batch_axes], strides.back()}};
    std::ranges::copy_n(strides.begin(), most_batch_axes, matrices.strides.begin());
    return matrices;
  }

  Index offset;
  PerAxis sizes = {};
  PerAxis strides = {};
};

}  // namespace

AttentionCall::AttentionCall(const HostCall& call) {
  Arguments arguments(call);
  const std::size_t rank = std::min(call.integers("batch").size(), most_batch_axes);
  batch.fill(1);
  std::ranges::copy(arguments.list("batch", rank, 0), batch.begin());
  for (const Index size : batch) heads = checked_product({heads, size});
  queries = arguments.size("queries");
  keys = arguments.size("keys");
  depth = arguments.size("depth");
  value_depth = arguments.size("value_depth");
  scale = arguments.real_or("scale", 1);
  fill = arguments.real_or("fill", -std::numeric_limits<float>::infinity());
  is_bias_last = arguments.flag("bias") && arguments.flag("bias_last");
  zeroes_empty_rows = arguments.flag("zero_empty_rows");

  const auto take = [&](const std::string& role, Index rows, Index columns) {
    const InputView& array = arguments.take(role);
    return Reach(call, role, batch, rank, rows, columns).in(array, array.values<float>().data(), role);
  };
  q = take("q", queries, depth);
  k = take("k", keys, depth);
  v = take("v", keys, value_depth);
  if (arguments.flag("bias")) bias = take("bias", queries, keys);
  if (arguments.flag("mask")) {
    const InputView& array = arguments.take("mask", DType::boolean);
    mask = Reach(call, "mask", batch, rank, queries, keys)
               .in(array, reinterpret_cast<const std::int8_t*>(array.bytes().data()), "mask");
  }
  arguments.require_no_more();

  float* values = arguments.result(0, checked_product({heads, queries, value_depth}));
  const Reach written(call, "result", batch, rank, queries, value_depth);
  if (!written.is_empty() && !written.is_dense())
    fail(ErrorCode::invalid_argument, "the result's strides are not a transposition of a dense array");
  result = written.in(call.result(0), values, "the result");
}

PerBatchAxis AttentionCall::index_of(Index head) const {
  PerBatchAxis index{};
  for (std::size_t axis = most_batch_axes; axis-- > 0;) {
    if (batch[axis] == 1) continue;
    index[axis] = head % batch[axis];
    head /= batch[axis];
  }
  return index;
}

}  // namespace hilo::kernels::fused
