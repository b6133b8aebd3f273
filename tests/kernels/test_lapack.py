"""Every LAPACK target, as JAX lowers to it, against JAX's own results."""

from functools import partial
from itertools import product

import jax.numpy as jnp
import numpy as np
import pytest
from jax.lax import linalg
from jaxlib import lapack
from referee import TYPES, Case, adjoint, assert_agree_with_jax, definite, random_array, run_on_hilo

BOTH = (False, True)


def magnitudes(*results):
    return [abs(result) for result in results]


def schur_product(form, vectors):
    return [vectors @ form @ adjoint(vectors), np.tril(form, -2)]


def schur_invariants(form):
    """Rounding decides how each 2 by 2 block is turned, so only what no rotation changes is compared."""
    finite = np.nan_to_num(form, posinf=0, neginf=0)
    values = np.linalg.eigvals(finite).astype(np.result_type(form, 1j))
    spectra = [np.sort(values.real), np.sort(values.imag), np.linalg.svdvals(finite)]
    return [*spectra, np.sort(form.diagonal(0, -2, -1).real), np.tril(form, -2), np.isfinite(form)]


def svd_by_qr(a, **options):
    return linalg.svd(a, algorithm=linalg.SvdAlgorithm.QR, **options)


def as_given(a):
    return a


def with_edge_cases(a, include_not_finite=True):
    """The matrices of a batch, then singular, zero and negated ones, then some that are not finite."""
    first = a[0]
    singular = first.copy()
    singular[0, :] = singular[:, 0] = 0
    matrices = [*a, singular, 0 * first, -first]
    for value in (np.nan, np.inf) if include_not_finite else ():
        matrices.append(first.copy())
        matrices[-1][0, 0] = value
    return np.stack(matrices)


def trsm_cases(a, width, modes):
    for left, lower, (transpose, conjugate), unit in modes:
        shape = (a.shape[-1], width) if left else (width, a.shape[-1])
        solve = partial(
            linalg.triangular_solve,
            left_side=left,
            lower=lower,
            transpose_a=transpose,
            conjugate_a=conjugate,
            unit_diagonal=unit,
        )
        yield Case(f"trsm {solve.keywords}", solve, [a, random_array(a.shape[:-2] + shape, a.dtype)])


TRSM_MODES = list(product(BOTH, BOTH, [(False, False), (True, False), (True, True)], BOTH))


def gtsv_case(a, width):
    diagonals = [np.roll(a, shift, -1).diagonal(0, -2, -1).copy() for shift in (1, 0, -1)]
    return Case("gtsv", linalg.tridiagonal_solve, [*diagonals, random_array((*a.shape[:-1], width), a.dtype)])


def square_cases(shape, dtype, vary=as_given, choices=BOTH):
    general, positive = vary(random_array(shape, dtype)), vary(definite(shape, dtype))
    # The triangle that is not to be read is spoilt.
    spoilt = {True: positive + np.triu(general, 1), False: positive + np.tril(general, -1)}
    yield Case("potrf", partial(linalg.cholesky, symmetrize_input=False), [spoilt[True]])
    yield from trsm_cases(positive, 3, TRSM_MODES if choices == BOTH else TRSM_MODES[::7])
    yield gtsv_case(positive, 2)
    for lower in choices:
        eigh = partial(linalg.eigh, lower=lower, symmetrize_input=False)
        yield Case(f"syevd {lower=}", eigh, [spoilt[lower]], magnitudes)
    for left, right in product(choices, choices):
        eig = partial(linalg.eig, compute_left_eigenvectors=left, compute_right_eigenvectors=right)
        yield Case(f"geev {left=} {right=}", eig, [general], eigenpair_errors(general, left, right))
    yield Case("gees", linalg.schur, [general], schur_product)
    if False in choices:
        form_alone = partial(linalg.schur, compute_schur_vectors=False)
        yield Case("gees form", form_alone, [general], schur_invariants)
    if shape[-1] > 0:  # JAX has no shape for their results otherwise.
        yield Case("gehrd", linalg.hessenberg, [general + 9 * np.eye(shape[-1], k=-1, dtype=dtype)])
        for lower in choices:
            chain = 9 * (np.eye(shape[-1], k=-1, dtype=dtype) + np.eye(shape[-1], k=1, dtype=dtype))
            yield Case(f"sytrd {lower=}", partial(linalg.tridiagonal, lower=lower), [spoilt[lower] + chain])


def eigenpair_errors(a, left, right):
    """The order of eigenvalues and the phase of vectors are free, so vectors are judged by what they do."""

    def essence(values, *vectors):
        facts = [np.sort(values.real), np.sort(values.imag)]
        sides = [(adjoint(a), values.conj())] * left + [(a, values)] * right
        for (matrix, scales), columns in zip(sides, vectors, strict=True):
            facts.append(1 + abs(matrix @ columns - columns * scales[..., None, :]))
            facts.append(np.linalg.norm(columns, axis=-2))
        return facts

    return essence


def rectangular_cases(shape, dtype, vary=as_given, choices=BOTH):
    a = vary(random_array(shape, dtype))
    batch, (rows, columns) = a.shape[:-2], shape[-2:]
    yield Case("getrf", linalg.lu, [a])
    for full in choices:
        yield Case(f"geqrf and orgqr {full=}", partial(linalg.qr, full_matrices=full), [a])
    yield Case("geqp3", partial(linalg.qr, pivoting=True, full_matrices=False), [a])

    # Small factors keep the product of these arbitrary reflectors near the identity.
    tau = random_array((*batch, max(min(rows, columns) - 1, 0)), dtype) / max(rows, 1) ** 2
    for left, transpose in product(choices, choices):
        c = random_array(batch + ((rows, 3) if left else (3, rows)), dtype)
        yield Case(
            f"ormqr {left=} {transpose=}", partial(linalg.ormqr, left=left, transpose=transpose), [a, tau, c]
        )

    # JAX's own svd may never return from a matrix that is not finite.
    finite = a if vary is as_given else vary(random_array(shape, dtype), include_not_finite=False)
    for full, vectors in product(choices, choices):
        for name, svd in ("gesdd", linalg.svd), ("gesvd", svd_by_qr):
            function = partial(svd, full_matrices=full, compute_uv=vectors)
            yield Case(f"{name} {full=} {vectors=}", function, [finite], singular_facts)


def singular_facts(*results):
    if len(results) == 1:
        return results
    u, values, vt = results
    k = values.shape[-1]
    return [values, u[..., :k] * values[..., None, :] @ vt[..., :k, :], adjoint(u) @ u, vt @ adjoint(vt)]


@pytest.mark.parametrize("dtype", TYPES)
def test_every_target_in_every_mode_with_edge_cases(dtype):
    targets = assert_agree_with_jax(
        [
            *square_cases((2, 5, 5), dtype, with_edge_cases),
            *rectangular_cases((2, 6, 4), dtype, with_edge_cases),
            *rectangular_cases((2, 3, 7), dtype, with_edge_cases, [True]),
        ]
    )
    prefix = "lapack_" + lapack.LAPACK_DTYPE_PREFIX[dtype]
    assert targets == {name for name, *_ in lapack.registrations()["cpu"] if name.startswith(prefix)}


@pytest.mark.parametrize(
    ("batch", "rows", "columns", "dtype"),
    [
        ((), 1, 1, np.float32),
        ((), 150, 70, np.complex128),  # In blocks, on OpenBLAS's threads.
        ((3, 211), 9, 10, np.float64),  # In shares on XLA's threads, of which the last is short.
        ((0,), 3, 2, np.float32),
        ((2,), 0, 3, np.complex64),
    ],
)
def test_sizes_and_batches(batch, rows, columns, dtype):
    assert_agree_with_jax(
        [
            *square_cases((*batch, rows, rows), dtype, choices=[True]),
            *rectangular_cases((*batch, rows, columns), dtype, choices=[True]),
        ]
    )


def test_tiny_matrices_of_each_order():
    cases = []
    for order, dtype in zip(range(1, 9), [np.float32, np.float64] * 4, strict=True):
        shape = (300, order, order)
        positive = with_edge_cases(definite(shape, dtype))
        # Small whole numbers give tied pivots, and singular matrices that rounding could hide.
        whole = np.round(random_array(shape, dtype))
        cases += [
            Case(
                "getrf",
                lambda a: linalg.lu(a)[:2],
                [with_edge_cases(np.vstack([whole, whole / 3 + positive[0]]))],
            ),
            Case("potrf", partial(linalg.cholesky, symmetrize_input=False), [positive]),
            *trsm_cases(positive, 9 - order, TRSM_MODES[order::11]),
        ]
    assert_agree_with_jax(cases)


def test_perturbed_tridiagonal_solves():
    def direction(x):
        """Of the solution of a singular system, only that is determined."""
        return [abs(x) / np.linalg.norm(x, axis=-2, keepdims=True)]

    solve = partial(linalg.tridiagonal_solve, perturb_singular=True)
    cases = []
    for dtype, order in zip(TYPES, [1, 9, 2, 30], strict=True):
        regular = gtsv_case(random_array((3, order, order), dtype), 2).arguments
        ones = np.ones(5, dtype)
        singular = [ones, 0 * ones, ones, random_array((5, 2), dtype)]
        cases += [Case("regular", solve, regular), Case("singular", solve, singular, direction)]
    assert_agree_with_jax(cases)


def test_one_array_as_two_operands():
    def twice(a):
        a = a.T + 1  # An intermediate, which XLA may overwrite and lays out as LAPACK wants it.
        return linalg.triangular_solve(a, a, left_side=True, transpose_a=True)

    def reflect_itself(a, tau):
        a = a.T + 1
        return linalg.ormqr(a, tau, a)

    a = definite((12, 12), np.float64)
    assert_agree_with_jax([Case("trsm", twice, [a]), Case("ormqr", reflect_itself, [a, a[0] / 100])])


def test_iterations_end_on_matrices_that_are_not_finite():
    cases = []
    for dtype, order in (np.float32, 4), (np.complex128, 30), (np.float64, 200):
        a = np.stack([definite((order, order), dtype)] * 4)
        for matrix, (value, row) in zip(a, product([np.nan, np.inf], [0, order - 1]), strict=True):
            matrix[row, 0] = matrix[0, row] = value
        cases += [
            Case("gesdd", partial(linalg.svd, compute_uv=False), [a]),
            Case("gesvd", lambda a: svd_by_qr(a)[1], [a]),
            Case("syevd", lambda a: linalg.eigh(a, symmetrize_input=False)[1], [a]),
            Case("geev", jnp.linalg.eigvals, [a]),
            Case("gees", lambda a: linalg.schur(a)[0].reshape(4, -1), [a]),
        ]
    for case, [values] in zip(cases, run_on_hilo(cases)[0], strict=True):
        assert np.isnan(values).any(axis=-1).all(), case.name
