// Scores how near in meaning each sentence is to a query, with all-MiniLM-L6-v2.

#include <algorithm>
#include <hilo/device.hpp>
#include <hilo/weights.hpp>
#include <iomanip>
#include <iostream>
#include <numeric>

#include "word_piece.hpp"

namespace {

constexpr std::size_t most_tokens = 256;  // As in the model's own settings.
constexpr std::size_t length_step = 16;   // Each shape is compiled once, so lengths are rounded up.

// A unit vector for each text, one after another.
std::vector<float> embed(const hilo::Executable& model, const WordPiece& tokenizer,
                         std::span<char* const> texts) {
  std::vector<std::vector<std::int32_t>> rows;
  std::size_t length = 0;
  for (const char* text : texts) {
    rows.push_back(tokenizer.encode(text, most_tokens));
    while (length < rows.back().size()) length += length_step;
  }
  std::vector<std::int32_t> tokens(rows.size() * length);
  std::vector<std::int32_t> mask(tokens.size());
  for (std::size_t row = 0; row < rows.size(); ++row) {
    std::ranges::copy(rows[row], &tokens[row * length]);
    std::fill_n(&mask[row * length], rows[row].size(), 1);
  }
  const hilo::Dims dims = {std::ssize(rows), static_cast<std::int64_t>(length)};
  const hilo::Device device = model.device();
  return model(device.upload<std::int32_t>(tokens, dims), device.upload<std::int32_t>(mask, dims))[0]
      .to_vector<float>();
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 4) {
    std::cerr << "usage: similarity FOLDER QUERY SENTENCE...\nexport_minilm.py writes the folder.\n";
    return 2;
  }
  const std::filesystem::path folder = argv[1];
  const std::span texts(argv + 2, argv + argc);

  const auto weights = hilo::Weights::load(folder / "model.safetensors");
  const auto model = hilo::Device::open().compile(hilo::Program::load(folder / "model.jax").bind(weights));
  const std::vector<float> vectors = embed(model, WordPiece(folder / "vocab.txt"), texts);

  const std::size_t width = vectors.size() / texts.size();
  for (std::size_t row = 1; row < texts.size(); ++row) {
    const float cosine = std::inner_product(vectors.data(), &vectors[width], &vectors[row * width], 0.0F);
    std::cout << std::fixed << std::setprecision(5) << std::setw(8) << cosine << "  " << texts[row] << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
