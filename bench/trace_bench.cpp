// Usage: trace_bench OPERATIONS. Prints the nanoseconds that tracing and printing so many operations take,
// and the number of steps in the program. tracing.py has the same chain in JAX.
#include <chrono>
#include <hilo/hilo.hpp>
#include <iostream>

namespace {

constexpr int operations_per_step = 10;

hilo::Value step(const hilo::Value& x, const hilo::Value& w) {
  const hilo::Value h = tanh(matmul(x, w) + 0.5);
  const hilo::Value gate = where(h > x, h, x);
  return transpose(gate * exp(h) - sum(h, 0));
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) return 2;
  const int steps = std::stoi(argv[1]) / operations_per_step;
  const auto chain = [&](hilo::Value x, const hilo::Value& w) {
    for (int i = 0; i < steps; ++i) x = step(x, w);
    return x;
  };
  const hilo::Type matrix(hilo::DType::f32, {8, 8});
  const auto start = std::chrono::steady_clock::now();
  const hilo::Program program = hilo::trace(chain, matrix, matrix);  // A Program holds its printed text.
  const std::chrono::nanoseconds elapsed = std::chrono::steady_clock::now() - start;
  std::cout << elapsed.count() << ' ' << program.info().op_counts.at("stablehlo.tanh") << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
