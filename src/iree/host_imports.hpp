#pragma once

#include <vector>

#include "ir/module.hpp"
#include "iree/host_site.hpp"

namespace hilo::iree {

/// Lowers the module's host calls, and makes each a call of a declaration, which IREE turns into an import.
/// Arrays cross in the layouts that the call asks for. A result's `passed` type is left as it is now.
std::vector<HostSite> import_host_calls(ir::Module& module, bool polls_loops);

/// The declaration of that site.
std::string declaration_name(std::size_t site);

}  // namespace hilo::iree
