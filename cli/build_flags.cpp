#include "build_flags.hpp"

#include <hilo/device.hpp>

#include "console.hpp"

namespace hilo::cli {

void BuildFlags::declare(std::vector<Flag>& flags) {
  flags.push_back({"PROGRAM", &program_, "", "StableHLO text or bytecode, or a .hilo bundle", true});
  flags.push_back(
      {"--device", &device_, "URI", "Such as xla:cpu or xla:cuda:0 (default: HILO_DEVICE, else xla:cpu)"});
  flags.push_back(
      {"--xla-option", &xla_options_, "KEY=VALUE", "Set one of XLA's debug options; may be repeated"});
}

Executable BuildFlags::build() const {
  CompileOptions options;
  for (const std::string& option : xla_options_) {
    const auto equals = option.find('=');
    if (equals == 0 || equals == std::string::npos) {
      throw UsageError("--xla-option takes KEY=VALUE, but got " + in_quotes(option));
    }
    options.xla[option.substr(0, equals)] = option.substr(equals + 1);
  }
  return compile(Program::load(program_), device_, options);
}

Executable compile(const Program& program, const std::string& uri, const CompileOptions& options) {
  const Progress progress("compiling " + printable(program.name()));
  return Device::open(uri).compile(program, options);
}

}  // namespace hilo::cli
