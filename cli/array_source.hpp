// An ARRAY on the command line: a file, or a literal.
#pragma once

#include <hilo/io.hpp>
#include <optional>
#include <string>
#include <variant>

namespace hilo::cli {

class ArraySource {
 public:
  /// Refuses a malformed literal or an unreadable file now, and not after a long compile.
  explicit ArraySource(const std::string& argument);

  /// The array if it fits the type `wanted`; else the type that it has, at no cost in memory.
  std::variant<Tensor, Type> load_as(const Type& wanted) const;
  /// As `describe_mismatch`, with this as the expected array.
  std::optional<std::string> mismatch_with(const Tensor& result, Tolerance tolerance) const;
  /// The file's name or the literal, in quotes.
  std::string description() const;

 private:
  std::string text_;
  std::optional<Type> literal_type_;
  std::optional<ArrayFile> piped_;  // Other files are opened again, since there may be thousands.
};

/// What `--help` says of an ARRAY.
extern const char* const array_help;

}  // namespace hilo::cli
