// Each of these replaces all that it finds in `main`.
#pragma once

#include "passes/fusion/rewriter.hpp"

namespace hilo::passes::fusion {

// Below these sizes, what XLA generates is faster than a call.
/// Multiplications, in a product, a convolution or the scores of attention.
inline constexpr double least_multiplications = 8192;
/// Elements read by a norm, a softmax or a pool.
inline constexpr Index least_elements = 256;
/// Along the axis that a kernel fills its vectors from.
inline constexpr Index least_columns = 4;
/// Of a product. XLA turns a shorter sum into one elementwise loop.
inline constexpr Index least_depth = 8;

/// For a norm or a softmax. Each row has a fixed cost, which XLA avoids by working across short rows.
constexpr bool suits_row_kernels(Index rows, Index columns, Index shortest_of_many) {
  return rows * columns >= least_elements && columns >= (rows <= 128 ? least_columns : shortest_of_many);
}

void fuse_products(Rewriter& rewriter);
void fuse_convolutions(Rewriter& rewriter);
void fuse_pools(Rewriter& rewriter);
void fuse_attention(Rewriter& rewriter);
void fuse_softmaxes(Rewriter& rewriter);
void fuse_norms(Rewriter& rewriter);
/// Last: lets the ops between two calls work in the layout of the first, so that the transposes cancel.
void remove_transposes(Rewriter& rewriter);

/// The product of sizes, which may be too great for an integer.
inline double work_of(std::initializer_list<Index> sizes) {
  double work = 1;
  for (const Index size : sizes) work *= static_cast<double>(size);
  return work;
}

}  // namespace hilo::passes::fusion
