#include <hilo/error.hpp>
#include <hilo/io.hpp>
#include <memory>

#include "build_flags.hpp"
#include "console.hpp"
#include "input_flags.hpp"
#include "supervisor.hpp"

namespace hilo::cli {
namespace {

struct RunFlags {
  BuildFlags build;
  InputFlags inputs;
  std::vector<std::string> outputs;
  std::vector<std::string> expected;
  Tolerance tolerance;
};

std::vector<NamedTensor> call(const Executable& executable, const std::vector<Buffer>& arguments) {
  const Progress progress("running");
  std::vector<NamedTensor> results;
  for (const Buffer& buffer : executable(std::span(arguments))) {
    const std::string& name = executable.signature().results[results.size()].name;
    results.push_back({name.empty() ? concat("result_", results.size()) : name, buffer.view()});
  }
  return results;
}

void save(const std::vector<std::string>& outputs, const std::vector<NamedTensor>& results) {
  std::vector<std::filesystem::path> paths;
  paths.reserve(outputs.size());
  for (const std::string& output : outputs)
    paths.emplace_back(output.substr(output.starts_with('@') ? 1 : 0));
  const Uninterrupted uninterrupted;
  const Progress progress("writing the results");
  save_arrays(paths, results);
}

std::optional<std::string> mismatch_with(const ArraySource& expected, const Tensor& result,
                                         Tolerance tolerance) {
  const Progress progress("comparing with " + expected.description());
  const auto loaded = expected.load_as(result.type());
  if (const Type* other = std::get_if<Type>(&loaded))
    return concat("got ", result.type(), ", expected ", *other);
  return describe_mismatch(result, std::get<Tensor>(loaded), tolerance);
}

Status run(const RunFlags& flags) {
  const Inputs inputs(flags.inputs);
  const std::vector<ArraySource> expected(flags.expected.begin(), flags.expected.end());
  const Executable executable = flags.build.build();
  const std::vector<Parameter>& declared = executable.signature().results;
  const std::vector<Buffer> arguments = inputs.upload_for(executable);
  if (!expected.empty() && expected.size() != declared.size()) {
    throw Error(ErrorCode::invalid_argument,
                concat("the program has ", describe_parameters("result", declared), ", but got ",
                       counted(expected.size(), "expected array"), "; give one --expect for each"));
  }

  const std::vector<NamedTensor> results = call(executable, arguments);
  if (flags.outputs.empty()) {
    for (const auto& [name, tensor] : results)
      print(concat(printable(name), ": ", tensor.type(), '=', tensor, '\n'));
  } else {
    save(flags.outputs, results);
  }

  Status status = Status::done;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    if (const auto mismatch = mismatch_with(expected[i], results[i].tensor, flags.tolerance)) {
      report(concat(describe_parameter("result", i, declared[i]), " does not match ",
                    expected[i].description(), ": ", *mismatch));
      status = Status::failed;
    }
  }
  return status;
}

}  // namespace

Command run_command() {
  const auto flags = std::make_shared<RunFlags>();
  Command command{.name = "run",
                  .summary = "Run a program once, and print, save or check its results",
                  .examples = concat(array_help, R"(Examples:
  hilo run add.mlir --input 2x2xf32=1,2,3,4 --input f32=10
  hilo run model.hilo --input x.npy --output scores.npy
  hilo run step.mlir --input state.npy --output results.npz --device xla:cuda
  hilo run model.mlir --input x.npy --expect y.npy --rtol 1e-3)"),
                  .action = [flags] { return run(*flags); }};
  flags->inputs.declare(command.flags);
  flags->build.declare(command.flags);
  command.flags.insert(
      command.flags.end(),
      {{"--output", &flags->outputs, "FILE", "One .npy for each result, or one .npz or .safetensors for all"},
       {"--expect", &flags->expected, "ARRAY", "What the next result must be; one for each"},
       {"--rtol", &flags->tolerance.relative, "R", "Relative tolerance of --expect (default: 1e-4)"},
       {"--atol", &flags->tolerance.absolute, "A", "Absolute tolerance of --expect (default: 1e-5)"}});
  return command;
}

}  // namespace hilo::cli
