// The parts of neural networks. Floats narrower than f32 are summed and normalised in f32.
#pragma once

#include <cstdint>
#include <hilo/ops/products.hpp>
#include <hilo/value.hpp>
#include <optional>
#include <tuple>

namespace hilo {

HILO_API Value relu(const Operand& x);
HILO_API Value silu(const Operand& x);
HILO_API Value softplus(const Operand& x);
/// The exact function, and its usual approximation.
HILO_API Value gelu(const Operand& x);
HILO_API Value gelu_tanh(const Operand& x);

HILO_API Value softmax(const Operand& x, const Axes& axes = -1);
HILO_API Value log_softmax(const Operand& x, const Axes& axes = -1);
HILO_API Value logsumexp(const Operand& x, const Axes& axes = {}, bool keep_dims = false);

/// `scale` and `bias` are broadcast with `x`; 1 and 0 leave them out.
HILO_API Value layer_norm(const Operand& x, const Operand& scale, const Operand& bias, double epsilon = 1e-5,
                          const Axes& axes = -1);
HILO_API Value rms_norm(const Operand& x, const Operand& scale, double epsilon = 1e-6, const Axes& axes = -1);
/// The other operands have one element for each channel, which is `axis` of `x`.
HILO_API Value batch_norm(const Operand& x, const Operand& scale, const Operand& bias, const Operand& mean,
                          const Operand& variance, double epsilon = 1e-5, std::int64_t axis = -1);
/// Normalises by the batch's own mean and variance, and gives those too.
HILO_API std::tuple<Value, Value, Value> batch_norm_training(const Operand& x, const Operand& scale,
                                                             const Operand& bias, double epsilon = 1e-5,
                                                             std::int64_t axis = -1);

struct AttentionOptions {
  /// Broadcast with the scores, `[..., queries, keys]`. A boolean mask is true where a query may look; any
  /// other is added. A query that may look nowhere gets the mean of the values.
  Value mask = {};
  /// Query `i` may look at the keys up to `i`.
  bool causal = false;
  /// By default, one over the square root of the number of features.
  std::optional<double> scale = {};
  ProductPrecision precision = ProductPrecision::highest;
};

/// Scaled dot-product attention. Each operand is `[..., positions, features]`; the leading axes, such as
/// batch and heads, are broadcast.
HILO_API Value attention(const Operand& queries, const Operand& keys, const Operand& values,
                         const AttentionOptions& options = {});

}  // namespace hilo
