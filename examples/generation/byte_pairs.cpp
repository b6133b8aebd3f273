#include "byte_pairs.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <fstream>
#include <memory>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <unordered_map>

namespace {

constexpr std::string_view end_of_text_token = "<|endoftext|>";

// GPT-2's own pattern. PCRE2's \s would also take U+180E, so white space is named by its property.
constexpr std::string_view word_pattern =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\p{WSpace}\p{L}\p{N}]+|\p{WSpace}+(?!\P{WSpace})|\p{WSpace}+)";

PCRE2_SPTR units_of(std::string_view text) { return reinterpret_cast<PCRE2_SPTR>(text.data()); }

const pcre2_code* word_matcher() {
  static const pcre2_code* const compiled = [] {
    int error = 0;
    PCRE2_SIZE offset = 0;
    return pcre2_compile(units_of(word_pattern), word_pattern.size(), PCRE2_UTF | PCRE2_ANCHORED, &error,
                         &offset, nullptr);
  }();
  if (compiled == nullptr) throw std::runtime_error("the tokenizer needs PCRE2 10.40 or later, with Unicode");
  return compiled;
}

// The files spell each byte as a visible character: the byte's own in Latin-1, else the next from U+0100.
std::array<std::string, 256> byte_spellings() {
  std::array<std::string, 256> spellings;
  int stand_in = 0x100;
  for (int byte = 0; byte < 256; ++byte) {
    const bool is_visible = (byte > ' ' && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    const int point = is_visible ? byte : stand_in++;
    if (point >= 0x80) spellings[byte] += static_cast<char>(0xC0 | point >> 6);
    spellings[byte] += static_cast<char>(point >= 0x80 ? 0x80 | (point & 0x3F) : point);
  }
  return spellings;
}

std::ifstream open(const std::filesystem::path& path) {
  std::ifstream file(path);
  if (!file) throw std::runtime_error("cannot read " + path.string());
  return file;
}

}  // namespace

BytePairs::BytePairs(const std::filesystem::path& vocabulary, const std::filesystem::path& merges) {
  const std::unordered_map<std::string, std::int32_t> ids = nlohmann::json::parse(open(vocabulary));
  const auto id_of = [&](const std::string& spelling) {
    if (!ids.contains(spelling))
      throw std::runtime_error(vocabulary.string() + " lacks the token " + spelling);
    return ids.at(spelling);
  };
  bytes_.resize(ids.size());
  end_of_text_ = id_of(std::string(end_of_text_token));
  bytes_.at(end_of_text_) = end_of_text_token;

  for (std::size_t byte = 0; const std::string& spelling : byte_spellings()) {
    token_of_byte_[byte] = id_of(spelling);
    bytes_.at(id_of(spelling)) = static_cast<char>(byte++);
  }
  std::ifstream lines = open(merges);
  std::string left;
  std::getline(lines, left);  // The version.
  for (std::string right; lines >> left >> right;) {
    const std::pair pair(id_of(left), id_of(right));
    const Merge merge{merges_.size(), id_of(left + right)};
    merges_.emplace(pair, merge);
    bytes_.at(merge.token) = bytes_.at(pair.first) + bytes_.at(pair.second);
  }
}

std::vector<std::int32_t> BytePairs::encode(std::string_view text) const {
  std::vector<std::int32_t> tokens;
  for (std::size_t end = 0; (end = text.find(end_of_text_token)) != std::string_view::npos;) {
    add_plain_text(text.substr(0, end), tokens);
    tokens.push_back(end_of_text_);
    text.remove_prefix(end + end_of_text_token.size());
  }
  add_plain_text(text, tokens);
  return tokens;
}

void BytePairs::add_plain_text(std::string_view text, std::vector<std::int32_t>& tokens) const {
  const std::unique_ptr<pcre2_match_data, decltype(&pcre2_match_data_free)> match(
      pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
  for (std::size_t start = 0; start < text.size();) {
    // The first match checks the whole text. Every character belongs to some word, so nothing else fails.
    const std::uint32_t options = start == 0 ? 0 : PCRE2_NO_UTF_CHECK;
    if (pcre2_match(word_matcher(), units_of(text), text.size(), start, options, match.get(), nullptr) < 0)
      throw std::invalid_argument("the text is not UTF-8");
    const std::size_t end = pcre2_get_ovector_pointer(match.get())[1];
    add_word(text.substr(start, end - start), tokens);
    start = end;
  }
}

// Starts from bytes, and joins the neighbours whose merge was learnt first until none can be joined.
void BytePairs::add_word(std::string_view word, std::vector<std::int32_t>& tokens) const {
  const std::size_t first = tokens.size();
  for (const unsigned char byte : word) tokens.push_back(token_of_byte_[byte]);
  for (;;) {
    const Merge* best = nullptr;
    std::size_t place = 0;
    for (std::size_t i = first; i + 1 < tokens.size(); ++i) {
      const auto found = merges_.find({tokens[i], tokens[i + 1]});
      if (found == merges_.end() || (best != nullptr && best->rank <= found->second.rank)) continue;
      best = &found->second;
      place = i;
    }
    if (best == nullptr) return;
    tokens[place] = best->token;
    tokens.erase(tokens.begin() + static_cast<std::ptrdiff_t>(place) + 1);
  }
}
