// From a traced function to a whole module, which remembers how its arguments and results were nested.
#pragma once

#include <hilo/signature.hpp>
#include <hilo/trace.hpp>

#include "trace/context.hpp"

namespace hilo::tracing {

/// Traces `function` as the `main` of a new trace. Arrays that it lifts follow the given arguments.
void trace_main(Trace& trace, const detail::ArgumentTypes& arguments, const detail::TreeFunction& function);

/// `module`, verified, and without what is unused.
ir::Module finished_module(ir::Module module);

/// Gives `signature` the trees and names that `trace_main` recorded, if it did and they still fit.
void restore_names(const ir::Function& function, Signature& signature);

}  // namespace hilo::tracing
