// The vector types of g++ and clang become SSE2 or NEON, which every processor of those families has.
#include "ir/hex.hpp"

#include <cstdint>
#include <cstring>

namespace hilo::ir {
namespace {

constexpr std::size_t block = 8;
using Bytes [[gnu::vector_size(block)]] = std::uint8_t;
using Digits [[gnu::vector_size(2 * block)]] = std::uint8_t;
/// The same memory as Digits, with the first digit of each pair in the low byte.
using Pairs [[gnu::vector_size(2 * block)]] = std::uint16_t;

/// `count` is at most a block, here and below.
inline void encode_block(const std::byte* from, std::size_t count, char* to) {
  Bytes bytes{};
  std::memcpy(&bytes, from, count);
  const Pairs wide = __builtin_convertvector(bytes, Pairs);
  const auto nibbles = reinterpret_cast<Digits>(wide >> 4 | (wide & 15) << 8);
  const Digits digits = nibbles + '0' + (reinterpret_cast<Digits>(nibbles > 9) & ('A' - '0' - 10));
  std::memcpy(to, &digits, 2 * count);
}

/// Gives bits that are set where a character is no hex digit.
inline Digits decode_block(const char* from, std::size_t count, std::byte* to) {
  Digits digits = Digits{} + '0';
  std::memcpy(&digits, from, 2 * count);
  const auto is_number = reinterpret_cast<Digits>(digits - '0' <= 9);
  const auto is_letter = reinterpret_cast<Digits>((digits | ' ') - 'a' <= 5);
  const auto nibbles = reinterpret_cast<Pairs>((digits & 15) + (is_letter & 9));
  const Bytes bytes = __builtin_convertvector(nibbles << 4 | nibbles >> 8, Bytes);
  std::memcpy(to, &bytes, count);
  return ~(is_number | is_letter);
}

}  // namespace

void append_hex(std::string& out, std::span<const std::byte> bytes) {
  const std::size_t start = out.size();
  out.resize(start + 2 * bytes.size());
  char* digits = out.data() + start;
  std::size_t done = 0;
  for (; done + block <= bytes.size(); done += block) encode_block(&bytes[done], block, digits + 2 * done);
  if (done < bytes.size()) encode_block(&bytes[done], bytes.size() - done, digits + 2 * done);
}

bool decode_hex(std::string_view digits, std::byte* bytes) {
  const std::size_t count = digits.size() / 2;
  Digits faults{};
  std::size_t done = 0;
  for (; done + block <= count; done += block) faults |= decode_block(&digits[2 * done], block, bytes + done);
  if (done < count) faults |= decode_block(&digits[2 * done], count - done, bytes + done);
  for (std::size_t i = 0; i < 2 * block; ++i) {
    if (faults[i] != 0) return false;
  }
  return true;
}

}  // namespace hilo::ir
