#pragma once

#include <string_view>

#include "ir/module.hpp"

namespace hilo::passes {

/// A copy of `module` that an engine can take for one of its functions: `entry` is called `main` and is the
/// only public function, and what it does not reach is gone.
ir::Module select_entry(const ir::Module& module, std::string_view entry);

}  // namespace hilo::passes
