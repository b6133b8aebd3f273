"""The calls that JAX 0.4 exports, and the settings that no JAX emits, against today's JAX."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.lax import linalg
from jaxlib import lapack
from referee import TYPES, Case, assert_agree_with_jax, definite, random_array

BATCH, N = 2, 4
INFO = np.zeros(BATCH, np.int32)


def call(name, operands, results, version=2, **attributes):
    """Nothing is aliased, so this also tests the copies that JAX's own programs never need."""

    def layout(array):
        return (0, 2, 1) if array.ndim == 3 else None

    operands = [np.int32(each) if isinstance(each, int) else each for each in operands]
    letter = lapack.LAPACK_DTYPE_PREFIX[operands[-1].dtype.type]
    return jax.ffi.ffi_call(
        name.replace("?", letter),
        results,
        input_layouts=[layout(each) for each in operands],
        output_layouts=[layout(each) for each in results],
        custom_call_api_version=version,
    )(*operands, **attributes)


def code(letter):
    return np.uint8(ord(letter))


def potrf(lower, a):
    factor, _ = call("lapack_?potrf", [lower, BATCH, N, a], [a, INFO])
    return jnp.tril(factor if lower else factor.mT.conj())


def geev(a):
    vectors = np.zeros(a.shape, np.result_type(a.dtype, np.complex64))
    is_real = vectors.dtype != a.dtype
    workspaces = [a[0]] * 3 if is_real else [a[0], np.zeros(2 * N, a.real.dtype)]
    results = [*workspaces, *[a[:, 0]] * (1 + is_real), vectors, vectors, INFO]
    *values, _, right, _ = call("lapack_?geev", [BATCH, N, code("N"), code("V"), a], results)[
        len(workspaces) :
    ]
    return values[0] + 1j * values[1] if is_real else values[0], right


def gees(a):
    second = a[0, 0].real if jnp.iscomplexobj(a) else a[:, 0]
    results = call("lapack_?gees", [BATCH, N, code("V"), code("N"), a], [a, second, a[:, 0], a, INFO, INFO])
    return results[0], results[3]


def gehrd(a):
    return call("lapack_?gehrd", [N, 1, N, N, BATCH, N, a], [a, a[:, 0, 1:], INFO, a[0, 0]])[:2]


def sytrd(lower, a):
    name = "lapack_?hetrd" if jnp.iscomplexobj(a) else "lapack_?sytrd"
    results = [a, a[:, 0].real, a[:, 0, 1:].real, a[:, 0, 1:], INFO, a[0, 0]]
    return call(name, [N, lower, N, BATCH, N, a], results)[:4]


def trsm_cases(a, left, lower, transpose, unit):
    b = random_array((BATCH, N, 3) if left else (BATCH, 3, N), a.dtype)
    alpha = a.dtype.type(1 + lower)

    def untyped(a, b):
        return call("blas_?trsm", [left, lower, transpose, unit, *b.shape[1:], BATCH, alpha, a, b], [b])

    def with_alpha(a, b):
        letters = {"side": "RL"[left], "uplo": "UL"[lower], "trans_x": "NTC"[transpose], "diag": "NU"[unit]}
        return call("lapack_?trsm_ffi", [a, b, alpha], [b], 4, **{k: code(v) for k, v in letters.items()})

    def reference(a, b):
        options = {"transpose_a": transpose > 0, "conjugate_a": transpose == 2, "unit_diagonal": bool(unit)}
        return linalg.triangular_solve(a, alpha * b, left_side=bool(left), lower=bool(lower), **options)

    return [Case(form.__name__, form, [a, b], reference=reference) for form in (untyped, with_alpha)]


def eigenvalues_only(a):
    name = "lapack_?heevd_ffi" if jnp.iscomplexobj(a) else "lapack_?syevd_ffi"
    return call(name, [a], [a, a[:, 0].real, INFO], 4, mode=code("N"), uplo=code("U"))[1]


@pytest.mark.parametrize("dtype", TYPES)
def test_each_untyped_target(dtype):
    general, positive = random_array((BATCH, N, N), dtype), definite((BATCH, N, N), dtype)
    right_eig = partial(linalg.eig, compute_left_eigenvectors=False)
    cases = [
        Case("geev", geev, [general], lambda values, vectors: [values, abs(vectors)], right_eig),
        Case("gees", gees, [general], lambda *results: map(abs, results), linalg.schur),
        Case("gehrd", gehrd, [general], reference=linalg.hessenberg),
        Case("syevd", eigenvalues_only, [positive], reference=jnp.linalg.eigvalsh),
    ]
    for lower in 0, 1:
        tridiagonal = partial(linalg.tridiagonal, lower=bool(lower))
        cases.append(Case("potrf", partial(potrf, lower), [positive], reference=linalg.cholesky))
        cases.append(Case("sytrd", partial(sytrd, lower), [general], reference=tridiagonal))
    for mode in (1, 1, 0, 1), (1, 0, 1, 0), (0, 1, 2, 0):
        cases += trsm_cases(positive + general / 4, *mode)
    assert_agree_with_jax(cases)
