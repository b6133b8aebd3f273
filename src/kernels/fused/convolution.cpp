// A convolution is a product whose rows are gathered from the windows, unless a faster way fits it.

#include "core/fail.hpp"
#include "kernels/fused/image.hpp"
#include "kernels/fused/kernels.hpp"
#include "kernels/fused/product.hpp"
#include "kernels/fused/winograd.hpp"

namespace hilo::kernels::fused {
namespace {

bool is_pointwise(const Axis& axis) {
  return axis.window == 1 && axis.stride == 1 && axis.padding_before == 0 && axis.outputs == axis.inputs;
}

// One row for each window of the run, which holds `channels` values of every tap.
void gather_run(const WindowRun& run, Index first_channel, Index channels, Index row,
                const RowWriter& writer) {
  const Index taps_across = run.across.end - run.across.first;
  if (taps_across < run.across.count || run.down.end - run.down.first < run.down.count)
    writer.zero(row, run.windows);
  const Index adjacent_taps = run.across.step == channels ? taps_across : 1;
  for (Index y = run.down.first; y < run.down.end; ++y) {
    for (Index x = run.across.first; x < run.across.end; x += adjacent_taps) {
      const Index offset = (y - run.down.first) * run.down.step + (x - run.across.first) * run.across.step;
      writer.copy({run.source + offset + first_channel, run.window_step},
                  {row, run.windows, (y * run.across.count + x) * channels, adjacent_taps * channels});
    }
  }
}

void convolve_depthwise(const HostCall& call, const Routines& routines, const Image& image,
                        const Product& product) {
  const Index channels = image.channels;
  share_rows(call, image.windows(), 4 * (image.window_area() + 4) * channels, [&](Index first, Index count) {
    float* sums = thread_scratch(count * channels);
    image.for_each_run(first, count, [&](Index window, const WindowRun& run) {
      routines.depthwise(run, channels, product.weights, sums + (window - first) * channels);
    });
    routines.finish(product.epilogue, {sums, channels}, {first, count, 0, channels});
  });
}

}  // namespace

void convolution(const HostCall& call, const Routines& routines) {
  Arguments arguments(call);
  const Image image(call, arguments);
  const Index features = image.result_channels;
  const Index groups = call.has_attribute("groups") ? arguments.size("groups") : 1;
  if (groups == 0 || image.channels % groups != 0 || features % groups != 0) {
    fail(ErrorCode::invalid_argument, "{} and {} do not divide into {}", counted(image.channels, "channel"),
         counted(features, "feature"), counted(groups, "group"));
  }
  const Index group_channels = image.channels / groups;
  const Index depth = image.window_area() * group_channels;
  Product product{.rows = image.windows(),
                  .depth = depth,
                  .columns = features,
                  .groups = groups,
                  .weights = arguments.take_packed(depth, features),
                  .epilogue = arguments.take_epilogue(image.windows(), features)};
  arguments.require_no_more();
  if (product.rows == 0 || features == 0) return;

  if (groups == image.channels && groups == features)
    return convolve_depthwise(call, routines, image, product);
  if (groups == 1 && winograd_pays(routines, image, product.weights.format) &&
      convolve_by_winograd(call, routines, image, product.weights, product.epilogue)) {
    return;
  }
  if (depth == 0 || (groups == 1 && is_pointwise(image.down) && is_pointwise(image.across))) {
    product.dense = image.data;
  } else {
    product.gather = [&](Index group, Index first, Index count, const RowWriter& writer) {
      image.for_each_run(first, count, [&](Index window, const WindowRun& run) {
        gather_run(run, group * group_channels, group_channels, window - first, writer);
      });
    };
  }
  compute(call, routines, product);
}

}  // namespace hilo::kernels::fused
