#include "build_flags.hpp"

#include <algorithm>
#include <hilo/device.hpp>

#include "console.hpp"

namespace hilo::cli {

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
}

Executable BuildFlags::build(std::vector<Shape> shapes) const {
  CompileOptions options{
      .function = function_, .shapes = std::move(shapes), .ignore_platform = ignore_platform_};
  for (const std::string& option : xla_options_) {
    const auto [key, value] = split_setting("--xla-option", "KEY=VALUE", option);
    options.xla[key] = value;
  }
  return compile(load_program(program_), device_, options);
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
