// Making sense of what iree-compile wrote when it failed.
#pragma once

#include <hilo/error.hpp>

#include "core/child_process.hpp"

namespace hilo::iree {

bool lacks_a_symbol(const ChildOutcome& outcome);
/// IREE can fuse an op that has several uses into a kernel that then needs its own result.
bool has_circular_dependency(const ChildOutcome& outcome);
bool refuses_flags(const ChildOutcome& outcome);

/// LLVM only warns of one, and goes on with the baseline.
void refuse_unknown_processor(const ChildOutcome& outcome);

/// Its errors, without the notes, the quoted source and the stack trace.
Error compiler_error(const ChildOutcome& outcome);

}  // namespace hilo::iree
