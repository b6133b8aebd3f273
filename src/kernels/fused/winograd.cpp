// The weights are transformed on every call, a cache's worth at a time. Stored, they would be four times as
// large, and would take about as long to read from memory as they take to compute.

#include "kernels/fused/winograd.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <span>
#include <utility>
#include <vector>

#include "kernels/fused/product.hpp"

namespace hilo::kernels::fused {
namespace {

// A patch is 4x4 pixels of the result.
Index patches_along(const Axis& axis) { return divide_up(axis.outputs, winograd_outputs); }
Index patches_of(const Image& image) {
  return image.batch * patches_along(image.down) * patches_along(image.across);
}

// The distance between positions is an odd number of cache lines, so that all 36 fit the cache together.
Index position_stride(Index floats) { return (floats / panel_columns | 1) * panel_columns; }

bool has_wide_tiles(const Routines& routines) { return routines.tile_rows[1] == routines.tile_rows[0]; }

// Deep products waste the least on starting and ending. But wide tiles outrun the second-level cache, so with
// few patches the transformed weights must stay in the first.
Index channels_at_a_time(const Routines& routines, Index patches) {
  if (!has_wide_tiles(routines)) return 128;
  return patches <= 8 ? 16 : patches <= 16 ? 32 : 64;
}

/// A unit of work is one block of patches and one strip of features.
struct WinogradPlan {
  WinogradPlan(const Routines& routines, const Image& image, Index workers)
      : padded_channels(round_up(image.channels, panel_columns)),
        strips(EvenSplit::at_most(divide_up(image.result_channels, panel_columns),
                                  has_wide_tiles(routines) ? 2 : 1)),
        blocks(split_patches(patches_of(image), workers)),
        depth_step(channels_at_a_time(routines, patches_of(image))),
        input_stride(position_stride(blocks.size(0) * padded_channels)),
        weight_stride(position_stride(depth_step * strips.size(0) * panel_columns)),
        sum_stride(position_stride(blocks.size(0) * strips.size(0) * panel_columns)) {}

  // A block's transformed inputs stay in the second-level cache. Each block transforms all the weights again.
  EvenSplit split_patches(Index patches, Index workers) const {
    const Index most = std::clamp<Index>(Index{160} * 1024 / (winograd_positions * padded_channels), 24, 56);
    const Index count = divide_up(patches, most);
    const bool needs_more = count > 1 || strips.parts() < workers;
    return {patches, needs_more ? std::max(count, std::min(round_up(count, workers), patches / 8)) : count};
  }

  Index padded_channels;
  EvenSplit strips;
  EvenSplit blocks;
  Index depth_step;
  Index input_stride;
  Index weight_stride;
  Index sum_stride;
};

class WinogradWorker {
 public:
  WinogradWorker(const Routines& routines, const Image& image, const Panels& kernel, const WinogradPlan& plan)
      : routines_(routines), image_(image), kernel_(kernel), plan_(plan) {
    const Index columns = plan.strips.size(0) * panel_columns;
    const auto memory =
        thread_scratch({winograd_positions * plan.input_stride, winograd_positions * plan.sum_stride,
                        winograd_inputs * plan.weight_stride, winograd_outputs * winograd_outputs * columns,
                        image.channels, winograd_window * plan.depth_step * columns});
    inputs_ = memory[0];
    sums_ = memory[1];
    weights_ = memory[2];
    outputs_ = memory[3];
    zeros_ = memory[4];
    taps_ = memory[5];
    std::fill_n(zeros_, image.channels, 0.F);
  }

  /// Says whether the sums were finite.
  bool convolve(Index unit, std::optional<Index> next, const Epilogue& epilogue) {
    const Index block = unit / plan_.strips.parts();
    const Index strip = unit % plan_.strips.parts();
    if (std::exchange(transformed_block_, block) != block) transform_inputs(block);
    for (Index channel = 0; channel < image_.channels; channel += plan_.depth_step) {
      const bool is_last = channel + plan_.depth_step >= image_.channels;
      const std::byte* ahead = !is_last ? weights_at(strip, channel + plan_.depth_step)
                                        : weights_at(next.value_or(unit) % plan_.strips.parts(), 0);
      multiply(plan_.blocks.size(block), strip, channel, ahead);
    }
    return transform_sums(block, strip, epilogue);
  }

 private:
  /// The first pixel of a patch in the result.
  struct Corner {
    Index image;
    Index y;
    Index x;
  };

  Corner corner_of(Index patch) const {
    const Index row = patch / patches_along(image_.across);
    return {row / patches_along(image_.down), row % patches_along(image_.down) * winograd_outputs,
            patch % patches_along(image_.across) * winograd_outputs};
  }

  Index row_bytes() const { return bytes_per_row(kernel_.format); }
  const std::byte* panels_of(Index strip) const {
    return kernel_.data + plan_.strips.first(strip) * kernel_.panel_bytes;
  }
  const std::byte* weights_at(Index strip, Index channel) const {
    return panels_of(strip) + passes::fused::panel_bytes(kernel_.format, channel);
  }

  void transform_inputs(Index block) {
    for (Index i = 0; i < plan_.blocks.size(block); ++i) {
      const Corner corner = corner_of(plan_.blocks.first(block) + i);
      std::array<const float*, winograd_positions> pixels{};
      auto* pixel = pixels.data();
      const Index top = image_.down.start_of(corner.y);
      const Index left = image_.across.start_of(corner.x);
      // Pixels that only a partial patch's missing outputs would use stay out, so that they cannot disturb
      // it.
      const Index bottom = std::min(image_.down.inputs, image_.down.start_of(image_.down.outputs) + 2);
      const Index right = std::min(image_.across.inputs, image_.across.start_of(image_.across.outputs) + 2);
      for (Index y = top; y < top + winograd_inputs; ++y) {
        for (Index x = left; x < left + winograd_inputs; ++x)
          *pixel++ = y >= 0 && y < bottom && x >= 0 && x < right ? image_.pixel(corner.image, y, x) : zeros_;
      }
      routines_.winograd_input(pixels.data(), image_.channels,
                               {inputs_ + i * plan_.padded_channels, plan_.input_stride});
    }
  }

  // Each of the 36 products fetches a quarter of one tap's next weights.
  void fetch(const std::byte* ahead, Index panels, Index position) const {
    const Index quarter = std::min(plan_.depth_step, plan_.padded_channels) * row_bytes() / 4;
    const Index start = position / 4 * image_.channels * row_bytes() + position % 4 * quarter;
    for (Index panel = 0; panel < panels; ++panel) {
      for (Index at = start; at < start + quarter; at += 64)
        __builtin_prefetch(ahead + panel * kernel_.panel_bytes + at, 0, 2);
    }
  }

  void multiply(Index patches, Index strip, Index channel, const std::byte* ahead) {
    const Index panels = plan_.strips.size(strip);
    const Index depth = std::min(plan_.depth_step, image_.channels - channel);
    const auto tiles = EvenSplit::at_most(patches, routines_.tile_rows[panels - 1]);
    const auto& by_rows = routines_.tiles[static_cast<int>(Precision::f32)].of[panels - 1];
    Tile tile{};
    tile.a_row_bytes = plan_.padded_channels * 4;
    tile.depth = depth;
    tile.b_panel_bytes = depth * panel_columns * 4;
    tile.sums.stride = panels * panel_columns;
    tile.accumulates = channel > 0;
    for (Index panel = 0; panel < panels; ++panel) {
      routines_.winograd_taps(
          {panels_of(strip) + panel * kernel_.panel_bytes, kernel_.panel_bytes, kernel_.format},
          image_.channels, channel, depth, taps_ + panel * depth * winograd_window * panel_columns);
    }
    for (Index row = 0; row < winograd_inputs; ++row) {
      routines_.winograd_weights(taps_, panels * depth, row, {weights_, plan_.weight_stride});
      for (Index column = 0; column < winograd_inputs; ++column) {
        const Index position = row * winograd_inputs + column;
        fetch(ahead, panels, position);
        tile.ahead = tile.b = reinterpret_cast<const std::byte*>(weights_ + column * plan_.weight_stride);
        for (Index i = 0; i < tiles.parts(); ++i) {
          const float* inputs =
              inputs_ + position * plan_.input_stride + tiles.first(i) * plan_.padded_channels;
          tile.a = reinterpret_cast<const std::byte*>(inputs + channel);
          tile.sums.data = sums_ + position * plan_.sum_stride + tiles.first(i) * tile.sums.stride;
          by_rows[tiles.size(i) - 1](tile);
        }
      }
    }
  }

  bool transform_sums(Index block, Index strip, const Epilogue& epilogue) {
    const Index width = plan_.strips.size(strip) * panel_columns;
    const Index first_feature = plan_.strips.first(strip) * panel_columns;
    const Index features = std::min(width, image_.result_channels - first_feature);
    for (Index i = 0; i < plan_.blocks.size(block); ++i) {
      if (!routines_.winograd_output({sums_ + i * width, plan_.sum_stride}, width, outputs_)) return false;
      const Corner corner = corner_of(plan_.blocks.first(block) + i);
      const Index pixels = std::min(winograd_outputs, image_.across.outputs - corner.x);
      for (Index y = 0; y < std::min(winograd_outputs, image_.down.outputs - corner.y); ++y) {
        const Index first =
            (corner.image * image_.down.outputs + corner.y + y) * image_.across.outputs + corner.x;
        routines_.finish(epilogue, {outputs_ + y * winograd_outputs * width, width},
                         {first, pixels, first_feature, features});
      }
    }
    return true;
  }

  const Routines& routines_;
  const Image& image_;
  const Panels& kernel_;
  const WinogradPlan& plan_;
  float* inputs_;
  float* sums_;
  float* taps_;
  float* weights_;
  float* outputs_;
  float* zeros_;
  Index transformed_block_ = -1;
};

// Rounding errors follow the largest number in a patch, so an outlier would blur its neighbours.
// Threads divide the rows much as they will divide the patches, so each finds its own in its cache.
bool has_outlier(const HostCall& call, const Routines& routines, const Image& image) {
  constexpr float most_over_mean = 256;
  const Index row_floats = image.across.inputs * image.channels;
  if (row_floats == 0) return false;
  std::vector<Magnitudes> rows(image.batch * image.down.inputs);
  share_rows(call, std::ssize(rows), 8 * row_floats, [&](Index first, Index count) {
    for (Index row = first; row < first + count; ++row)
      rows[row] = routines.measure(image.data + row * row_floats, row_floats);
  });
  for (Index first = 0; first < std::ssize(rows); first += image.down.inputs) {
    Magnitudes whole{};
    for (const Magnitudes& row : std::span(rows).subspan(first, image.down.inputs))
      whole = {whole.total + row.total, std::max(whole.largest, row.largest)};
    const float mean = whole.total / static_cast<float>(image.down.inputs * row_floats);
    if (whole.largest > most_over_mean * mean) return true;
  }
  return false;
}

}  // namespace

bool winograd_pays(const Routines& routines, const Image& image, Precision format) {
  const auto fits = [](const Axis& axis) {
    return axis.window == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  if (!fits(image.down) || !fits(image.across) || image.channels < 16 || image.result_channels < 16)
    return false;
  // In multiplications for one channel and one feature: the products with their overhead, the transforms of
  // the inputs and the sums, and that of the weights, which gains less from wide vectors than products do.
  const Index per_patch = 45 + 220 / image.result_channels + 300 / image.channels;
  const Index for_weights = has_wide_tiles(routines) ? 300 : 100;
  const Index per_two_windows = multiplies_pairs(routines, format) ? 9 : 16;
  return 2 * (patches_of(image) * per_patch + for_weights) < per_two_windows * image.windows();
}

bool convolve_by_winograd(const HostCall& call, const Routines& routines, const Image& image,
                          const Panels& kernel, const Epilogue& epilogue) {
  if (has_outlier(call, routines, image)) return false;
  const Index workers = workers_for(call, static_cast<double>(patches_of(image) * winograd_positions) *
                                              static_cast<double>(image.channels * image.result_channels));
  const WinogradPlan plan(routines, image, workers);
  std::atomic<bool> is_finite = true;
  share_out(call, plan.blocks.parts() * plan.strips.parts(), workers, [&](Share& share) {
    WinogradWorker worker(routines, image, kernel, plan);
    for (auto unit = share.take(); unit && is_finite; unit = share.take()) {
      if (!worker.convolve(*unit, share.next(), epilogue)) is_finite = false;
    }
  });
  return is_finite;
}

}  // namespace hilo::kernels::fused
