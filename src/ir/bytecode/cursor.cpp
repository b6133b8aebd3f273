#include "ir/bytecode/cursor.hpp"

#include <bit>

#include "core/bytes.hpp"
#include "ir/literals.hpp"

namespace hilo::ir::bytecode {

void Cursor::expect_end() const {
  if (!at_end()) damaged("{} has {} too many", what_, counted(rest_.size(), "byte"));
}

Bytes Cursor::take(std::uint64_t size) {
  if (size > rest_.size()) damaged("{} ends {} early", what_, counted(size - rest_.size(), "byte"));
  const Bytes taken = rest_.first(size);
  rest_ = rest_.subspan(size);
  return taken;
}

// The trailing zeros of the first byte count the bytes that follow it.
std::uint64_t Cursor::varint() {
  const std::uint8_t first = byte();
  if ((first & 1) != 0) return first >> 1;
  const int more = std::countr_zero(first);
  const std::uint64_t high = load_bits(take(more));
  return more == 8 ? high : (high << 8 | first) >> (more + 1);
}

std::int64_t Cursor::signed_varint() {
  const auto [magnitude, is_negative] = flagged();
  return static_cast<std::int64_t>(is_negative ? ~magnitude : magnitude);
}

Flagged Cursor::flagged() {
  const std::uint64_t both = varint();
  return {both >> 1, (both & 1) != 0};
}

std::size_t Cursor::count() {
  const std::uint64_t items = varint();
  if (items > rest_.size()) damaged("{} lists {} items in {}", what_, items, counted(rest_.size(), "byte"));
  return items;
}

std::string_view Cursor::terminated_text() {
  const std::size_t length = as_text(rest_).find('\0');
  if (length == std::string_view::npos) damaged("{} ends inside a string", what_);
  return as_text(take(length + 1).first(length));
}

}  // namespace hilo::ir::bytecode
