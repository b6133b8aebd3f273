#include "build_flags.hpp"

#include <algorithm>
#include <hilo/device.hpp>

#include "console.hpp"

namespace hilo::cli {
namespace {

struct KernelFlag {
  std::string library;
  std::string symbol;
  std::string target;
};

// From the right, since only the path may hold the separators.
KernelFlag parse_kernel(const std::string& text) {
  const std::size_t equals = text.rfind('=');
  const std::size_t colon = text.rfind(':', equals);
  if (equals == std::string::npos || colon == std::string::npos || colon == 0 || colon + 1 == equals ||
      equals + 1 == text.size()) {
    throw UsageError("--kernel takes LIB:SYMBOL=TARGET, but got " + in_quotes(text));
  }
  return {text.substr(0, colon), text.substr(colon + 1, equals - colon - 1), text.substr(equals + 1)};
}

}  // namespace

const char* const program_help = "StableHLO text or bytecode, a jax.export file, or a .hilo bundle";

Flag device_flag(std::string& uri) {
  return {"--device", &uri, "URI", "Such as xla:cpu or xla:cuda:0 (default: HILO_DEVICE, else xla:cpu)"};
}

void BuildFlags::declare(std::vector<Flag>& flags) {
  flags.push_back({"PROGRAM", &program_, "", program_help, true});
  flags.push_back(device_flag(device_));
  flags.push_back(
      {"--function", &function_, "NAME", "A public function, or vjp for an export's VJP (default: main)"});
  flags.push_back(
      {"--ignore-platform", &ignore_platform_, "", "Take an export that was made for another platform"});
  flags.push_back(
      {"--xla-option", &xla_options_, "KEY=VALUE", "Set one of XLA's debug options; may be repeated"});
  flags.push_back(
      {"--kernel", &kernels_, "LIB:SYMBOL=TARGET", "Handle a custom call from a library; may be repeated"});
}

Executable BuildFlags::build(std::vector<Shape> shapes) const {
  CompileOptions options{
      .function = function_, .shapes = std::move(shapes), .ignore_platform = ignore_platform_};
  for (const std::string& option : xla_options_) {
    const auto [key, value] = split_setting("--xla-option", "KEY=VALUE", option);
    options.xla[key] = value;
  }
  std::vector<KernelFlag> kernels(kernels_.size());
  std::ranges::transform(kernels_, kernels.begin(), parse_kernel);
  const Program program = load_program(program_);
  const Device device = Device::open(device_);
  for (const auto& [library, symbol, target] : kernels)
    load_kernel(library, symbol, target, device.platform());
  return compile(program, device_, options);
}

Program load_program(const std::string& path) {
  const Progress progress("reading " + printable(path));
  return Program::load(path);
}

bool has_symbolic_shapes(const Executable& executable) {
  return !std::ranges::all_of(executable.signature().arguments,
                              [](const Parameter& one) { return one.type.is_static(); });
}

Executable compile(const Program& program, const std::string& uri, const CompileOptions& options) {
  const Progress progress("compiling " + printable(program.name()));
  return Device::open(uri).compile(program, options);
}

}  // namespace hilo::cli
