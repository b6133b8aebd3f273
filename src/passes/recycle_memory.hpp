// Letting the engine's caller supply the memory for large results and for scratch.
//
// XLA allocates both on every run, and malloc gives large blocks back to the system, so each run would fault
// them in again. These passes add arguments that the program never reads and that are donated to results.
#pragma once

#include <cstddef>
#include <string_view>

#include "ir/module.hpp"

namespace hilo::passes {

/// What was added to a module. It is recorded in the module's name, which compiled code keeps.
struct Recycling {
  /// Arguments after the program's own, each donated to one of its results.
  std::size_t results = 0;
  /// Arguments after those, each donated to a further result. Until the run ends, XLA keeps temporaries
  /// there.
  std::size_t workspace_blocks = 0;
  /// What the program needed before it had those.
  std::size_t scratch_bytes = 0;

  static Recycling of_module_named(std::string_view name);
};

bool has_large_results(const ir::Module& module);
void recycle_large_results(ir::Module& module);

/// For a module whose host calls have been lowered. A block holds one temporary at a time, and pages that are
/// never touched cost nothing, so the blocks are made for `generosity` times the scratch.
void add_workspace(ir::Module& module, std::size_t scratch_bytes, std::size_t generosity);

}  // namespace hilo::passes
