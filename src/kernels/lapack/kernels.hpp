// The kernels behind JAX's lapack_*_ffi targets, with their operands and results. Each array has the same
// batch dimensions in front. `info` is LAPACK's status, 0 for success.
#pragma once

#include "kernels/lapack/call.hpp"

namespace hilo::kernels::lapack {

/// (a) -> (lu, pivots, info). Pivots count from 1.
void getrf(Call& call);
/// (a) -> (factor, info), with `uplo`.
void potrf(Call& call);
/// (a, b) -> (x), with `side`, `uplo`, `trans_x` and `diag`. A scalar third operand multiplies b.
void trsm(Call& call);
/// (dl, d, du, b) -> (dl, d, du, x, info). The first of dl and the last of du are not used.
void gtsv(Call& call);
/// (dl, d, du, b) -> (x). Pivots near zero are moved away from it, so that a singular system has a finite x.
void perturbed_gtsv(Call& call);

/// (a) -> (reflectors, tau)
void geqrf(Call& call);
/// (a, pivots) -> (reflectors, pivots, tau). Columns whose pivot is not zero go first.
void geqp3(Call& call);
/// (reflectors, tau) -> (q)
void orgqr(Call& call);
/// (reflectors, tau, c) -> (product), with the booleans `left` and `transpose`.
void ormqr(Call& call);

/// (a) -> (vectors, values, info), with `mode` and `uplo`.
void syevd(Call& call);
/// (a) -> (values, left vectors, right vectors, info), with `compute_left` and `compute_right`. For a real
/// matrix the values are two arrays, their real and imaginary parts.
void geev(Call& call);
/// (a) -> (form, vectors, values, selected, info), with `mode` and `sort`. The values are as for geev.
void gees(Call& call);
/// (a) -> (reflectors, tau, info), with `low` and `high`.
void gehrd(Call& call);
/// (a) -> (reflectors, diagonal, off-diagonal, tau, info), with `uplo`.
void sytrd(Call& call);

/// (a) -> (spoilt a, values, u, vt, info), with `mode`.
void gesdd(Call& call);
void gesvd(Call& call);

}  // namespace hilo::kernels::lapack
