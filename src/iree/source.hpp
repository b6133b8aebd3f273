#pragma once

#include <hilo/options.hpp>

#include "core/bytes.hpp"
#include "passes/iree/adapt.hpp"

namespace hilo::iree {

/// The text that iree-compile gets for a module, as `Engine::serialize` takes one.
SharedBytes source_for(const ir::Module& module, const passes::IreeTarget& target,
                       const CompileOptions& options);

/// Whether a custom call with this target can run on IREE.
bool has_custom_call(std::string_view target);

}  // namespace hilo::iree
