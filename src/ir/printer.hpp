// Writing MLIR's generic text.
#pragma once

#include <string>

#include "ir/module.hpp"
#include "ir/version.hpp"

namespace hilo::ir {

struct PrintOptions {
  /// The StableHLO release that is to read the text. See `adapt_to_version`; the module itself is not
  /// changed.
  Version target = current_version;
  bool locations = true;
};

/// The same module always gives the same text. Floats keep every bit.
std::string print(const Module& module, const PrintOptions& options = {});

}  // namespace hilo::ir
