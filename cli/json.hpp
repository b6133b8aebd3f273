// The output of --json.
#pragma once

#include <nlohmann/json.hpp>

#include "console.hpp"

namespace hilo::cli {

using Json = nlohmann::ordered_json;

/// A name that is not UTF-8 gets replacement characters.
inline void print_json(const Json& value) {
  print(value.dump(2, ' ', true, Json::error_handler_t::replace) + '\n');
}

}  // namespace hilo::cli
