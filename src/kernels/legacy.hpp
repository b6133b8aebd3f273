#pragma once

#include <hilo/host_call.hpp>

namespace hilo::kernels {

/// Calls the untyped CPU function that `load_kernel` gave this call's target, as XLA once did.
void call_legacy(HostCall& call);

}  // namespace hilo::kernels
