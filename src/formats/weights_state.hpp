// What stands behind Weights.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "formats/stored_array.hpp"

namespace hilo::detail {

struct WeightSource {
  /// Where the key is from, for messages.
  std::string place;
  /// Throws for an element type that Hilo lacks. The argument is as `wanted` in ArrayFile.
  std::function<formats::SharedArray(DType)> open;
};

struct WeightsState {
  std::multimap<std::string, WeightSource, std::less<>> by_key = {};
  /// The names of the arguments to leave open.
  std::vector<std::string> exceptions = {};
  bool is_partial = false;
};

}  // namespace hilo::detail
