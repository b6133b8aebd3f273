// The primitives of MLIR's bytecode, read with bounds checks.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "core/fail.hpp"

namespace hilo::ir::bytecode {

using Bytes = std::span<const std::byte>;

template <class... Args>
[[noreturn]] void damaged(Pattern<Args...> pattern, const Args&... arguments) {
  fail(ErrorCode::corrupt_data, "the bytecode is damaged: {}", formatted(pattern, arguments...));
}

/// The item of a table that the file names by its index.
template <class Table>
auto& item_at(Table& table, std::uint64_t index, std::string_view what) {
  if (index >= table.size()) damaged("it refers to {} {}, and has only {}", what, index, table.size());
  return table[index];
}

/// A number that shares a varint with a flag in its lowest bit.
struct Flagged {
  std::uint64_t value;
  bool flag;
};

/// Every read throws `corrupt_data` rather than pass the end.
class Cursor {
 public:
  /// `what` names the bytes in messages, and must outlive the cursor.
  Cursor(Bytes bytes, std::string_view what) : rest_(bytes), what_(what) {}

  Bytes rest() const noexcept { return rest_; }
  bool at_end() const noexcept { return rest_.empty(); }
  void expect_end() const;

  Bytes take(std::uint64_t size);
  std::uint8_t byte() { return std::to_integer<std::uint8_t>(take(1).front()); }
  std::uint64_t varint();
  std::int64_t signed_varint();
  Flagged flagged();
  /// The length of a list whose items take a byte or more each, and so is safe to allocate for.
  std::size_t count();
  /// A length, then that many bytes.
  Bytes blob() { return take(varint()); }
  /// Up to a zero byte, which is read but not returned.
  std::string_view terminated_text();

 private:
  Bytes rest_;
  std::string_view what_;
};

}  // namespace hilo::ir::bytecode
