// The text that iree-compile gets. Each module here is as `Engine::serialize` takes one.
#pragma once

#include <hilo/options.hpp>
#include <span>
#include <string>

#include "core/bytes.hpp"
#include "passes/iree/adapt.hpp"

namespace hilo::iree {

SharedBytes source_for(const ir::Module& module, const passes::IreeTarget& target,
                       const CompileOptions& options);

struct NamedModule {
  std::string name;
  ir::Module module;
};

/// One module that exports the `main` of each under that name. Only Hilo can serve a module's host calls, and
/// only if it has one function; else, or unless `may_call_host`, they are refused.
SharedBytes source_for_file(std::span<const NamedModule> functions, const passes::IreeTarget& target,
                            bool may_call_host, const CompileOptions& options);

/// Whether a custom call with this target can run on IREE.
bool has_custom_call(std::string_view target);

}  // namespace hilo::iree
