// The tokens of MLIR text. Errors are thrown without a place: whoever started the reading adds `position()`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "core/fail.hpp"
#include "ir/literals.hpp"
#include "ir/location.hpp"

namespace hilo::ir::text {

/// A cursor that always rests at the start of a token, or at the end.
class Scanner {
 public:
  explicit Scanner(std::string_view text);

  bool at_end() const { return offset_ == text_.size(); }
  /// Zero past the end.
  char peek(std::size_t ahead = 0) const {
    return offset_ + ahead < text_.size() ? text_[offset_ + ahead] : '\0';
  }
  std::string_view rest() const { return text_.substr(offset_); }
  std::size_t size() const { return text_.size(); }
  std::size_t offset() const { return offset_; }
  /// Goes to any place, and on to the token that comes next.
  void seek(std::size_t offset) {
    offset_ = offset;
    while (peek() == ' ') ++offset_;
    if (peek() < ' ' || peek() == '/') skip_gap();
  }
  /// Takes this many characters as a token.
  std::string_view take(std::size_t count) {
    const std::string_view token = text_.substr(offset_, count);
    seek(offset_ + token.size());
    return token;
  }
  /// Costs the distance from the last call, unless the cursor has gone back.
  TextPosition position();

  bool accept(char symbol) { return peek() == symbol && (take(1), true); }
  bool accept(std::string_view symbols) {
    return rest().starts_with(symbols) && (take(symbols.size()), true);
  }
  bool at_word(std::string_view word) const {
    return rest().starts_with(word) && !continues_word(peek(word.size()));
  }
  bool accept_word(std::string_view word) { return at_word(word) && (take(word.size()), true); }
  void expect(char symbol) {
    if (!accept(symbol)) fail_expecting(in_quotes({&symbol, 1}));
  }
  void expect(std::string_view symbols);
  void expect_word(std::string_view word);
  /// `word =`
  bool accept_key(std::string_view word) { return accept_word(word) && (expect('='), true); }
  void expect_key(std::string_view word);

  /// Empty if no word is next.
  std::string_view peek_word() const;
  std::string_view word(std::string_view what = "a name");
  /// A name with its sigil, such as `%arg0`, `#loc3` or `^bb0`.
  std::string_view sigil_name(char sigil);
  std::string string();
  /// What stands between the quotes of a string, with its escapes as they are.
  std::string_view raw_string();
  std::string word_or_string();
  /// `@name` or `@"name"`.
  std::string symbol();
  std::int64_t integer();
  /// A boolean, an integer or a real float, as the bits of `type`.
  std::uint64_t number(const ElementType& type);
  /// The number that is next, with its sign, or nothing.
  std::string_view peek_number() const;
  /// From an opening bracket of any kind to the one that closes it.
  std::string_view bracketed();

  /// Items separated by commas, up to and including `close`.
  template <class ReadItem>
  void list_until(char close, ReadItem read_item) {
    if (accept(close)) return;
    do {
      read_item();
    } while (accept(','));
    expect(close);
  }
  template <class ReadItem>
  void list(char open, char close, ReadItem read_item) {
    expect(open);
    list_until(close, read_item);
  }
  /// `[1, 2]`
  Dims integers();

  [[noreturn]] void fail_expecting(std::string_view what) const;
  /// Fails with the cursor back at `offset`.
  template <class... Args>
  [[noreturn]] void fail_at(std::size_t offset, ErrorCode code, Pattern<Args...> pattern,
                            const Args&... arguments) {
    offset_ = offset;
    fail(code, pattern, arguments...);
  }

 private:
  void skip_gap();
  std::uint64_t integer_bits(std::string_view literal, const ElementType& type) const;

  std::string_view text_;
  std::size_t offset_ = 0;
  // How far `position` has counted.
  std::size_t counted_ = 0;
  std::size_t line_start_ = 0;
  std::uint32_t line_ = 1;
};

constexpr bool continues_sigil_name(char c) { return continues_word(c) || c == '-'; }

/// The value of a hex digit, or -1.
constexpr int hex_value(char c) {
  if (is_digit(c)) return c - '0';
  const int letter = (c | ' ') - 'a';
  return letter >= 0 && letter < 6 ? letter + 10 : -1;
}

/// The offset of the quote that closes the string which opens at `open`, or npos.
std::size_t string_end(std::string_view text, std::size_t open);

}  // namespace hilo::ir::text
