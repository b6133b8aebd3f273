// The frame of a bytecode file: its header, its sections and the tables that index them. Nothing here knows a
// dialect, and everything is a view of the file.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "core/bytes.hpp"
#include "ir/bytecode/cursor.hpp"
#include "ir/version.hpp"

namespace hilo::ir::bytecode {

inline constexpr std::string_view magic = "ML\xefR";

/// The versions of MLIR's format, by what each brought.
enum class Format : std::uint64_t {
  first,
  dialect_versions,
  region_sections,
  use_list_orders,
  optional_argument_locations,
  properties,
  native_segment_sizes,
  newest = native_segment_sizes,
};

struct Header {
  Format format;
  std::optional<Version> release;  ///< Of StableHLO, if this is a portable artifact.
};

Header read_header(Cursor& cursor);

struct OpName {
  std::string_view dialect;
  std::string_view name;
  bool was_registered;  ///< Else the writer did not know the op, and its properties are one attribute.
};

/// An attribute or a type, not yet decoded.
struct Entry {
  std::string_view dialect;
  Bytes bytes;
  bool is_text;  ///< MLIR text, for want of an encoding of the dialect's own.
};

struct Resource {
  std::string_view key;
  std::optional<Bytes> blob;  ///< Empty if the writer left the data out.
};

class Container {
 public:
  explicit Container(SharedBytes bytes);

  bool has(Format feature) const noexcept { return header_.format >= feature; }
  /// `part` of the file, kept alive.
  SharedBytes share(Bytes part) const { return {part, file_.owner()}; }
  /// Reads the section that holds the regions of an isolated op.
  Bytes read_region_section(Cursor& cursor) const;
  /// Throws `unsupported` for `what`, with the file's release and the newest that Hilo knows.
  [[noreturn]] void unsupported(std::string_view what) const;

  std::vector<std::string_view> strings;
  std::vector<OpName> op_names;
  std::vector<Entry> attributes;
  std::vector<Entry> types;
  std::vector<Bytes> properties;
  std::vector<Resource> resources;
  Bytes ops;

 private:
  struct Section;
  Section read_section(Cursor& cursor) const;
  void read_strings(Cursor cursor);
  void read_dialects(Cursor cursor);
  void read_entries(Cursor sizes, Cursor data);
  void read_properties(Cursor cursor);
  void read_resources(Cursor sizes, Cursor data);

  SharedBytes file_;
  Header header_{};
  std::vector<std::string_view> dialects_;
};

}  // namespace hilo::ir::bytecode
