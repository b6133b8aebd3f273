// specialize_bench FILE NAME=SIZE...: how long a symbolic jax.export file takes to read and specialise, as a
// share of the time that XLA then takes to compile it. Exits 1 if that is a tenth or more.
#include "passes/specialize.hpp"

#include <algorithm>
#include <chrono>
#include <hilo/hilo.hpp>
#include <iostream>
#include <map>

#include "core/fail.hpp"
#include "core/files.hpp"
#include "formats/jax_export.hpp"
#include "ir/bytecode/reader.hpp"
#include "ir/printer.hpp"
#include "passes/specialize_dimensions.hpp"

using namespace hilo;

namespace {

constexpr int rounds = 7;

/// The median milliseconds of each named step.
class Timings {
 public:
  template <class Work>
  auto measure(const std::string& step, const Work& work) {
    const auto start = std::chrono::steady_clock::now();
    auto result = work();
    const std::chrono::duration<double, std::milli> elapsed = std::chrono::steady_clock::now() - start;
    samples_[step].push_back(elapsed.count());
    return result;
  }

  double median(const std::string& step) const {
    std::vector<double> sorted = samples_.at(step);
    std::ranges::sort(sorted);
    return sorted[sorted.size() / 2];
  }

 private:
  std::map<std::string, std::vector<double>> samples_;
};

passes::DimensionValues parse_sizes(std::span<char*> settings) {
  passes::DimensionValues values;
  for (const char* setting : settings) {
    const auto parts = split(setting, '=');
    const auto size = parts.size() == 2 ? parse_integer(parts[1]) : std::nullopt;
    if (!size) fail(ErrorCode::invalid_argument, "{} is not NAME=SIZE", in_quotes(setting));
    values.emplace(parts[0], *size);
  }
  return values;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2) fail(ErrorCode::invalid_argument, "usage: specialize_bench FILE NAME=SIZE...");
  const passes::DimensionValues sizes = parse_sizes({argv + 2, argv + argc});
  const Device device = Device::open("xla:cpu");
  Timings timings;
  for (int round = 0; round < rounds; ++round) {
    JaxExport file;
    const ir::Module module = timings.measure("read", [&] {
      file = read_jax_export(read_file(argv[1]));
      return ir::read_bytecode(file.module);
    });
    const ir::Module specialized = timings.measure("specialise", [&] {
      std::vector<passes::KnownArgument> arguments;
      arguments.reserve(file.kept_arguments.size());
      for (const std::size_t kept : file.kept_arguments) {
        arguments.emplace_back(ir::Type::from(passes::evaluate_dimensions(file.arguments[kept].type, sizes)));
      }
      return passes::specialize(module, "main", arguments);
    });
    const Program program =
        Program::from_text(timings.measure("print", [&] { return ir::print(specialized); }));
    timings.measure("compile", [&] {
      return device.compile(program, {.isolation = Isolation::in_process, .cache = false});
    });
  }
  for (const char* step : {"read", "specialise", "print", "compile"}) {
    std::cout << formatted("{:<12}{:8.2f} ms\n", step, timings.median(step));
  }
  const double share = (timings.median("read") + timings.median("specialise")) / timings.median("compile");
  std::cout << formatted("(read + specialise) / compile = {:.4f}\n", share);
  return share < 0.1 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
