// Reading MLIR text, in the custom and the generic form.
#pragma once

#include <string_view>

#include "ir/module.hpp"

namespace hilo::ir {

/// Reads and verifies a module, which does not refer to `text` afterwards. Errors give the line and column.
///
/// The code is `unsupported` for what may be valid but is beyond this reader, such as the custom form of an
/// unknown op: an engine may still take that text. It is `invalid_argument` for text that is garbled, fails
/// verification or passes a limit, which must never reach an engine.
Module read_text(std::string_view text);

/// Each reads the whole of `text`, with the same errors.
Attribute parse_attribute(std::string_view text);
Type parse_type(std::string_view text);

}  // namespace hilo::ir
