// Packing weights. The routines only move values here, so every processor writes the same bytes.

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "core/fail.hpp"
#include "kernels/fused/arguments.hpp"
#include "kernels/fused/kernels.hpp"
#include "kernels/fused/work.hpp"

namespace hilo::kernels::fused {
namespace {

struct Source {
  const float* data;
  Index columns;
};

/// Matrices side by side.
struct Sources {
  std::vector<Source> matrices;
  Index depth = 0;
  Index columns = 0;
  bool is_transposed = false;
};

Sources sources_of(const HostCall& call, Arguments& arguments) {
  Sources all{.matrices = {}, .is_transposed = arguments.flag("transposed")};
  do {
    const InputView& matrix = arguments.take("a matrix");
    const auto dims = matrix.dims();
    const std::size_t depth_axis = all.is_transposed ? 1 : 0;
    if (dims.size() != 2 || (!all.matrices.empty() && dims[depth_axis] != all.depth) ||
        std::ranges::max(dims) > largest_size) {
      fail(ErrorCode::invalid_argument, "the operands must be matrices of one depth, but number {} is {}",
           all.matrices.size(), matrix.type());
    }
    all.depth = dims[depth_axis];
    all.columns += dims[1 - depth_axis];
    all.matrices.push_back({matrix.values<float>().data(), dims[1 - depth_axis]});
  } while (all.matrices.size() < call.operands().size());
  return all;
}

/// Writes one panel as `depth` rows of 16 floats.
void gather_panel(const Sources& all, Index panel, const Routines& routines, float* to) {
  Index skipped = panel * panel_columns;
  if (skipped + panel_columns > all.columns) std::fill_n(to, all.depth * panel_columns, 0.F);
  Index filled = 0;
  for (const auto& [data, columns] : all.matrices) {
    const Index count = std::min(columns - skipped, panel_columns - filled);
    if (count > 0 && !all.is_transposed) {
      routines.copy({data + skipped, columns}, {to + filled, panel_columns}, all.depth, count);
    } else if (count > 0 && filled == 0) {
      routines.transpose_to_panel({data + skipped * all.depth, all.depth}, count, all.depth, to);
    } else {
      for (Index column = 0; column < count; ++column) {
        for (Index row = 0; row < all.depth; ++row)
          to[row * panel_columns + filled + column] = data[(skipped + column) * all.depth + row];
      }
    }
    filled += std::max<Index>(count, 0);
    skipped = std::max<Index>(skipped - columns, 0);
  }
}

std::uint32_t bf16_bits(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t rounded = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  return std::isnan(value) ? bits >> 16 | 0x40 : rounded;
}

/// `panel` has room for one more row.
void write_bf16(float* panel, Index depth, std::byte* to) {
  std::fill_n(panel + depth * panel_columns, panel_columns, 0.F);
  for (Index row = 0; row < depth; row += 2, panel += 2 * panel_columns) {
    std::array<std::uint32_t, panel_columns> pairs{};
    for (Index i = 0; i < panel_columns; ++i)
      pairs[i] = bf16_bits(panel[i]) | bf16_bits(panel[panel_columns + i]) << 16;
    std::memcpy(to + row / 2 * sizeof pairs, pairs.data(), sizeof pairs);
  }
}

void write_int8(const float* panel, Index depth, std::span<std::byte> to) {
  // Magnitudes compare as their bits do, and NaN is above infinity.
  std::array<std::int32_t, panel_columns> largest{};
  for (Index row = 0; row < depth; ++row) {
    for (Index i = 0; i < panel_columns; ++i)
      largest[i] =
          std::max(largest[i], std::bit_cast<std::int32_t>(panel[row * panel_columns + i]) & 0x7fffffff);
  }
  std::array<float, panel_columns> scales{};
  for (Index i = 0; i < panel_columns; ++i) {
    const auto magnitude = std::bit_cast<float>(largest[i]);
    scales[i] = std::isfinite(magnitude) ? magnitude / 127 : std::numeric_limits<float>::quiet_NaN();
  }
  std::ranges::fill(to, std::byte{0});
  std::memcpy(to.data(), scales.data(), sizeof scales);
  for (Index row = 0; row < depth; ++row) {
    std::array<std::int8_t, panel_columns> steps{};
    for (Index i = 0; i < panel_columns; ++i) {
      constexpr float rounder = 0x1.8p23F;  // Adding it leaves the nearest whole number in the low bits.
      const auto rounded = std::bit_cast<std::int32_t>(panel[row * panel_columns + i] / scales[i] + rounder);
      const std::int32_t is_usable = scales[i] > 0 ? -1 : 0;
      steps[i] = static_cast<std::int8_t>(rounded & is_usable);
    }
    std::memcpy(&to[sizeof scales + row * sizeof steps], steps.data(), sizeof steps);
  }
}

}  // namespace

void pack_matrix(const HostCall& call, const Routines& routines) {
  Arguments arguments(call);
  const Precision format = arguments.format();
  const Sources all = sources_of(call, arguments);
  arguments.require_no_more();
  checked_product({all.depth + panel_columns, all.columns + panel_columns});
  require_array(call.result(0), "the result", DType::u8,
                passes::fused::packed_bytes(format, all.depth, all.columns));
  const std::span<std::byte> packed = call.result(0).bytes();
  if (packed.empty()) return;

  const Index panel_bytes = passes::fused::panel_bytes(format, all.depth);
  const Index panels = divide_up(all.columns, panel_columns);
  share_rows(call, panels, 16 * all.depth * panel_columns, [&](Index first, Index count) {
    for (Index panel = first; panel < first + count; ++panel) {
      const std::span<std::byte> to = packed.subspan(panel * panel_bytes, panel_bytes);
      float* floats = format == Precision::f32 ? reinterpret_cast<float*>(to.data())
                                               : thread_scratch((all.depth + 1) * panel_columns);
      gather_panel(all, panel, routines, floats);
      if (format == Precision::bf16) write_bf16(floats, all.depth, to.data());
      if (format == Precision::int8) write_int8(floats, all.depth, to);
    }
  });
}

}  // namespace hilo::kernels::fused
