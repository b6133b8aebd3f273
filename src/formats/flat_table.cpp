#include "formats/flat_table.hpp"

#include <flatbuffers/string.h>
#include <flatbuffers/table.h>

#include <algorithm>

#include "core/fail.hpp"

namespace hilo {
namespace {

namespace fb = flatbuffers;

template <class Item>
using List = fb::Vector<Item>;
using Strings = List<fb::Offset<fb::String>>;
using Tables = List<fb::Offset<fb::Table>>;

fb::voffset_t offset_of(std::size_t slot) { return static_cast<fb::voffset_t>(4 + 2 * slot); }

template <class Target>
const Target* target_of(const void* table, std::size_t slot) {
  return static_cast<const fb::Table*>(table)->GetPointer<const Target*>(offset_of(slot));
}

class SchemaVerifier {
 public:
  explicit SchemaVerifier(std::span<const std::byte> bytes)
      : start_(reinterpret_cast<const std::uint8_t*>(bytes.data())),
        verifier_(start_, bytes.size(), UINT32_MAX, UINT32_MAX),
        visits_left_(bytes.size()) {}

  const fb::Table* verify_root(FlatSchema schema) {
    require(verifier_.VerifyOffset(0) != 0, "the root");
    const auto* root = fb::GetRoot<fb::Table>(start_);
    verify_table(*root, schema, "the root", 1);
    return root;
  }

 private:
  static void require(bool is_sound, std::string_view part) {
    if (is_sound) return;
    fail(ErrorCode::corrupt_data, "the file is truncated or altered, at {}; save or copy it again", part);
  }

  // Offsets can share their targets, so a small file could otherwise unfold into a huge tree.
  void count_visits(std::size_t count, std::string_view part) {
    require(count <= visits_left_, part);
    visits_left_ -= count;
  }

  void verify_table(const fb::Table& table, FlatSchema schema, std::string_view name, unsigned depth) {
    if (depth > FlatTable::deepest_nesting) {
      fail(ErrorCode::corrupt_data, "it nests past the limit of {} levels", FlatTable::deepest_nesting);
    }
    count_visits(1, name);
    require(table.VerifyTableStart(verifier_), name);
    for (std::size_t slot = 0; slot < schema.size(); ++slot) {
      if (table.CheckField(offset_of(slot)))
        require(is_sound(table, slot, schema[slot], depth), schema[slot].name);
    }
    verifier_.EndTable();
  }

  // The list, if it lies inside the bytes.
  template <class Item>
  const List<Item>* list_at(const fb::Table& table, std::size_t slot, const FlatField& field) {
    require(table.VerifyOffset(verifier_, offset_of(slot)), field.name);
    const auto* list = target_of<List<Item>>(&table, slot);
    require(verifier_.VerifyVector(list), field.name);
    if (sizeof(Item) > 1) count_visits(list->size(), field.name);
    return list;
  }

  bool is_sound_offset(const std::uint8_t* offsets, std::size_t position) const {
    return verifier_.VerifyOffset(static_cast<std::size_t>(offsets - start_) + 4 * position) != 0;
  }

  bool is_sound(const fb::Table& table, std::size_t slot, const FlatField& field, unsigned depth) {
    const fb::voffset_t offset = offset_of(slot);
    switch (field.kind) {
      case FlatField::u8:
        return table.VerifyField<std::uint8_t>(verifier_, offset, 1);
      case FlatField::u16:
        return table.VerifyField<std::uint16_t>(verifier_, offset, 2);
      case FlatField::u32:
        return table.VerifyField<std::uint32_t>(verifier_, offset, 4);
      case FlatField::u8_list:
        return list_at<std::uint8_t>(table, slot, field) != nullptr;
      case FlatField::u16_list:
        return list_at<std::uint16_t>(table, slot, field) != nullptr;
      case FlatField::u32_list:
        return list_at<std::uint32_t>(table, slot, field) != nullptr;
      case FlatField::string:
        return table.VerifyOffset(verifier_, offset) &&
               verifier_.VerifyString(target_of<fb::String>(&table, slot));
      case FlatField::table:
        if (!table.VerifyOffset(verifier_, offset)) return false;
        verify_table(*target_of<fb::Table>(&table, slot), *field.schema, field.name, depth + 1);
        return true;
      case FlatField::string_list: {
        const Strings* list = list_at<fb::Offset<fb::String>>(table, slot, field);
        for (fb::uoffset_t i = 0; i < list->size(); ++i) {
          if (!is_sound_offset(list->Data(), i) || !verifier_.VerifyString(list->Get(i))) return false;
        }
        return true;
      }
      case FlatField::table_list: {
        const Tables* list = list_at<fb::Offset<fb::Table>>(table, slot, field);
        for (fb::uoffset_t i = 0; i < list->size(); ++i) {
          if (!is_sound_offset(list->Data(), i)) return false;
          verify_table(*list->Get(i), *field.schema, field.name, depth + 1);
        }
        return true;
      }
    }
    return false;
  }

  const std::uint8_t* start_;
  fb::Verifier verifier_;
  std::size_t visits_left_;
};

template <class Item>
std::vector<std::uint32_t> widened(const List<Item>* list) {
  if (list == nullptr) return {};
  return {list->data(), list->data() + list->size()};
}

}  // namespace

FlatTable FlatTable::root(std::span<const std::byte> bytes, FlatSchema schema) {
  if (bytes.size() >= FLATBUFFERS_MAX_BUFFER_SIZE) {
    fail(ErrorCode::corrupt_data, "it has {} bytes, past the format's limit of 2 GiB", bytes.size());
  }
  return {SchemaVerifier(bytes).verify_root(schema), schema};
}

std::size_t FlatTable::slot_of(std::string_view field) const {
  const auto found = std::ranges::find(schema_, field, &FlatField::name);
  if (found == schema_.end())
    fail(ErrorCode::invalid_argument, "the schema has no field {}", in_quotes(field));
  return static_cast<std::size_t>(found - schema_.begin());
}

std::uint32_t FlatTable::number(std::string_view field) const {
  const std::size_t slot = slot_of(field);
  const auto& table = *static_cast<const fb::Table*>(table_);
  if (schema_[slot].kind == FlatField::u32) return table.GetField<std::uint32_t>(offset_of(slot), 0);
  if (schema_[slot].kind == FlatField::u16) return table.GetField<std::uint16_t>(offset_of(slot), 0);
  return table.GetField<std::uint8_t>(offset_of(slot), 0);
}

std::string_view FlatTable::text(std::string_view field) const {
  const auto* bytes = target_of<List<char>>(table_, slot_of(field));
  return bytes == nullptr ? std::string_view() : std::string_view(bytes->data(), bytes->size());
}

std::optional<FlatTable> FlatTable::table(std::string_view field) const {
  const std::size_t slot = slot_of(field);
  const auto* child = target_of<fb::Table>(table_, slot);
  if (child == nullptr) return std::nullopt;
  return FlatTable(child, *schema_[slot].schema);
}

std::vector<std::uint32_t> FlatTable::numbers(std::string_view field) const {
  const std::size_t slot = slot_of(field);
  return schema_[slot].kind == FlatField::u16_list ? widened(target_of<List<std::uint16_t>>(table_, slot))
                                                   : widened(target_of<List<std::uint32_t>>(table_, slot));
}

std::vector<std::string_view> FlatTable::texts(std::string_view field) const {
  std::vector<std::string_view> texts;
  if (const auto* list = target_of<Strings>(table_, slot_of(field))) {
    for (const fb::String* text : *list) texts.emplace_back(text->c_str(), text->size());
  }
  return texts;
}

std::vector<FlatTable> FlatTable::tables(std::string_view field) const {
  const std::size_t slot = slot_of(field);
  std::vector<FlatTable> tables;
  if (const auto* list = target_of<Tables>(table_, slot)) {
    for (const fb::Table* child : *list) tables.push_back({child, *schema_[slot].schema});
  }
  return tables;
}

}  // namespace hilo
