// The targets from before XLA's typed calls, which JAX 0.4 exports. Their settings and sizes are scalar
// operands in front of the matrices, and some declare workspaces as results. Each is rearranged for its
// successor.
#pragma once

#include <hilo/host_call.hpp>

namespace hilo::kernels::lapack {

void untyped_trsm(HostCall& host, DType dtype);
void untyped_potrf(HostCall& host, DType dtype);
void untyped_geev(HostCall& host, DType dtype);
void untyped_gees(HostCall& host, DType dtype);
void untyped_gehrd(HostCall& host, DType dtype);
void untyped_sytrd(HostCall& host, DType dtype);

}  // namespace hilo::kernels::lapack
