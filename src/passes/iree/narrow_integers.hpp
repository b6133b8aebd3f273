#pragma once

#include "ir/module.hpp"

namespace hilo::passes {

/// Holds every integer of 2 or 4 bits in a byte, extended according to its sign, and wraps what arithmetic
/// gives. IREE packs such types, and cannot store an array whose elements do not fill whole bytes. No
/// signature that others see may have them.
void widen_narrow_integers(ir::Module& module);

}  // namespace hilo::passes
