// model_timer PROGRAM WEIGHTS PRECISION INPUT...: calls a model once, on the default device, and prints the
// first element of its first result. WEIGHTS may be empty. Then it answers each line of input with a number:
//   time CALLS  the nanoseconds for one call        save PATH  0, once the first result is in that .npy file
//   weights     the bytes of the weights in use     scratch    the bytes of scratch memory for one call

#include <chrono>
#include <hilo/device.hpp>
#include <hilo/io.hpp>
#include <hilo/weights.hpp>
#include <iomanip>
#include <iostream>

namespace hilo::bench {
namespace {

class Model {
 public:
  Model(const Program& program, Precision precision, std::span<char* const> input_files)
      : program_(program), run_(Device::open().compile(program, {.precision = precision})) {
    for (const char* file : input_files) {
      const bool is_fed_back = run_.signature().arguments.at(arguments_.size()).aliased_result.has_value();
      arguments_.emplace_back(run_.device().upload(load_array(file)), is_fed_back);
    }
  }

  Tensor call() {
    const std::vector<Buffer> results = run_(arguments_);
    for (std::size_t i = 0; i < arguments_.size(); ++i) {
      if (const auto result = run_.signature().arguments[i].aliased_result)
        arguments_[i].buffer = results[*result];
    }
    return results[0].view();
  }

  double answer(const std::string& verb, std::istream& request) {
    if (verb == "weights") return static_cast<double>(weights_info(program_).bound_bytes);
    if (verb == "scratch") {
      std::vector<Type> types;
      types.reserve(arguments_.size());
      for (const Argument& argument : arguments_) types.push_back(argument.buffer.type());
      return static_cast<double>(run_.specialize(types).memory().scratch);
    }
    if (std::string path; verb == "save" && request >> std::quoted(path)) {
      save_array(path, call());
      return 0;
    }
    int calls = 0;
    if (verb != "time" || !(request >> calls)) throw std::invalid_argument("cannot answer " + verb);
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < calls; ++i) call();
    return std::chrono::duration<double, std::nano>(std::chrono::steady_clock::now() - start).count() / calls;
  }

 private:
  Program program_;
  Executable run_;
  std::vector<Argument> arguments_;
};

Model load(std::span<char* const> words) {
  if (words.size() < 3) throw std::invalid_argument("usage: model_timer PROGRAM WEIGHTS PRECISION INPUT...");
  const std::map<std::string, Precision> precisions = {
      {"f32", Precision::f32}, {"bf16", Precision::bf16}, {"int8", Precision::int8}};
  const Program program = Program::load(words[0]);
  return {*words[1] == '\0' ? program : program.bind(Weights::load(words[1])), precisions.at(words[2]),
          words.subspan(3)};
}

}  // namespace
}  // namespace hilo::bench

int main(int argc, char** argv) try {
  auto model = hilo::bench::load(std::span(argv + 1, argv + argc));
  std::cout << std::setprecision(12) << model.call().values<float>().front() << '\n' << std::flush;
  for (std::string verb; std::cin >> verb;) std::cout << model.answer(verb, std::cin) << '\n' << std::flush;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
