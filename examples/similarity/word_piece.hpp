#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

/// The tokenizer of uncased BERT models.
class WordPiece {
 public:
  /// Reads a vocab.txt: one token a line.
  explicit WordPiece(const std::filesystem::path& vocabulary);

  /// [CLS], the tokens of `text`, and [SEP], cut to `most_tokens` in all. Throws unless `text` is UTF-8.
  std::vector<std::int32_t> encode(std::string_view text, std::size_t most_tokens) const;

 private:
  void add_plain_text(std::string_view text, std::vector<std::int32_t>& tokens) const;
  void add_word(std::u32string_view word, std::vector<std::int32_t>& tokens) const;

  std::unordered_map<std::string, std::int32_t> ids_;
};
