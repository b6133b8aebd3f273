#include "kernels/fused/image.hpp"

#include "core/fail.hpp"

namespace hilo::kernels::fused {
namespace {

void require_images(const InputView& array, std::string_view role) {
  require_array(array, role, DType::f32);
  if (array.dims().size() == 4 && std::ranges::max(array.dims()) <= largest_size) return;
  fail(ErrorCode::invalid_argument, "{} must be batch x height x width x channels, but is {}", role,
       array.type());
}

}  // namespace

Taps Axis::taps_of(Index output, Index unit) const {
  const Index start = start_of(output);
  const Index first = start >= 0 ? 0 : std::min(divide_up(-start, dilation), window);
  const Index end = start + (window - 1) * dilation < inputs ? window : divide_up(inputs - start, dilation);
  // A distance beyond the image is never gone, and might overflow.
  return {first, std::max(first, end), window, std::min(dilation, inputs) * unit};
}

Index Axis::alike_from(Index output) const {
  const Index start = start_of(output);
  const Index room = inputs - 1 - (start + (window - 1) * dilation);
  return start < 0 || room < 0 ? 1 : std::min(room / stride + 1, outputs - output);
}

Image::Image(const HostCall& call, Arguments& arguments) {
  const InputView& x = arguments.take("x");
  const InputView& result = call.result(0);
  require_images(x, "x");
  require_images(result, "the result");
  const auto list_or = [&](std::string_view name, std::size_t count, Index absent, Index least) {
    return call.has_attribute(name) ? arguments.list(name, count, least) : std::vector(count, absent);
  };
  const auto window = arguments.list("window", 2, 1);
  const auto strides = list_or("strides", 2, 1, 1);
  const auto dilations = list_or("dilations", 2, 1, 1);
  const auto padding = list_or("padding", 4, 0, -largest_size);
  const auto axis = [&](std::size_t i) {
    const Index inputs = x.dims()[1 + i];
    const Index room = inputs + padding[2 * i] + padding[2 * i + 1] - 1 - (window[i] - 1) * dilations[i];
    return Axis{inputs,        room < 0 ? 0 : room / strides[i] + 1, window[i], strides[i], dilations[i],
                padding[2 * i]};
  };
  data = x.values<float>().data();
  batch = x.dims()[0];
  channels = x.dims()[3];
  result_channels = result.dims()[3];
  down = axis(0);
  across = axis(1);
  if (!std::ranges::equal(result.dims().first(3), std::array{batch, down.outputs, across.outputs})) {
    fail(ErrorCode::invalid_argument, "these windows over {} give {} x {} x {} pixels, but the result is {}",
         x.type(), batch, down.outputs, across.outputs, result.type());
  }
  checked_product({batch, down.outputs, across.outputs});
  checked_product({down.window, across.window, channels + 1});
}

void Image::for_each_run(Index first, Index count,
                         const std::function<void(Index, const WindowRun&)>& visit) const {
  for (const Index end = first + count; first < end;) {
    const Index row = first / across.outputs;
    const Index y = row % down.outputs;
    const Taps rows = down.taps_of(y, across.inputs * channels);
    for (Index x = first % across.outputs; x < across.outputs && first < end;) {
      WindowRun run{.source = data,
                    .windows = std::min(across.alike_from(x), end - first),
                    .window_step = std::min(across.stride, across.inputs) * channels,
                    .down = rows,
                    .across = across.taps_of(x, channels)};
      if (run.across.first == run.across.end) run.down.end = run.down.first;
      if (run.down.first < run.down.end) {
        run.source = pixel(row / down.outputs, down.start_of(y) + run.down.first * down.dilation,
                           across.start_of(x) + run.across.first * across.dilation);
      }
      visit(first, run);
      first += run.windows;
      x += run.windows;
    }
  }
}

}  // namespace hilo::kernels::fused
