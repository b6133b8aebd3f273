// Replacing ops by others, in the notation of the transformations' rules.
#pragma once

#include <functional>
#include <optional>

#include "trace/transforms/term.hpp"

namespace hilo::passes {

/// What stands for an op's results. Empty if the op is to stay.
using Replacement = std::optional<transforms::Terms>;
/// It is given the op and its operands, in a Scope that adds before the op. It may add scans.
using Rule = std::function<Replacement(const ir::Op& op, const transforms::Terms& operands)>;

/// Applies `rule` to each op of static types, inner ones first, and not to the ops that it adds.
void rewrite(ir::Module& module, const Rule& rule);

}  // namespace hilo::passes
