// Numbers, strings and names, as MLIR's text spells them and as elements store them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "ir/type.hpp"

namespace hilo::ir {

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool starts_word(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
constexpr bool continues_word(char c) { return starts_word(c) || is_digit(c) || c == '$' || c == '.'; }

constexpr std::uint64_t low_bits(std::uint64_t bits, int width) {
  return width >= 64 ? bits : bits & ((std::uint64_t{1} << width) - 1);
}
/// A little-endian number of at most eight bytes.
std::uint64_t load_bits(std::span<const std::byte> bytes);
void append_bits(std::string& out, std::uint64_t bits, std::size_t byte_count);

/// The integer that the low bits hold, extended according to the type's sign.
std::int64_t integer_from_bits(const ElementType& type, std::uint64_t bits);
/// The least and the greatest value of an integer type, as far as an int64_t reaches.
std::pair<std::int64_t, std::int64_t> integer_range(const ElementType& type);
/// For every real floating-point element type, those that DType lacks included.
double float_from_bits(const ElementType& type, std::uint64_t bits);
std::uint64_t float_to_bits(const ElementType& type, double value);
/// The type of a complex number's parts, or of a quantised type's storage. Any other type is its own.
ElementType stored_type(const ElementType& type);

void append_integer(std::string& out, std::int64_t value);
/// A boolean, an integer or a real float, in a form that reads back as the same bits.
void append_number(std::string& out, const ElementType& type, std::uint64_t bits);
void append_float(std::string& out, const ElementType& type, std::uint64_t bits);
/// In quotes, with every byte that is not plain ASCII escaped.
void append_string(std::string& out, std::string_view bytes);
/// Bare if it is one word, and otherwise as a string.
void append_name(std::string& out, std::string_view name);

/// Calls `append` for each item, with commas between.
template <class Range, class Append>
void append_each(std::string& out, const Range& items, Append append) {
  bool is_first = true;
  for (const auto& item : items) {
    if (!std::exchange(is_first, false)) out += ", ";
    append(item);
  }
}

}  // namespace hilo::ir
