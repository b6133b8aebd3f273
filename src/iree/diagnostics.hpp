// Making sense of what iree-compile wrote when it failed.
#pragma once

#include <hilo/error.hpp>
#include <string_view>

#include "core/child_process.hpp"

namespace hilo::iree {

bool lacks_a_symbol(const ChildOutcome& outcome);
bool refuses_flags(const ChildOutcome& outcome);

/// Its errors, without the notes, the quoted source, the stack trace and `folder` in front of files' names.
Error compiler_error(const ChildOutcome& outcome, std::string_view folder);

}  // namespace hilo::iree
