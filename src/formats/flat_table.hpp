// FlatBuffers without generated code: a schema is a list of slots, and a verified table is read by slot.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "core/bytes.hpp"

namespace hilo {

struct FlatField;
/// A table's fields, in the order of their slots. Later slots, which a newer writer may use, are ignored.
using FlatSchema = std::span<const FlatField>;

struct FlatField {
  enum Kind { u8, u16, u32, string, table, u8_list, u16_list, u32_list, string_list, table_list };

  std::string_view name;
  Kind kind;
  /// Of a table or a list of tables. A pointer, so that a schema can refer to itself.
  const FlatSchema* schema = nullptr;
};

/// A table inside verified bytes, which must outlive it. Fields are named as in the schema; an absent one is
/// zero or empty.
class FlatTable {
 public:
  static constexpr unsigned deepest_nesting = 128;

  /// Verifies everything that `schema` reaches, in time linear in the size of `bytes`, which must start at a
  /// multiple of four. Throws `corrupt_data`.
  static FlatTable root(std::span<const std::byte> bytes, FlatSchema schema);

  std::uint32_t number(std::string_view field) const;
  /// A string or a list of bytes.
  std::string_view text(std::string_view field) const;
  std::optional<FlatTable> table(std::string_view field) const;
  std::vector<std::uint32_t> numbers(std::string_view field) const;
  std::vector<std::string_view> texts(std::string_view field) const;
  std::vector<FlatTable> tables(std::string_view field) const;

 private:
  FlatTable(const void* table, FlatSchema schema) : table_(table), schema_(schema) {}
  std::size_t slot_of(std::string_view field) const;

  const void* table_;
  FlatSchema schema_;
};

}  // namespace hilo
