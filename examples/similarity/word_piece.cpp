#include "word_piece.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <stdexcept>

namespace {

// Written in a text, each of these stands for itself.
constexpr std::array<std::string_view, 5> special_tokens = {"[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"};

// The code points of `text` in Unicode's form NFD, where an accent is apart from its letter.
std::vector<utf8proc_int32_t> decomposed(std::string_view text) {
  std::vector<utf8proc_int32_t> points;
  for (;;) {
    const auto capacity = std::ssize(points);
    const auto count = utf8proc_decompose(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                          std::ssize(text), points.data(), capacity, UTF8PROC_DECOMPOSE);
    if (count < 0) throw std::invalid_argument("the text is not UTF-8");
    points.resize(count);
    if (count <= capacity) return points;
  }
}

std::string to_utf8(std::u32string_view points) {
  std::string text;
  for (const char32_t point : points) {
    std::array<utf8proc_uint8_t, 4> bytes{};
    const auto count = utf8proc_encode_char(static_cast<utf8proc_int32_t>(point), bytes.data());
    text.append(bytes.begin(), bytes.begin() + count);
  }
  return text;
}

// The ranges of Hugging Face's tokenizer, which skips U+2B820 to U+2B91F.
bool is_ideograph(utf8proc_int32_t point) {
  constexpr std::array<std::pair<int, int>, 7> ranges = {{{0x3400, 0x4DBF},
                                                          {0x4E00, 0x9FFF},
                                                          {0xF900, 0xFAFF},
                                                          {0x20000, 0x2A6DF},
                                                          {0x2A700, 0x2B81F},
                                                          {0x2B920, 0x2CEAF},
                                                          {0x2F800, 0x2FA1F}}};
  return std::ranges::any_of(ranges,
                             [&](auto range) { return range.first <= point && point <= range.second; });
}

enum class Role { dropped, space, word_by_itself, part_of_word };

Role role_of(utf8proc_int32_t point) {
  constexpr utf8proc_int32_t replacement_character = 0xFFFD;
  if (point == '\t' || point == '\n' || point == '\r') return Role::space;
  if (point == replacement_character) return Role::dropped;
  if (is_ideograph(point)) return Role::word_by_itself;
  const std::string_view category = utf8proc_category_string(point);
  if (category == "Cc" || category == "Cf" || category == "Co" || category == "Mn") return Role::dropped;
  if (category.starts_with('Z')) return Role::space;
  const bool is_ascii_symbol = point < 0x80 && category.starts_with('S');
  return category.starts_with('P') || is_ascii_symbol ? Role::word_by_itself : Role::part_of_word;
}

}  // namespace

WordPiece::WordPiece(const std::filesystem::path& vocabulary) {
  std::ifstream file(vocabulary);
  if (!file) throw std::runtime_error("cannot read " + vocabulary.string());
  std::int32_t id = 0;
  for (std::string token; std::getline(file, token);) ids_[token] = id++;
  for (const std::string_view token : special_tokens) {
    if (!ids_.contains(std::string(token)))
      throw std::runtime_error(vocabulary.string() + " lacks the token " + std::string(token));
  }
}

std::vector<std::int32_t> WordPiece::encode(std::string_view text, std::size_t most_tokens) const {
  std::vector<std::int32_t> tokens = {ids_.at("[CLS]")};
  std::size_t done = 0;
  for (std::size_t at = text.find('['); at != std::string_view::npos; at = text.find('[', at + 1)) {
    for (const std::string_view special : special_tokens) {
      if (!text.substr(at).starts_with(special)) continue;
      add_plain_text(text.substr(done, at - done), tokens);
      tokens.push_back(ids_.at(std::string(special)));
      done = at + special.size();
    }
  }
  add_plain_text(text.substr(done), tokens);
  tokens.resize(std::min(tokens.size(), most_tokens - 1));
  tokens.push_back(ids_.at("[SEP]"));
  return tokens;
}

void WordPiece::add_plain_text(std::string_view text, std::vector<std::int32_t>& tokens) const {
  std::u32string word;
  const auto end_word = [&] {
    add_word(word, tokens);
    word.clear();
  };
  for (const utf8proc_int32_t point : decomposed(text)) {
    const Role role = role_of(point);
    if (role == Role::dropped) continue;
    if (role != Role::part_of_word) end_word();
    if (role != Role::space) word += static_cast<char32_t>(utf8proc_tolower(point));
    if (role == Role::word_by_itself) end_word();
  }
  end_word();
}

// Takes the longest known piece each time. A word that cannot be covered so is unknown as a whole.
void WordPiece::add_word(std::u32string_view word, std::vector<std::int32_t>& tokens) const {
  constexpr std::size_t longest_word = 100;
  if (word.size() > longest_word) return tokens.push_back(ids_.at("[UNK]"));
  const std::size_t first = tokens.size();
  for (std::size_t length = word.size(); !word.empty();) {
    const auto known = ids_.find((tokens.size() == first ? "" : "##") + to_utf8(word.substr(0, length)));
    if (known != ids_.end()) {
      tokens.push_back(known->second);
      word.remove_prefix(length);
      length = word.size();
    } else if (--length == 0) {
      tokens.resize(first);
      return tokens.push_back(ids_.at("[UNK]"));
    }
  }
}
