// tokenize VOCAB_TXT, or tokenize VOCAB_JSON MERGES: prints a line of tokens for each text on standard input,
// which is its size in bytes, a space, and its bytes.

#include <functional>
#include <iostream>

#include "byte_pairs.hpp"
#include "word_piece.hpp"

namespace {

void tokenize_input(const std::function<std::vector<std::int32_t>(const std::string&)>& encode) {
  for (std::streamsize size = 0; std::cin >> size;) {
    std::string text(size, '\0');
    std::cin.ignore().read(text.data(), size);
    for (const std::int32_t token : encode(text)) std::cout << token << ' ';
    std::cout << '\n';
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc == 2) {
    const WordPiece tokenizer(argv[1]);
    tokenize_input([&](const std::string& text) { return tokenizer.encode(text, 256); });
    return 0;
  }
  const BytePairs tokenizer(argv[1], argv[2]);
  tokenize_input([&](const std::string& text) {
    std::vector<std::int32_t> tokens = tokenizer.encode(text);
    std::string decoded;
    for (const std::int32_t token : tokens) decoded += tokenizer.bytes_of(token);
    if (decoded != text) throw std::runtime_error("the tokens decode to another text: " + decoded);
    return tokens;
  });
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
