#pragma once

#include <string_view>

#include "ir/module.hpp"

namespace hilo::tracing {

/// Copies the functions of `source` into `target`, as private ones under unused names, and its meshes under
/// their own. Gives the copy of `entry`. Throws `unsupported` if two different meshes share a name.
ir::Function& link_into(ir::Module& target, const ir::Module& source, std::string_view entry);

}  // namespace hilo::tracing
