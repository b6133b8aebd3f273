// Each of these replaces all that it finds in `main`.
#pragma once

#include "passes/fusion/rewriter.hpp"

namespace hilo::passes::fusion {

// Below these sizes, what XLA generates is done before a kernel has been called.
/// Multiplications, in a product, a convolution or the scores of attention.
inline constexpr double least_multiplications = 8192;
/// Elements read by a norm, a softmax or a pool.
inline constexpr Index least_elements = 256;
/// Along the axis that a kernel fills its vectors from.
inline constexpr Index least_columns = 4;

void fuse_products(Rewriter& rewriter);
void fuse_convolutions(Rewriter& rewriter);
void fuse_pools(Rewriter& rewriter);
void fuse_attention(Rewriter& rewriter);
void fuse_softmaxes(Rewriter& rewriter);
void fuse_norms(Rewriter& rewriter);

/// The product of sizes, which may be too great for an integer.
inline double work_of(std::initializer_list<Index> sizes) {
  double work = 1;
  for (const Index size : sizes) work *= static_cast<double>(size);
  return work;
}

}  // namespace hilo::passes::fusion
