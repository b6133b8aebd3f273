// From the attributes that a caller writes to the IR's.
#pragma once

#include <hilo/by_name.hpp>

#include "ir/op_table.hpp"

namespace hilo::tracing {

/// In the form that `wanted` asks for, where the value allows it.
ir::Attribute attribute_from(const Attribute& value, const ir::AttributeSpec& wanted);
/// Each in the form that the op's entry asks for, or else in its own.
ir::Dictionary attributes_for(ir::OpKind kind, const Attributes& given);

}  // namespace hilo::tracing
