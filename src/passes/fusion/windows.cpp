// Convolutions and pooling. Their kernels want channels last, so other layouts get a transpose on each side.
#include <algorithm>
#include <limits>

#include "core/text.hpp"
#include "passes/fusion/epilogue.hpp"
#include "passes/fusion/patterns.hpp"
#include "passes/fusion/scalars.hpp"
#include "trace/transforms/geometry.hpp"

namespace hilo::passes::fusion {
namespace {

using transforms::concatenated;
using transforms::Convolution;
using transforms::picked;
using transforms::product;
using transforms::Window;

constexpr Index least_transposed_channels = 16;

/// The roles of an image's dimensions. With one spatial dimension, the height is 1.
struct ImageAxes {
  Dims batch;
  Dims spatial;
  Dims channels;

  ArrayAccess channels_last(ir::Value* array) const {
    return whole(array, {batch, Dims(spatial.begin(), spatial.end() - 1), {spatial.back()}, channels});
  }
  ArrayAccess pixels_by_channels(ir::Value* array) const {
    return whole(array, {concatenated(batch, spatial), channels});
  }
};

Dims dims_of(const ArrayAccess& access) {
  Dims dims;
  for (const Axis& axis : access.axes) dims.push_back(size_of(axis));
  return dims;
}

bool suits_kernels(const Window& window) {
  const auto fits = [](const Dims& list) {
    return std::ranges::all_of(list, [](Index n) { return n >= -largest_size && n <= largest_size; });
  };
  return (window.sizes.size() == 1 || window.sizes.size() == 2) &&
         window.base_dilations == Dims(window.sizes.size(), 1) && fits(window.sizes) &&
         fits(window.strides) && fits(window.dilations) && fits(window.low) && fits(window.high);
}

Call window_call(std::string_view target, const ArrayAccess& image, const Window& window) {
  const auto in_two = [](const Dims& list, Index fill) {
    return list.size() == 2 ? list : Dims{fill, list[0]};
  };
  const Dims low = in_two(window.low, 0);
  const Dims high = in_two(window.high, 0);
  Call call{target,
            formatted("{} by {}", joined(dims_of(image), "x"), joined(in_two(window.sizes, 1), "x")),
            {gathered(image)}};
  call.set("window", in_two(window.sizes, 1));
  call.set("strides", in_two(window.strides, 1));
  call.set("dilations", in_two(window.dilations, 1));
  call.set("padding", Dims{low[0], high[0], low[1], high[1]});
  return call;
}

// Moves the zeros that a pad puts around the image into the window.
ir::Value* without_padding(ir::Value* image, const Dims& spatial, Window& window) {
  const ir::Op* pad = image->produced_by(OpKind::pad);
  if (pad == nullptr || transforms::constant_of(pad->operand(1)) != 0 ||
      pad->operand(0)->type().element_count() == 0) {
    return image;
  }
  const Dims& low = pad->attribute("edge_padding_low").as_integers();
  const Dims& high = pad->attribute("edge_padding_high").as_integers();
  for (Index i = 0; i < std::ssize(low); ++i) {
    const bool is_taken =
        transforms::contains(spatial, i) ? low[i] >= 0 && high[i] >= 0 : low[i] == 0 && high[i] == 0;
    if (!is_taken || pad->attribute("interior_padding").as_integers()[i] != 0) return image;
  }
  for (std::size_t i = 0; i < spatial.size(); ++i) {
    window.low[i] += low[spatial[i]];
    window.high[i] += high[spatial[i]];
  }
  return pad->operand(0);
}

bool reverses_window(const ir::Op& op) {
  return std::ranges::count(op.attribute("window_reversal").as_integers(), 0) !=
         std::ssize(op.attribute("window_reversal").as_integers());
}

void fuse_convolution(Rewriter& rewriter, const ir::Op& op) {
  const auto is_usable = [](const ir::Value* value) {
    return is_f32(value) && value->type().element_count() > 0;
  };
  if (!std::ranges::all_of(op.operands(), is_usable) || !rewriter.is_weight(op.operand(1)) ||
      reverses_window(op))
    return;
  Convolution form = Convolution::of(op);
  ir::Value* input = without_padding(op.operand(0), form.input.spatial, form.window);
  if (form.batch_groups != 1 || !suits_kernels(form.window)) return;
  const ImageAxes output{{form.output.batch}, form.output.spatial, {form.output.feature}};
  const auto image =
      covering(ImageAxes{{form.input.batch}, form.input.spatial, {form.input.feature}}.channels_last(input));
  const auto weights = covering(
      whole(op.operand(1), {concatenated(form.kernel.spatial, {form.kernel.feature}), {form.kernel.batch}}));
  if (!image || !weights) return;
  const Dims dims = dims_of(output.channels_last(op.result()));
  if (dims[3] < least_columns || work_of({product(dims), size_of(weights->axes[0])}) < least_multiplications)
    return;

  const Epilogue epilogue = epilogue_of(rewriter, output.pixels_by_channels(op.result()));
  const Scope scope = rewriter.before(epilogue.result.array);
  Call call = window_call(fused::convolution_target, *image, form.window);
  call.sizes += formatted(" to {}", joined(dims, "x"));
  call.set("groups", form.feature_groups);
  if (form.feature_groups > 1) call.parts.push_back(counted(form.feature_groups, "group"));
  rewriter.add_weights(call, {*weights}, op);
  finish_call(rewriter, std::move(call), epilogue, dims);
}

// The channels are the dimensions that the window leaves alone and that are innermost where the array comes
// from, so that no transpose is needed.
std::optional<ImageAxes> pooled_axes(ir::Value* array, const Window& window) {
  ImageAxes axes;
  for (Index i = 0; i < std::ssize(window.sizes); ++i) {
    if (window.sizes[i] != 1 || window.strides[i] != 1 || window.base_dilations[i] != 1 ||
        window.low[i] != 0 || window.high[i] != 0) {
      axes.spatial.push_back(i);
    }
  }
  const std::optional<ArrayAccess> source = covering(whole(array));
  if (axes.spatial.empty() || !source) return std::nullopt;
  Index least_spatial_stride = std::numeric_limits<Index>::max();
  for (const Index i : axes.spatial) {
    for (const Run& run : source->axes[i]) least_spatial_stride = std::min(least_spatial_stride, run.stride);
  }
  for (const Index i : transforms::other_axes(std::ssize(window.sizes), axes.spatial)) {
    const bool is_inner = !source->axes[i].empty() && source->axes[i][0].stride < least_spatial_stride;
    (is_inner ? axes.channels : axes.batch).push_back(i);
  }
  // Channels first. The transposes pay only if the vectors are full.
  if (axes.channels.empty() && size_of(axis_over(array, axes.batch)) >= least_transposed_channels)
    std::swap(axes.channels, axes.batch);
  return axes;
}

// JAX writes cumulative sums and maxima as windows, which XLA turns into something faster.
bool is_cumulative(const Window& window, const Dims& sizes) {
  return window.sizes == sizes && sizes.size() == 1 &&
         std::max(window.low[0], window.high[0]) == sizes[0] - 1;
}

void fuse_pool(Rewriter& rewriter, const ir::Op& op) {
  const std::optional<OpKind> combiner = transforms::combiner_of(op.region());
  const std::optional<double> initial = transforms::constant_of(op.operand(1));
  const bool is_sum = combiner == OpKind::add && initial == 0;
  const bool is_maximum = combiner == OpKind::maximum && initial == -std::numeric_limits<double>::infinity();
  ir::Value* input = op.operand(0);
  if (!(is_sum || is_maximum) || !is_f32(input) || input->type().element_count() < least_elements) return;
  Window window = Window::of(op);
  const std::optional<ImageAxes> axes = pooled_axes(input, window);
  if (!axes) return;
  for (Dims* list :
       {&window.sizes, &window.strides, &window.base_dilations, &window.dilations, &window.low, &window.high})
    *list = picked(*list, axes->spatial);
  if (!suits_kernels(window) || is_cumulative(window, picked(dims_of(input->type()), axes->spatial))) return;
  const std::optional<ArrayAccess> image = covering(axes->channels_last(input));
  if (!image || size_of(image->axes[3]) < least_columns) return;

  const ir::Op* division = is_sum ? only_user(op.result()) : nullptr;
  const std::optional<double> divisor = division != nullptr && division->is(OpKind::divide)
                                            ? transforms::constant_of(division->operand(1))
                                            : std::nullopt;
  const bool is_average = divisor && *divisor >= 1 && *divisor <= largest_size;
  const ArrayAccess result = axes->channels_last(is_average ? division->result() : op.result());
  const Scope scope = rewriter.before(result.array);
  Call call = window_call(is_sum ? fused::average_pool_target : fused::max_pool_target, *image, window);
  if (is_sum) call.set_real("divisor", is_average ? *divisor : 1);
  if (is_sum && !is_average) call.parts.emplace_back("sum only");
  rewriter.replace(result.array, scattered(rewriter.add(std::move(call), {dims_of(result)})[0], result));
}

}  // namespace

void fuse_convolutions(Rewriter& rewriter) {
  rewriter.for_each({OpKind::convolution}, [&](const ir::Op& op) { fuse_convolution(rewriter, op); });
}

void fuse_pools(Rewriter& rewriter) {
  rewriter.for_each({OpKind::reduce_window}, [&](const ir::Op& op) { fuse_pool(rewriter, op); });
}

}  // namespace hilo::passes::fusion
