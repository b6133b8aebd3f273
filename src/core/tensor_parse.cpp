#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <hilo/tensor.hpp>

#include "core/elements.hpp"
#include "core/fail.hpp"
#include "core/float_codec.hpp"

namespace hilo {
namespace {

constexpr auto npos = std::string_view::npos;

// Removes one leading sign, and says whether it was a minus.
bool take_sign(std::string_view& text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  return negative;
}

// `invalid_argument` unless all of `text` is one number with no sign.
template <class Number, class... Base>
std::errc read_magnitude(std::string_view text, Number& value, Base... base) {
  if (text.starts_with('-')) return std::errc::invalid_argument;
  const char* const last = std::to_address(text.end());
  const auto [end, error] = std::from_chars(std::to_address(text.begin()), last, value, base...);
  return end == last ? error : std::errc::invalid_argument;
}

WideInteger integer_of(std::string_view word, DType dtype) {
  if (dtype == DType::boolean) {
    const std::string lower = lowercase(word);
    if (lower == "true" || lower == "1") return 1;
    if (lower == "false" || lower == "0") return 0;
    fail(ErrorCode::invalid_argument, "{} is not a boolean; write true, false, 1 or 0", in_quotes(word));
  }
  std::string_view digits = word;
  const bool negative = take_sign(digits);
  const bool is_hex = digits.starts_with("0x") || digits.starts_with("0X");
  std::uint64_t magnitude = 0;
  const std::errc error = read_magnitude(digits.substr(is_hex ? 2 : 0), magnitude, is_hex ? 16 : 10);
  if (error == std::errc::invalid_argument) {
    fail(ErrorCode::invalid_argument, "{} is not an integer", in_quotes(word));
  }
  const WideInteger value = negative ? -WideInteger{magnitude} : WideInteger{magnitude};
  const ElementCodec codec(dtype);
  if (error != std::errc() || value < codec.lowest() || value > codec.highest()) {
    fail(ErrorCode::invalid_argument, "{} does not fit in {}, which holds {} to {}", in_quotes(word), dtype,
         static_cast<std::int64_t>(codec.lowest()), static_cast<std::uint64_t>(codec.highest()));
  }
  return value;
}

// Whether rounding to `dtype` keeps a number a number, an infinity that infinity, and NaN NaN.
bool fits(double value, DType dtype) {
  if (dtype == DType::f4e2m1fn) return std::fabs(value) < 7;  // It saturates, so the test below is blind.
  const double stored = decode_float(dtype, encode_float(dtype, value));
  return std::isnan(stored) == std::isnan(value) && std::isinf(stored) == std::isinf(value);
}

double real_of(std::string_view word, DType dtype) {
  std::string_view digits = word;
  const double sign = take_sign(digits) ? -1 : 1;
  // Going through double would round twice.
  if (float single = 0; dtype == DType::f32 && read_magnitude(digits, single) == std::errc()) {
    return std::copysign(single, sign);
  }
  double magnitude = 0;
  const std::errc error = read_magnitude(digits, magnitude);
  if (error == std::errc::invalid_argument) {
    fail(ErrorCode::invalid_argument, "{} is not a number", in_quotes(word));
  }
  const bool overflows = error == std::errc::result_out_of_range && digits.find('-') == npos;
  const double value = std::copysign(magnitude, sign);
  if (overflows || !fits(value, dtype)) {
    fail(ErrorCode::invalid_argument, "{} does not fit in {}", in_quotes(word), dtype);
  }
  return value;
}

// "1", "2j", "1+2j", "1-2i", "(1+2j)" or "(1, 2)".
std::complex<double> complex_of(std::string_view word, DType part) {
  if (word.starts_with('(') && word.ends_with(')')) word = trimmed(word.substr(1, word.size() - 2));
  if (const auto comma = word.find(','); comma != npos) {
    return {real_of(trimmed(word.substr(0, comma)), part), real_of(trimmed(word.substr(comma + 1)), part)};
  }
  if (word.size() < 2 || (!word.ends_with('j') && !word.ends_with('i'))) return real_of(word, part);
  word.remove_suffix(1);
  for (std::size_t i = word.size() - 1; i > 0; --i) {
    if ((word[i] == '+' || word[i] == '-') && word[i - 1] != 'e' && word[i - 1] != 'E') {
      return {real_of(word.substr(0, i), part), real_of(word.substr(i), part)};
    }
  }
  return {0, real_of(word, part)};
}

// Brackets are optional, but those that are there must agree with the shape: a transposed matrix has the
// right count of values in the wrong places.
void check_group(std::size_t values, const Type& type) {
  std::size_t block = 1;
  for (std::size_t axis = type.rank(); axis-- > 0 && block < values;) {
    block *= static_cast<std::size_t>(type.dims()[axis]);
  }
  if (block != values && values > 0) {
    fail(ErrorCode::invalid_argument, "a pair of brackets holds {}, which is no row of {}",
         counted(values, "value"), type);
  }
}

std::vector<std::string_view> words_of(std::string_view text, const Type& type) {
  constexpr std::string_view separators = " \t\r\n,[]\"'";
  std::vector<std::string_view> words;
  std::vector<std::size_t> group_starts;
  bool value_is_due = true;
  while (!text.empty()) {
    const char next = text.front();
    std::size_t length = 1;
    if (next == ',') {
      if (std::exchange(value_is_due, true)) fail(ErrorCode::invalid_argument, "a comma follows no value");
    } else if (next == '[') {
      group_starts.push_back(words.size());
    } else if (next == ']') {
      if (group_starts.empty()) fail(ErrorCode::invalid_argument, "a ']' closes nothing");
      check_group(words.size() - group_starts.back(), type);
      group_starts.pop_back();
      value_is_due = false;
    } else if (separators.find(next) == npos) {
      length = next == '(' ? std::min(text.find(')'), text.size() - 1) + 1
                           : std::min(text.find_first_of(separators), text.size());
      words.push_back(text.substr(0, length));
      value_is_due = false;
    }
    text.remove_prefix(length);
  }
  if (!group_starts.empty()) fail(ErrorCode::invalid_argument, "a '[' is never closed");
  return words;
}

Type literal_type(std::string_view text, std::optional<DType> wanted) {
  const Type type = Type::parse(text);
  if (!type.is_static() || type.is_token()) {
    fail(ErrorCode::invalid_argument, "{} is not the type of an array; write one like 2x3xf32", type);
  }
  const bool is_signless =
      kind_of(type.dtype()) == DTypeKind::signed_integer && lowercase(text).find("si") == npos;
  if (is_signless && wanted && kind_of(*wanted) == DTypeKind::unsigned_integer &&
      bit_width(*wanted) == bit_width(type.dtype())) {
    return Type(*wanted, Dims(type.dims().begin(), type.dims().end()));
  }
  return type;
}

void repeat_first(std::span<std::byte> bytes, std::size_t width) {
  for (std::size_t filled = width; filled < bytes.size(); filled *= 2) {
    std::memcpy(bytes.data() + filled, bytes.data(), std::min(filled, bytes.size() - filled));
  }
}

Tensor parse_literal(std::string_view literal, std::optional<DType> wanted) {
  const auto equals = literal.find('=');
  if (equals == npos) fail(ErrorCode::invalid_argument, "it has no '='; write one like 2x2xf32=1,2,3,4");
  const Type type = literal_type(literal.substr(0, equals), wanted);
  const auto words = words_of(literal.substr(equals + 1), type);
  const std::size_t count = type.element_count();
  if (words.size() != count && words.size() != 1) {
    fail(ErrorCode::invalid_argument, "{} takes {}{}, but got {}", type, counted(count, "value"),
         count > 1 ? ", or one to fill it" : "", words.size());
  }

  // An empty array has no room for its one value, which is checked all the same.
  Tensor tensor = Tensor::uninitialized(count == 0 ? Type(type.dtype()) : type);
  std::byte* const array = tensor.mutable_bytes().data();
  const ElementCodec codec(type.dtype());
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (codec.is_integer()) {
      codec.store(array, i, integer_of(words[i], type.dtype()));
    } else {
      codec.store(array, i,
                  codec.is_complex() ? complex_of(words[i], codec.part())
                                     : std::complex(real_of(words[i], codec.part())));
    }
  }
  if (words.size() == 1) repeat_first(tensor.mutable_bytes(), byte_width(type.dtype()));
  return count == 0 ? Tensor::uninitialized(type) : tensor;
}

}  // namespace

Tensor Tensor::parse(std::string_view literal, std::optional<DType> wanted) {
  return in_context("in the literal " + in_quotes(literal), [&] { return parse_literal(literal, wanted); });
}

}  // namespace hilo
