#include "ir/literals.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <limits>

#include "core/bytes.hpp"
#include "core/fail.hpp"
#include "core/float_codec.hpp"
#include "ir/hex.hpp"

namespace hilo::ir {
namespace {

static_assert(std::endian::native == std::endian::little, "constants are shared with little-endian files");

// tf32 is the top 19 bits of an f32.
constexpr int tf32_dropped_bits = 13;

// The two six-bit floats have a sign and 32 finite magnitudes, which rise with their bits.
constexpr std::uint64_t f6_sign = 32;

double f6_magnitude(const ElementType& type, std::uint64_t bits) {
  const auto [mantissa_bits, bias] = type.spelling() == "f6E2M3FN" ? std::pair(3, 1) : std::pair(2, 3);
  const auto exponent = static_cast<int>(bits >> mantissa_bits);
  const std::uint64_t mantissa = low_bits(bits, mantissa_bits) + (exponent > 0 ? 1U << mantissa_bits : 0);
  return std::ldexp(static_cast<double>(mantissa), std::max(exponent, 1) - bias - mantissa_bits);
}

std::uint64_t f6_bits(const ElementType& type, double value) {
  std::uint64_t bits = 0;
  for (; bits + 1 < f6_sign; ++bits) {
    const double middle = (f6_magnitude(type, bits) + f6_magnitude(type, bits + 1)) / 2;
    if (std::fabs(value) < middle || (std::fabs(value) == middle && bits % 2 == 0)) break;
  }
  return bits | (std::signbit(value) ? f6_sign : 0);
}

void require_float(const ElementType& type) {
  if (type.kind() != ElementKind::floating) {
    fail(ErrorCode::invalid_argument, "{} is not a real floating-point type", type);
  }
}

template <class Number, class... Format>
void append_chars(std::string& out, Number value, Format... format) {
  std::array<char, 32> buffer;
  out.append(buffer.data(),
             std::to_chars(buffer.data(), buffer.data() + buffer.size(), value, format...).ptr);
}

}  // namespace

std::uint64_t load_bits(std::span<const std::byte> bytes) {
  std::uint64_t bits = 0;
  copy_bytes(bytes.first(std::min(bytes.size(), sizeof bits)), reinterpret_cast<std::byte*>(&bits));
  return bits;
}

void append_bits(std::string& out, std::uint64_t bits, std::size_t byte_count) {
  out.append(reinterpret_cast<const char*>(&bits), std::min(byte_count, sizeof bits));
}

std::int64_t integer_from_bits(const ElementType& type, std::uint64_t bits) {
  const int width = type.bit_width();
  if (type.kind() != ElementKind::signed_integer) return static_cast<std::int64_t>(low_bits(bits, width));
  return static_cast<std::int64_t>(bits << (64 - width)) >> (64 - width);
}

std::pair<std::int64_t, std::int64_t> integer_range(const ElementType& type) {
  const bool is_signed = type.kind() == ElementKind::signed_integer || type.kind() == ElementKind::index;
  const int value_bits = std::min(type.bit_width() - (is_signed ? 1 : 0), 63);
  const auto greatest = static_cast<std::int64_t>(low_bits(~std::uint64_t{0}, value_bits));
  return {is_signed ? -greatest - 1 : 0, greatest};
}

double float_from_bits(const ElementType& type, std::uint64_t bits) {
  require_float(type);
  if (type == DType::f32) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  if (type.dtype()) return decode_float(*type.dtype(), bits);
  if (type.bit_width() > 6) return decode_float(DType::f32, bits << tf32_dropped_bits);
  const double magnitude = f6_magnitude(type, bits % f6_sign);
  return (bits & f6_sign) != 0 ? -magnitude : magnitude;
}

std::uint64_t float_to_bits(const ElementType& type, double value) {
  require_float(type);
  if (type == DType::f32 && std::fabs(value) <= std::numeric_limits<float>::max()) {
    return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  }
  if (type.dtype()) return encode_float(*type.dtype(), value);
  if (type.bit_width() == 6) return f6_bits(type, value);
  if (std::isfinite(value) && value != 0) {
    const int last_place = std::max(std::ilogb(value), -126) - 10;
    value = std::ldexp(std::nearbyint(std::ldexp(value, -last_place)), last_place);
  }
  return encode_float(DType::f32, value) >> tf32_dropped_bits;
}

ElementType stored_type(const ElementType& type) {
  if (const Quantization* quantization = type.quantization()) return quantization->storage;
  if (type.kind() != ElementKind::complex) return type;
  if (type.dtype()) return type == DType::c64 ? DType::f32 : DType::f64;
  return type.spelling() == "complex<f16>" ? DType::f16 : DType::bf16;
}

void append_integer(std::string& out, std::int64_t value) { append_chars(out, value); }

void append_number(std::string& out, const ElementType& type, std::uint64_t bits) {
  if (type.kind() == ElementKind::floating) {
    append_float(out, type, bits);
  } else if (type.kind() == ElementKind::boolean) {
    out += bits != 0 ? "true" : "false";
  } else if (type.kind() == ElementKind::unsigned_integer) {
    append_chars(out, low_bits(bits, type.bit_width()));
  } else {
    append_chars(out, integer_from_bits(type, bits));
  }
}

void append_float(std::string& out, const ElementType& type, std::uint64_t bits) {
  const double value = float_from_bits(type, bits);
  if (!std::isfinite(value)) {
    out += "0x";
    append_chars(out, low_bits(bits, type.bit_width()), 16);
    return;
  }
  // Readers round to a double first and to the type second, so a float's shortest digits can miss it.
  const std::size_t start = out.size();
  if (type != DType::f64) {
    append_chars(out, static_cast<float>(value));
    double read_back = 0;
    std::from_chars(out.data() + start, out.data() + out.size(), read_back);
    if (static_cast<float>(read_back) != value) out.resize(start);
  }
  if (out.size() == start) append_chars(out, value);
  if (out.find('.', start) == std::string::npos) out.insert(std::min(out.find('e', start), out.size()), ".0");
}

void append_string(std::string& out, std::string_view bytes) {
  out += '"';
  const auto is_plain = [](char c) { return c >= ' ' && c <= '~' && c != '"' && c != '\\'; };
  while (true) {
    const auto plain = static_cast<std::size_t>(std::ranges::find_if_not(bytes, is_plain) - bytes.begin());
    out += bytes.substr(0, plain);
    if (plain == bytes.size()) break;
    out += '\\';
    append_hex(out, as_bytes(bytes.substr(plain, 1)));
    bytes.remove_prefix(plain + 1);
  }
  out += '"';
}

void append_name(std::string& out, std::string_view name) {
  if (!name.empty() && starts_word(name[0]) && std::ranges::all_of(name, continues_word)) {
    out += name;
  } else {
    append_string(out, name);
  }
}

}  // namespace hilo::ir
