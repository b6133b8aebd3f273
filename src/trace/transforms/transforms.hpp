// jvp, vjp and vmap, from IR to IR. Each applies a region to values and adds plain StableHLO at a builder, so
// they nest in any order. The region is only read. It may capture values that are visible at the builder,
// which count as constants. Shapes must be static. Whatever throws adds no op.
//
// A null tangent or cotangent is a zero. Integers, booleans and empty arrays always have null ones.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "ir/builder.hpp"

namespace hilo::transforms {

struct Options {
  /// Differentiates the ops of an export that has no stored VJP. See `call_exported`.
  bool through_exports = false;
};

struct Pushed {
  ir::Values results;
  ir::Values tangents;
};

Pushed jvp(ir::Module& module, const ir::Builder& builder, const ir::Region& function,
           const ir::Values& arguments, const ir::Values& tangents, const Options& options = {});

/// A function's results, and its derivative as a linear map.
struct Linearization {
  ir::Values results;
  /// Takes the tangent of each argument, and returns that of each result for which `has_tangent` holds.
  std::unique_ptr<ir::Region> linear;
  std::vector<bool> has_tangent;
  /// The saved values, which `linear` takes after the tangents. While it is being built it captures them.
  ir::Values residuals;
};

/// Adds the forward pass. `is_active` picks the arguments to differentiate with respect to.
Linearization linearize(ir::Module& module, const ir::Builder& builder, const ir::Region& function,
                        const ir::Values& arguments, const std::vector<bool>& is_active,
                        const Options& options = {});

/// Adds a backward pass: from a cotangent for each result, one for each argument. As in JAX, this transposes
/// without conjugating. The forward pass must be visible at the builder.
ir::Values pull_back(ir::Module& module, const ir::Builder& builder, const Linearization& linearization,
                     const ir::Values& cotangents);

/// An axis, or none for a value that is the same throughout the batch.
using BatchAxes = std::vector<std::optional<std::int64_t>>;

/// Maps `function` over `size` slices of the arguments.
ir::Values vmap(ir::Module& module, const ir::Builder& builder, const ir::Region& function,
                const ir::Values& arguments, const BatchAxes& argument_axes, const BatchAxes& result_axes,
                std::int64_t size);

}  // namespace hilo::transforms
