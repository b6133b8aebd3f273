// Removing the noise that would hide a pattern.
#pragma once

#include <functional>

#include "ir/module.hpp"

namespace hilo::passes::fusion {

/// Visits the ops of a region, its loops and its branches, each before those inside it. Reducers and their
/// like are left out, as they cannot call a kernel. `visit` may erase the op, if it has no regions.
void for_each_op(const ir::Region& region, const std::function<void(ir::Op&)>& visit);

/// In `main`: folds arithmetic on uniform constants, drops ops that change nothing, spells batch norm out,
/// and lets loops read directly what they carry unchanged.
void simplify(ir::Module& module);

}  // namespace hilo::passes::fusion
