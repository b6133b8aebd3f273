// Gathers the routines for the `Machine` that the including file has defined.
#pragma once

#include "kernels/fused/vector/moves.hpp"
#include "kernels/fused/vector/reductions.hpp"
#include "kernels/fused/vector/tiles.hpp"
#include "kernels/fused/vector/windows.hpp"
#include "kernels/fused/vector/winograd.hpp"

namespace hilo::kernels::fused {
namespace {

constexpr Routines make_routines() {
  constexpr const auto& rows = Machine::tile_rows;
  return {.tile_rows = {rows[0], rows[1], rows[2], rows[3]},
          .tiles = {tiles_of<F32>(), tiles_of<Bf16>(), tiles_of<Int8>()},
          .paired_tiles = {},
          .finish = finish,
          .copy = copy,
          .copy_to_bf16 = nullptr,
          .transpose_to_panel = transpose_to_panel,
          .all_finite = all_finite,
          .scale_rows = scale_rows,
          .exponentiate = exponentiate,
          .normalize = normalize,
          .measure = measure,
          .dot_rows = dot_rows,
          .sum_rows = sum_rows,
          .max_pool = max_pool,
          .average_pool = average_pool,
          .depthwise = depthwise,
          .winograd_input = winograd_input,
          .winograd_taps = winograd_taps,
          .winograd_weights = winograd_weights,
          .winograd_output = winograd_output};
}

/// `Pairs` rounds to bf16 and multiplies pairs of them.
template <class Pairs>
constexpr Routines make_routines_with() {
  Routines routines = make_routines();
  routines.paired_tiles = tiles_of<Paired<Pairs>>();
  routines.copy_to_bf16 = copy_to_bf16<Pairs>;
  return routines;
}

}  // namespace
}  // namespace hilo::kernels::fused
