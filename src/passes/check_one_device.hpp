#pragma once

#include "ir/module.hpp"

namespace hilo::passes {

/// Throws `unsupported` for a collective that names any device but the first. With that device missing, XLA
/// aborts at run time or gives a result as if it were not named.
void check_one_device(const ir::Module& module);

}  // namespace hilo::passes
