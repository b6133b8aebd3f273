#include <hilo/trace.hpp>

#include "runtime/program_state.hpp"
#include "trace/main_function.hpp"

namespace hilo {

Program detail::trace_program(const ArgumentTypes& arguments, const TreeFunction& function) {
  tracing::Trace trace;
  tracing::trace_main(trace, arguments, function);
  return program_from_module(tracing::finished_module(trace), "traced");
}

}  // namespace hilo
