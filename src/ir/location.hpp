// Where an op or an argument came from in the source that made the program.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace hilo::ir {

enum class LocationKind : std::uint8_t { unknown, file, name, call_site, fused };

/// A place in a text, counted from 1. Line 0 means none.
struct TextPosition {
  std::uint32_t line = 0;
  std::uint32_t column = 0;
  bool operator==(const TextPosition&) const = default;
};

/// Immutable and shared. A child that would pass `limits::location_depth` becomes unknown.
class Location {
 public:
  /// The unknown location.
  Location() = default;
  static Location file(std::string path, TextPosition start, TextPosition end = {});
  static Location named(std::string name, Location child = {});
  static Location call_site(Location callee, Location caller);
  /// `metadata` is an attribute as MLIR text, or empty.
  static Location fused(std::vector<Location> parts, std::string metadata = {});

  LocationKind kind() const noexcept;
  explicit operator bool() const noexcept { return node_ != nullptr; }
  /// The path, the name or the metadata.
  std::string_view text() const noexcept;
  /// The name of a named location, which is how JAX records an argument's name; else empty.
  std::string_view name() const noexcept { return kind() == LocationKind::name ? text() : ""; }
  TextPosition start() const noexcept;
  TextPosition end() const noexcept;
  /// The child of a name, the callee and the caller, or the fused parts.
  std::span<const Location> children() const noexcept;
  /// Equal for copies of one location.
  const void* identity() const noexcept { return node_.get(); }

 private:
  struct Node;
  explicit Location(Node&& node);

  std::shared_ptr<const Node> node_;
};

/// For messages: the outermost name and the innermost file, as in `"jit(f)/add" at model.py:12:4`.
std::string to_string(const Location& location);

}  // namespace hilo::ir
