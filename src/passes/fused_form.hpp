// The custom calls of the fused CPU kernels. Compiled code in bundles holds these spellings and these packed
// layouts for ever: a change of meaning needs a new target, attribute or format name.
//
// All are pure typed calls (`api_version = 4`) whose attributes are the entries of `backend_config`. Sizes
// are integers, lists are `array<i64: ...>`, and flags are booleans. What is in [brackets] below may be left
// out. An optional operand is present when the flag of its name is true, and operands keep the order shown.
// Arrays are row-major f32 unless stated. Where an array is given as a count of elements, any dimensions will
// do, so no reshape is needed around a call. No result may alias an operand.
//
// A result is that of the unfused ops, up to rounding and the order of sums. NaN and infinities go where IEEE
// arithmetic takes them (0 times infinity is NaN, a maximum keeps NaN), and no further. Denormals are flushed
// as in XLA's own code. Any size may be 0, except a window's. Sizes in attributes are below 2^31.
#pragma once

#include <array>
#include <cstdint>
#include <hilo/options.hpp>
#include <string_view>

namespace hilo::passes::fused {

/// Rearranges weights for `linear` and `convolution`.
///   operands    one or more matrices, depth x n each, which are set side by side in order
///   result      ui8, `packed_bytes(format, depth, columns)`, where `columns` is the sum of the n
///   attributes  format; [transposed]: every operand is n x depth
/// The result holds no address, and is the same on every processor. With "int8", a column that has a NaN or
/// an infinity becomes all NaN.
inline constexpr std::string_view pack_target = "hilo.pack_matrix";

/// With p = (x w + bias) * scale + shift: activation(p) + residual, or activation(p + residual) with
/// `residual_first`.
///   operands    x: rows * depth elements; w: packed; [bias], [scale], [shift]: columns each;
///               [residual: rows * columns]
///   result      rows * columns elements
///   attributes  format, depth, columns; [bias], [scale], [shift], [residual], [residual_first],
///               [activation], [low], [high]
inline constexpr std::string_view linear_target = "hilo.linear";

/// A convolution with channels last, followed by all that follows the product in `linear`.
///   operands    x: batch x height x width x channels; w: packed; then as for `linear`
///   result      batch x height' x width' x features, with the sizes that stablehlo.convolution gives
///   attributes  format; window: 2 sizes; [strides: 2]; [dilations: 2, of the window];
///               [padding: top, bottom, left, right; zeros, and a negative amount crops]; [groups];
///               and the optional ones of `linear`
/// w is `pack_target` of the HWIO kernel reshaped to (window area * channels / groups) x features, whatever
/// the groups, strides and image size: the kernel picks its algorithm on each call. For one spatial
/// dimension, make the height 1.
inline constexpr std::string_view convolution_target = "hilo.convolution";

/// Pooling with channels last.
///   operand     batch x height x width x channels
///   result      batch x height' x width' x channels, with the sizes that stablehlo.reduce_window gives
///   attributes  window, [strides], [dilations], [padding], as for `convolution`
/// The maximum pads with minus infinity. The average pads with zeros, and divides the sum by the real number
/// [divisor] (so 1 gives the sum), or without it by the count of the window's elements that are not padding.
inline constexpr std::string_view max_pool_target = "hilo.max_pool";
inline constexpr std::string_view average_pool_target = "hilo.average_pool";

/// For each index of the batch axes: softmax(select(mask, scale * q k^T + bias, fill)) v, over the keys.
///   operands    q, k, v, [bias], [mask: i1]: any shapes, and one array may serve as several
///   result      product(batch) * queries * value_depth elements
///   attributes  batch: 0 to 6 sizes; queries, keys, depth, value_depth; [scale: real, 1]; [bias]; [mask];
///               [fill: real, minus infinity]; [bias_last: the bias is added after the select];
///               [zero_empty_rows];
///               q_strides, k_strides, v_strides, result_strides, [bias_strides], [mask_strides];
///               [q_offset], [k_offset], [v_offset], [bias_offset], [mask_offset]
/// An array's element is at its offset plus the sum of indices times strides, in elements. There is a stride
/// for each batch axis and then for two more: q (queries, depth), k (keys, depth), v (keys, value_depth), the
/// result (queries, value_depth), bias and mask (queries, keys). Strides are not negative, 0 broadcasts, and
/// grouped heads are two batch axes. The result's strides must be a transposition of a dense array. A last
/// stride of 1 is fastest, but any will do.
///
/// The softmax is exp(s - max s) / sum. So a row that is masked whole is uniform if `fill` is finite, and a
/// row whose scores are all minus infinity is NaN; with `zero_empty_rows` its weights are 0 instead, as in
/// PyTorch. A masked key's k is ignored, but a NaN or an infinity in its v still reaches the result.
inline constexpr std::string_view attention_target = "hilo.attention";

/// With s = x + residual, along rows: (s - mean s) / sqrt(variance s + epsilon) * gamma + beta. The RMS norm
/// is s / sqrt(mean s^2 + epsilon) * gamma + beta.
///   operands    x: rows * columns elements; [residual: the same]; [gamma: columns]; [beta: columns]
///   results     rows * columns elements; [s, if the call has a second result]
///   attributes  columns; epsilon: real; [residual], [gamma], [beta]
inline constexpr std::string_view layer_norm_target = "hilo.layer_norm";
inline constexpr std::string_view rms_norm_target = "hilo.rms_norm";

/// exp(x - max x) / sum, along rows.
///   operand, result  rows * columns elements
///   attributes       columns
inline constexpr std::string_view softmax_target = "hilo.softmax";

/// The string attribute "activation" holds one of `activation_names`, which are in this order.
enum class Activation : std::uint8_t {
  none,
  relu,          ///< max(x, 0)
  clamp,         ///< min(max(x, low), high), with the real attributes [low] and [high], never NaN
  gelu,          ///< x (1 + erf(x / sqrt 2)) / 2. Like the next three, it is NaN at minus infinity.
  gelu_tanh,     ///< x (1 + tanh(sqrt(2 / pi) (x + 0.044715 x^3))) / 2
  gelu_sigmoid,  ///< x sigmoid(1.702 x)
  silu,          ///< x sigmoid(x)
  tanh,
  sigmoid,
};

inline constexpr std::array<std::string_view, 9> activation_names = {
    "none", "relu", "clamp", "gelu", "gelu_tanh", "gelu_sigmoid", "silu", "tanh", "sigmoid"};

constexpr std::string_view name_of(Activation activation) {
  return activation_names[static_cast<std::size_t>(activation)];
}

/// The string attribute "format".
constexpr std::string_view format_name(Precision precision) {
  return precision == Precision::f32 ? "f32" : precision == Precision::bf16 ? "bf16" : "int8";
}

/// Packed weights are panels of this many columns, one after another, with zeros wherever they are padded.
///   f32   depth rows of 16 floats
///   bf16  depth / 2 rows, rounded up, of 16 pairs: the values of rows 2i and 2i + 1, rounded to nearest even
///   int8  16 float scales, then depth rows of 16 signed bytes, padded to a multiple of 64 bytes
inline constexpr std::int64_t panel_columns = 16;

constexpr std::int64_t panel_bytes(Precision format, std::int64_t depth) {
  if (format == Precision::f32) return 64 * depth;
  return 64 * (format == Precision::bf16 ? (depth + 1) / 2 : 1 + (depth + 3) / 4);
}

constexpr std::int64_t packed_bytes(Precision format, std::int64_t depth, std::int64_t columns) {
  return (columns + panel_columns - 1) / panel_columns * panel_bytes(format, depth);
}

/// For the keys of caches that hold packed weights. It changes when `pack_target` would give other bytes.
inline constexpr std::string_view layout_tag = "panels16.1";

/// Each includes those before it.
enum class InstructionSet : std::uint8_t { none, avx2, avx512, avx512bf16 };

/// The best that this processor has kernels for, but no more than the variable HILO_MAX_ISA names. It is
/// found once. Throws if the variable names none of them.
InstructionSet instruction_set();

/// Without kernels every call above fails, so a program must be left to XLA.
inline bool has_kernels() { return instruction_set() != InstructionSet::none; }

}  // namespace hilo::passes::fused
