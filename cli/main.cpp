#include <algorithm>

#include "command.hpp"
#include "console.hpp"
#include "supervisor.hpp"

namespace hilo::cli {
namespace {

Command root_command() {
  return {.name = "hilo",
          .summary = "Compiles and runs StableHLO programs.",
          .examples = R"(Examples:
  hilo run model.mlir --input 2x2xf32=1,2,3,4
  hilo compile model.mlir -o model.hilo
  hilo bench model.hilo --input x.npy
  hilo run --help

Exit status: 0 done, 1 failed or did not match, 2 a malformed command line.)",
          .subcommands = {run_command(), bench_command(), compile_command(), inspect_command(),
                          devices_command(), engines_command(), cache_command(), doctor_command()}};
}

}  // namespace
}  // namespace hilo::cli

int main(int argc, char** argv) {
  using namespace hilo::cli;
  set_up_console();
  return static_cast<int>(guarded([&] {
    const Command root = root_command();
    const Invocation invocation = parse_command_line(root, {argv + std::min(argc, 1), argv + argc});
    return invocation.action ? supervised(invocation.action, invocation.verbose) : Status::done;
  }));
}
