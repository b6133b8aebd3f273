// Engines pass arrays and tokens, never tuples.
#pragma once

#include <string_view>

#include "ir/module.hpp"

namespace hilo::passes {

/// Replaces each tuple among the arguments and results of `entry` by its leaves, depth first. Does nothing
/// if there are no tuples.
///
/// A leaf of a named tuple is named as JAX would name it: "state[0][1]". A tuple's other attributes are
/// dropped, as is an alias to or from one. Callers of `entry` get a private copy with the old signature.
void flatten_tuples(ir::Module& module, std::string_view entry);

}  // namespace hilo::passes
