#include <filesystem>
#include <hilo/error.hpp>
#include <memory>

#include "build_flags.hpp"
#include "console.hpp"
#include "supervisor.hpp"

namespace hilo::cli {
namespace {

struct CompileFlags {
  BuildFlags build;
  std::string output;
};

Status compile_to_file(const CompileFlags& flags) {
  if (!flags.output.ends_with(".hilo")) {
    throw Error(ErrorCode::invalid_argument,
                "cannot tell what to write to " + in_quotes(flags.output) + "; end its name in .hilo");
  }
  const Executable executable = flags.build.build();
  const Uninterrupted uninterrupted;
  const Progress progress("writing " + printable(flags.output));
  executable.save(flags.output);
  return Status::done;
}

}  // namespace

Command compile_command() {
  const auto flags = std::make_shared<CompileFlags>();
  Command command{.name = "compile",
                  .summary = "Compile a program into a bundle that starts without compiling",
                  .examples = R"(Examples:
  hilo compile model.mlir -o model.hilo
  hilo compile model.mlir -o model.hilo --xla-option xla_cpu_prefer_vector_width=512)",
                  .flags = {{"-o,--output", &flags->output, "FILE", "The .hilo bundle to write", true}},
                  .action = [flags] { return compile_to_file(*flags); }};
  flags->build.declare(command.flags);
  return command;
}

}  // namespace hilo::cli
