// A call of the attention kernel, read and checked.
#pragma once

#include <array>
#include <hilo/host_call.hpp>

#include "kernels/fused/routines.hpp"

namespace hilo::kernels::fused {

template <class T>
struct StridedMatrix {
  T& at(Index row, Index column) const { return data[row * row_stride + column * column_stride]; }
  StridedMatrix from_row(Index row) const { return {data + row * row_stride, row_stride, column_stride}; }
  StridedMatrix transposed() const { return {data, column_stride, row_stride}; }

  T* data;
  Index row_stride;
  Index column_stride;
};

inline constexpr std::size_t most_batch_axes = 6;
/// Something for each batch axis. Those that a call lacks have the size 1.
using PerBatchAxis = std::array<Index, most_batch_axes>;

/// A matrix for each index of the batch axes. An absent one is null, with strides of 0.
template <class T>
struct MatrixBatch {
  StridedMatrix<T> operator[](const PerBatchAxis& index) const {
    StridedMatrix<T> matrix = first;
    for (std::size_t axis = 0; axis < most_batch_axes; ++axis) matrix.data += index[axis] * strides[axis];
    return matrix;
  }

  StridedMatrix<T> first = {};
  PerBatchAxis strides = {};
};

struct AttentionCall {
  /// Throws unless every element that the strides reach is inside its array.
  explicit AttentionCall(const HostCall& call);

  /// Heads are numbered along the batch axes, the last fastest.
  PerBatchAxis index_of(Index head) const;

  PerBatchAxis batch;
  Index heads = 1;
  Index queries;
  Index keys;
  Index depth;
  Index value_depth;
  float scale;
  float fill;
  bool is_bias_last;
  bool zeroes_empty_rows;
  MatrixBatch<const float> q;
  MatrixBatch<const float> k;
  MatrixBatch<const float> v;
  MatrixBatch<const float> bias;
  MatrixBatch<const std::int8_t> mask;
  MatrixBatch<float> result;
};

}  // namespace hilo::kernels::fused
