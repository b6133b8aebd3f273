// The types that IREE cannot take from a caller or give back.
#pragma once

#include "ir/module.hpp"

namespace hilo::passes {

/// Makes every token one and the same constant, which the compiler folds away, and takes them out of the
/// signature of `main`. No op with a side effect may still depend on a token for its order.
void replace_tokens(ir::Module& module);

/// IREE packs types that are narrower than a byte, and a Tensor has one element in each byte. Arguments and
/// results of such types become ui8.
void pass_narrow_types_as_bytes(ir::Function& function);

}  // namespace hilo::passes
