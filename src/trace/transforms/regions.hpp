// What every transformation does to regions before and after its own work.
#pragma once

#include <hilo/error.hpp>
#include <string>

#include "trace/transforms/term.hpp"

namespace hilo::transforms {

/// Adds the CHLO op that an export has spelt as a composite or a custom call, so that old readers take it.
/// Empty for any other op.
std::optional<Terms> as_chlo(const ir::Op& op, const Terms& operands);

/// The values that a region, or the regions of an op, use from outside: each once, in order of first use.
ir::Values captures(const ir::Region& region);
ir::Values captures(const ir::Op& op);

/// Whether something must run even if its results are unused. Calls and composites are looked into.
bool has_effects(const ir::Op& op);
bool has_effects(const ir::Region& region);

/// A copy in the form that rules expect: calls are inlined, counted loops are scans, and nothing is dead.
std::unique_ptr<ir::Region> prepared(const ir::Region& source);
/// The same, of the function that a symbol names.
std::unique_ptr<ir::Region> prepared(const Attribute& symbol);

/// Erases what the terminator does not need, down to single results of scans and branches.
void prune(ir::Region& region);

/// Stands for derivatives that cannot be had. It is an error only if they turn out to be needed.
Terms undefined(const Terms& operands, const ir::Types& results, ErrorCode code, const std::string& message);
/// Throws that error, if `op` is such a stand-in.
void refuse_if_undefined(const ir::Op& op);

/// Adds what `work` builds to the scope, pruned and as plain StableHLO. If it throws, nothing is added.
/// Symbolic zeros among its results stay so.
Terms finished(const std::function<Terms()>& work);
/// A private function of the module, finished in the same way.
ir::Function& make_function(std::string_view stem, const ir::Types& arguments, const Body& body);

}  // namespace hilo::transforms
