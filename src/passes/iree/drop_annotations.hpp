#pragma once

#include "ir/module.hpp"

namespace hilo::passes {

/// Removes what speaks only to XLA, from a module for one device: shardings and Shardy's ops, layouts, memory
/// kinds, and donation, with which IREE overwrites arguments that it has yet to read. Composites become
/// calls.
void drop_annotations(ir::Module& module);

}  // namespace hilo::passes
