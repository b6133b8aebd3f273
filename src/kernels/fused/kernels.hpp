// The handlers of the calls in passes/fused_form.hpp. A user's program can name those targets, so each
// handler checks its whole call before it touches memory.
#pragma once

#include <hilo/host_call.hpp>

#include "kernels/fused/routines.hpp"

namespace hilo::kernels::fused {

using Handler = void(const HostCall&, const Routines&);

Handler pack_matrix;
Handler linear;
Handler convolution;
Handler max_pool;
Handler average_pool;
Handler attention;
Handler layer_norm;
Handler rms_norm;
Handler softmax;

/// Throws for `none`. The processor must have that instruction set.
const Routines& routines_for(passes::fused::InstructionSet instructions);

}  // namespace hilo::kernels::fused
