// Taking the work that depends only on weights out of a program, so that it can run once.
#pragma once

#include <cstddef>
#include <vector>

#include "ir/module.hpp"
#include "passes/weights/fixed_values.hpp"

namespace hilo::passes {

/// Values are numbered: first the arguments that `main` had, then the results of each step in turn.
struct WeightSplit {
  struct Step {
    /// Its `main` takes the inputs. It has no locations, so that equal work has equal text.
    ir::Module module;
    std::vector<std::size_t> inputs;
    /// What it takes after those: the layers that it picks from stacks, so that all layers have one routine.
    std::vector<std::int32_t> layers;
  };

  /// Each is small, so that few of the weights need be in memory at once, and follows those that it needs.
  std::vector<Step> steps;
  /// What `main` takes now. Weights that it no longer uses are gone.
  std::vector<std::size_t> arguments;
};

/// Moves fixed work from `main`, whose shapes are static, into steps. Work stays where a stored result would
/// gain nothing: what only repeats or renames elements, and cheap arithmetic that an engine folds into its
/// user. With `may_widen`, weights may be stored in a wider element type than they came in.
WeightSplit split_weight_work(ir::Module& module, const WeightRules& rules, bool may_widen);

}  // namespace hilo::passes
