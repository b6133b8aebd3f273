// The register tile of every product, and the epilogue that follows it.
#pragma once

#include "kernels/fused/vector/formats.hpp"
#include "kernels/fused/vector/functions.hpp"

namespace hilo::kernels::fused {
namespace {

/// Moves a pointer where the optimiser cannot see it. It would otherwise keep a pointer for every row and
/// every panel, which are more than there are registers.
HILO_INLINE inline void advance(const std::byte*& pointer, Index bytes) {
  pointer += bytes;
  asm("" : "+r"(pointer));
}

template <class Format, int Height, int PanelCount>
void multiply_tile(const Tile& tile) {
  constexpr int width = PanelCount * vectors_per_panel;
  constexpr int half = 4;
  const Index row_bytes = tile.a_row_bytes;
  const Index panel_bytes = tile.b_panel_bytes;
  const Index ahead_step = tile.ahead_step_bytes;
  const std::byte* ahead = tile.ahead;
  const auto place_of = [&](int vector, Index column_bytes) HILO_INLINE {
    return vector / vectors_per_panel * panel_bytes + vector % vectors_per_panel * lanes * column_bytes;
  };

  Floats sums[Height][width];
  HILO_UNROLL for (int row = 0; row < Height; ++row) {
    HILO_UNROLL for (int v = 0; v < width; ++v) sums[row][v] = Floats{};
  }
  // bf16 takes the even rows and then the odd ones, because one loop over both runs out of registers.
  HILO_UNROLL for (int which = 0; which < Format::depths; ++which) {
    const std::byte* upper = tile.a + 4 * which;
    const std::byte* lower = Height > half ? upper + half * row_bytes : upper;
    const std::byte* b = tile.b;
    for (Index left = (tile.depth + Format::depths - 1 - which) / Format::depths; left > 0; --left) {
      HILO_UNROLL for (int panel = 0; panel < PanelCount; ++panel) {
        __builtin_prefetch(ahead + panel * panel_bytes, 0, 2);
      }
      Floats weights[width];
      HILO_UNROLL for (int row = 0; row < Height; ++row) {
        const Floats x = splat(read<float>((row < half ? upper : lower) + row % half * row_bytes));
        HILO_UNROLL for (int v = 0; v < width; ++v) {
          if (row == 0) weights[v] = Format::load(b + place_of(v, Format::column_bytes), which);
          sums[row][v] = Format::multiply_add(x, weights[v], sums[row][v]);
        }
      }
      advance(upper, 4 * Format::depths);
      if constexpr (Height > half) advance(lower, 4 * Format::depths);
      advance(b, panel_columns * Format::column_bytes);
      advance(ahead, ahead_step);
    }
  }

  const std::byte* scales = tile.scales;
  const Rows<float> to = tile.sums;
  const auto store_all = [&](bool accumulates) HILO_INLINE {
    HILO_UNROLL for (int row = 0; row < Height; ++row) {
      HILO_UNROLL for (int v = 0; v < width; ++v) {
        float* place = to.data + row * to.stride + v * lanes;
        Floats sum = sums[row][v];
        if constexpr (Format::header_bytes != 0) sum *= read<Floats>(scales + place_of(v, sizeof(float)));
        Whole::store(accumulates ? sum + Whole::load(place) : sum, place);
      }
    }
  };
  if (tile.accumulates) return store_all(true);
  store_all(false);
}

template <class Format, int Number = 0>
constexpr Tiles tiles_of() {
  constexpr int panels = Number / most_tile_rows + 1;
  constexpr int rows = Number % most_tile_rows + 1;
  if constexpr (panels > most_tile_panels) {
    return {};
  } else {
    Tiles tiles = tiles_of<Format, Number + 1>();
    if constexpr (rows <= Machine::tile_rows[panels - 1])
      tiles.of[panels - 1][rows - 1] = multiply_tile<Format, rows, panels>;
    return tiles;
  }
}

template <Activation Kind>
void finish_with(const Epilogue& given, Rows<const float> sums, const Block& block) {
  const Epilogue epilogue = given;  // Stores cannot change a copy.
  const Block area = block;
  const Floats low = splat(epilogue.low);
  const Floats high = splat(epilogue.high);
  const float* before = epilogue.is_residual_first ? epilogue.residual : nullptr;
  const float* after = epilogue.is_residual_first ? nullptr : epilogue.residual;
  for_each_vector(area.columns, [&](Index at, auto part) HILO_INLINE {
    const Index column = area.first_column + at;
    const auto load_or = [&](const float* values, float neutral) HILO_INLINE {
      return values != nullptr ? part.load(values + column) : splat(neutral);
    };
    const Floats bias = load_or(epilogue.bias, -0.F);
    const Floats scale = load_or(epilogue.scale, 1);
    const Floats shift = load_or(epilogue.shift, -0.F);
    for (Index row = 0; row < area.rows; ++row) {
      const Index place = (area.first_row + row) * epilogue.result.stride + column;
      Floats x = multiply_add(part.load(sums.data + row * sums.stride + at) + bias, scale, shift);
      if (before != nullptr) x += part.load(before + place);
      x = activate<Kind>(x, low, high);
      if (after != nullptr) x += part.load(after + place);
      part.store(x, epilogue.result.data + place);
    }
  });
}

inline void finish(const Epilogue& epilogue, Rows<const float> sums, const Block& block) {
  using enum Activation;
  switch (epilogue.activation) {
    case gelu:
      return finish_with<gelu>(epilogue, sums, block);
    case gelu_tanh:
      return finish_with<gelu_tanh>(epilogue, sums, block);
    case gelu_sigmoid:
      return finish_with<gelu_sigmoid>(epilogue, sums, block);
    case silu:
      return finish_with<silu>(epilogue, sums, block);
    case tanh:
      return finish_with<tanh>(epilogue, sums, block);
    case sigmoid:
      return finish_with<sigmoid>(epilogue, sums, block);
    default:
      return finish_with<clamp>(epilogue, sums, block);
  }
}

}  // namespace
}  // namespace hilo::kernels::fused
