// JAX passes whatever a loop's body closes over through the loop's state, which hides that it never changes.
#pragma once

#include "ir/op.hpp"

namespace hilo::passes {

/// At any depth, makes loops use directly the arrays that they carry unchanged, and drops those from their
/// state.
void unthread_loops(const ir::Region& region);

}  // namespace hilo::passes
