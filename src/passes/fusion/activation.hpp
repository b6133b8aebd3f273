// Recognising an activation function, however it is spelt.
#pragma once

#include <optional>

#include "ir/op.hpp"
#include "passes/fused_form.hpp"

namespace hilo::passes::fusion {

struct Activated {
  ir::Value* result;
  fused::Activation function;
  /// Of a clamp.
  double low = 0;
  double high = 0;
};

/// The furthest value that is an activation of `x`, where nothing else uses `x` or a step on the way.
std::optional<Activated> activation_of(ir::Value* x);

}  // namespace hilo::passes::fusion
