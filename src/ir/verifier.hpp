// Checking programs. What cannot be judged, such as an unknown op or an opaque type, is let through.
#pragma once

#include "ir/module.hpp"

namespace hilo::ir {

/// Checks one op against the op table, its result types included, but not the ops in its regions. Throws
/// `invalid_argument`, naming the op, its types and its location.
void verify(const Op& op);

/// Checks every op, and that values are defined before use, that regions end in a return, that calls match
/// functions which exist, that no function is recursive, and that the program is within limits.hpp.
void verify(const Module& module);

}  // namespace hilo::ir
