// Streams samples through one long run, by infeed and outfeed. They are 4 / (1 + u^2) for a uniform u, so
// their mean approaches pi.

#include <hilo/hilo.hpp>
#include <iostream>
#include <random>
#include <thread>

namespace {

constexpr int blocks = 1000;

void produce(const hilo::Infeed& infeed) try {
  std::mt19937 bits(1);
  std::uniform_real_distribution<float> uniform;
  auto samples = hilo::Tensor::uninitialized(hilo::Type(hilo::DType::f32, {1000}));
  for (int block = 1; block <= blocks; ++block) {
    for (float& sample : samples.mutable_values<float>()) {
      const float u = uniform(bits);
      sample = 4 / (1 + u * u);
    }
    infeed.push({samples, hilo::Tensor::scalar(block == blocks)});
  }
} catch (const hilo::Error&) {  // NOLINT(bugprone-empty-catch): the consumer gets the same error.
}

}  // namespace

int main(int argc, char** argv) try {
  const auto program = hilo::Program::load(argc > 1 ? argv[1] : "examples/running_mean.mlir");
  const hilo::Run run = hilo::Device::open().compile(program).submit();
  const std::jthread producer(produce, run.infeed());
  for (int block = 1; const auto item = run.outfeed().pop(); ++block) {
    if (block % 200 == 0) std::cout << "after " << block << " blocks the mean is " << item->front() << '\n';
  }
  std::cout << "the run saw " << static_cast<int>(run.results()[0].item<float>()) << " samples\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
