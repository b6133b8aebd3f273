#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

/// GPT-2's tokenizer: byte-level byte-pair encoding.
class BytePairs {
 public:
  /// Reads a vocab.json and a merges.txt.
  BytePairs(const std::filesystem::path& vocabulary, const std::filesystem::path& merges);

  /// Throws unless `text` is UTF-8.
  std::vector<std::int32_t> encode(std::string_view text) const;
  /// A token may hold part of a character.
  const std::string& bytes_of(std::int32_t token) const { return bytes_.at(token); }
  std::int32_t end_of_text() const { return end_of_text_; }

 private:
  struct Merge {
    std::size_t rank;
    std::int32_t token;
  };

  void add_plain_text(std::string_view text, std::vector<std::int32_t>& tokens) const;
  void add_word(std::string_view word, std::vector<std::int32_t>& tokens) const;

  std::vector<std::string> bytes_;
  std::array<std::int32_t, 256> token_of_byte_{};
  std::map<std::pair<std::int32_t, std::int32_t>, Merge> merges_;
  std::int32_t end_of_text_ = 0;
};
