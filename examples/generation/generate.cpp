// Continues a text with distilgpt2, taking the likeliest token each time. The attention cache is donated to
// each step, which updates it in place.

#include <algorithm>
#include <charconv>
#include <hilo/device.hpp>
#include <hilo/weights.hpp>
#include <iostream>

#include "byte_pairs.hpp"

namespace {

constexpr std::int64_t most_tokens = 1024;
constexpr std::int64_t cache_step = 128;  // Each shape is compiled once, so the cache's length is rounded up.

class Generator {
 public:
  /// The model takes tokens, their position and the caches, and gives logits and the caches.
  Generator(const hilo::Executable& model, std::int64_t length) : model_(model) {
    for (const hilo::Parameter& cache : std::span(model.signature().arguments).subspan(2)) {
      const auto dims = cache.type.dims();
      const hilo::Type type(hilo::DType::f32,
                            {dims[0], (length + cache_step - 1) / cache_step * cache_step, dims[2]});
      caches_.push_back(model.device().upload(hilo::Tensor::zeros(type)));
    }
  }

  /// Adds `tokens` to those that the model has seen, and gives the likeliest to follow.
  std::int32_t next_after(std::span<const std::int32_t> tokens) {
    const hilo::Device device = model_.device();
    std::vector<hilo::Argument> arguments = {device.upload(tokens, {std::ssize(tokens)}),
                                             device.upload(hilo::Tensor::scalar(position_))};
    for (const hilo::Buffer& cache : caches_) arguments.push_back(hilo::donate(cache));
    const std::vector<hilo::Buffer> results = model_(arguments);
    caches_.assign(results.begin() + 1, results.end());
    position_ += static_cast<std::int32_t>(tokens.size());

    const hilo::Tensor logits = results[0].view();
    const auto scores = logits.values<float>();
    return static_cast<std::int32_t>(std::ranges::max_element(scores) - scores.begin());
  }

 private:
  hilo::Executable model_;
  std::vector<hilo::Buffer> caches_;
  std::int32_t position_ = 0;
};

// Zero for anything but a number.
int parse_count(const std::string& text) {
  int count = 0;
  const char* const end = text.data() + text.size();
  return std::from_chars(text.data(), end, count).ptr == end ? count : 0;
}

}  // namespace

int main(int argc, char** argv) try {
  const int count = argc == 3 ? 30 : argc == 4 ? parse_count(argv[3]) : 0;
  if (count <= 0) {
    std::cerr << "usage: generate FOLDER PROMPT [NUMBER_OF_TOKENS]\nexport_gpt2.py writes the folder.\n";
    return 2;
  }
  const std::filesystem::path folder = argv[1];
  const BytePairs tokenizer(folder / "vocab.json", folder / "merges.txt");
  std::vector<std::int32_t> tokens = tokenizer.encode(argv[2]);
  if (tokens.empty()) tokens = {tokenizer.end_of_text()};
  const std::int64_t length = std::ssize(tokens) + count;
  if (length > most_tokens) {
    throw std::invalid_argument("the prompt and the new tokens come to " + std::to_string(length) +
                                ", and the model takes " + std::to_string(most_tokens));
  }

  const auto weights = hilo::Weights::load(folder / "model.safetensors");
  Generator generator(hilo::Device::open().compile(hilo::Program::load(folder / "model.jax").bind(weights)),
                      length);
  std::cout << argv[2] << std::flush;
  for (int step = 0; step < count; ++step) {
    tokens = {generator.next_after(tokens)};
    if (tokens[0] == tokenizer.end_of_text()) break;
    std::cout << tokenizer.bytes_of(tokens[0]) << std::flush;
  }
  std::cout << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
