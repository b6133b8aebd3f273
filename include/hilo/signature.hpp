#pragma once

#include <cstddef>
#include <hilo/api.hpp>
#include <hilo/type.hpp>
#include <optional>
#include <string>
#include <vector>

namespace hilo {

/// One argument or result of a function.
struct Parameter {
  Type type;
  /// Empty where the program gives none.
  std::string name = {};
  /// For an argument: the result that takes over its memory when it is donated.
  std::optional<std::size_t> aliased_result = {};

  bool operator==(const Parameter&) const = default;
};

/// What a caller passes to a function and gets back.
struct Signature {
  std::vector<Parameter> arguments;
  std::vector<Parameter> results;

  bool operator==(const Signature&) const = default;
};

/// Such as "(2x3xf32, i32) -> (2xf32)".
HILO_API std::string to_string(const Signature& signature);

}  // namespace hilo
