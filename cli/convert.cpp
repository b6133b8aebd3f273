#include <hilo/error.hpp>
#include <memory>

#include "build_flags.hpp"
#include "console.hpp"
#include "supervisor.hpp"

namespace hilo::cli {
namespace {

struct ConvertFlags {
  std::string program;
  std::string output;
  TextOptions text;
};

Status convert(const ConvertFlags& flags) {
  for (const char* extension : {".mlirbc", ".jax", ".hilo", ".vmfb"}) {
    if (!flags.output.ends_with(extension)) continue;
    throw Error(ErrorCode::invalid_argument, "convert writes text, which " + in_quotes(flags.output) +
                                                 " would misname; end its name in .mlir");
  }
  const Program program = load_program(flags.program);
  const Uninterrupted uninterrupted;
  const Progress progress("writing " + printable(flags.output));
  program.save_text(flags.output, flags.text);
  return Status::done;
}

}  // namespace

Command convert_command() {
  const auto flags = std::make_shared<ConvertFlags>();
  return {.name = "convert",
          .summary = "Write a program's module as generic StableHLO text",
          .examples = R"(Examples:
  hilo convert model.jax -o model.mlir
  hilo convert model.jax -o gradient.mlir --function vjp
  hilo convert new.mlirbc -o old.mlir --stablehlo-version 1.13.3)",
          .flags = {{"PROGRAM", &flags->program, "", program_help, true},
                    {"-o,--output", &flags->output, "FILE", "The .mlir file to write", true},
                    {"--function", &flags->text.function, "NAME", "vjp, for the module of an export's VJP"},
                    {"--stablehlo-version", &flags->text.stablehlo_version, "X.Y.Z",
                     "The release that is to read the text (default: the newest)"}},
          .action = [flags] { return convert(*flags); }};
}

}  // namespace hilo::cli
