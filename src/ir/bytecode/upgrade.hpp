// From the attributes of a VHLO op, of any version, to those of today's StableHLO.
#pragma once

#include "ir/attribute.hpp"
#include "ir/bytecode/budget.hpp"
#include "ir/bytecode/op_form.hpp"

namespace hilo::ir::bytecode {

/// VHLO spells out every default, keeps the fields of records apart, and has tensors for arrays, strings for
/// symbols and booleans for flags. This undoes all that, as StableHLO's own conversion does.
void upgrade_attributes(const OpForm& form, Dictionary& attributes, Budget& budget);

}  // namespace hilo::ir::bytecode
