"""The rule of each op, on programs that JAX lowers."""

import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from referee import check, complex_normal, lowered, normal

SECOND_ORDER = ("vjp,vjp", "jvp,vjp")
ANALYTIC = [
    *[
        lax.neg,
        lax.exp,
        lax.expm1,
        lax.log,
        lax.log1p,
        lax.sqrt,
        lax.rsqrt,
        lax.sin,
        lax.cos,
        lax.tan,
        lax.tanh,
    ],
    *[
        lax.logistic,
        lax.asin,
        lax.acos,
        lax.atan,
        lax.sinh,
        lax.cosh,
        lax.asinh,
        lax.atanh,
        lax.square,
        lax.abs,
    ],
    lambda x: lax.acosh(x + 1),
    lambda x: x**3,
]
INSIDE = np.array([0.1, 0.45, 0.8])


def test_real_functions(transform):
    functions = [
        *ANALYTIC,
        lax.cbrt,
        lax.erf,
        lax.erfc,
        lax.erf_inv,
        lax.lgamma,
        lax.floor,
        lax.ceil,
        lax.round,
    ]
    check(transform, lambda x: [f(x) for f in [*functions, lax.sign]], INSIDE)


def test_special_functions(transform):
    check(transform, lambda x: [lax.digamma(x), lax.polygamma(2.0, x)], INSIDE, recipes=["jvp", "vjp"])


def test_bessel(transform):
    x = np.array([0, 1e-3, -0.7, 5, -30, 59.5, 60.5, -1e4])
    check(transform, lax.bessel_i1e, x, recipes=["jvp"], tolerance=1e-12)


def test_complex_functions(transform):
    functions = [*ANALYTIC, lax.real, lax.imag, lax.conj]
    check(transform, lambda z: [f(z) for f in functions], complex_normal(3) * 0.4, recipes=["jvp", "vjp"])


def test_binary_functions(transform):
    functions = [
        lax.add,
        lax.sub,
        lax.mul,
        lax.div,
        lax.rem,
        lax.pow,
        lax.atan2,
        lax.max,
        lax.min,
        lax.complex,
    ]
    check(transform, lambda a, b: [f(a, b) for f in functions], INSIDE * 3, normal(3), more=SECOND_ORDER)


def test_complex_arithmetic(transform):
    def function(a, b, x):
        return a * b, a / b, a**b, a * x, lax.convert_element_type(x, np.complex128) - b

    check(transform, function, complex_normal(3), complex_normal(3, seed=1), normal(3))


def test_ties_and_zeros(transform):
    def function(a, b, n):
        extremes = [lax.max(a, b), lax.min(a, b), jnp.max(a), jnp.min(b), lax.clamp(b, a, b + 1)]
        return *extremes, lax.clamp(a, b, a * 0 + 2), abs(a), abs(lax.complex(a, b)), lax.pow(a, n), a**2.0

    a, b = np.array([0.0, -0.0, 1, 2, 2]), np.array([0.0, 0, 0, 2, 3])
    check(transform, function, a, b, np.array([0, 1, 2, 0, 3]), smooth=False)
    check(transform, lax.pow, a, np.array([0.0, 2, 0, 0.5, 1]), smooth=False)
    check(
        transform, lambda a, b: (lax.max(a, b), jnp.max(a)), [np.nan, 1, np.inf], [1, 0, np.inf], smooth=False
    )


def test_narrow_types(transform):
    def function(a, b):
        product = lax.dot(a.astype(jnp.bfloat16), b, preferred_element_type=np.float32)
        return product, a.astype(np.int32), lax.reduce_precision(a, 5, 10), a.astype(np.float16) * 2

    a, b = normal(2, 3, dtype=np.float32), normal(3, 2).astype(jnp.bfloat16)
    check(transform, function, a, b, recipes=["jvp", "vjp", "vmap"], smooth=False, tolerance=3e-2)


def test_shapes(transform):
    def function(x, v):
        return [
            x.reshape(4, 6).T,
            lax.transpose(x, (2, 0, 1)),
            lax.rev(x, (0, 2)),
            lax.broadcast_in_dim(x[:, :1], (2, 5, 3, 4), (0, 2, 3)),
            lax.slice(x, (0, 1, 0), (2, 3, 4), (1, 1, 3)),
            lax.pad(x, 0.5, [(1, 0, 2), (-1, 2, 1), (0, -3, 0)]),
            jnp.concatenate([x, jnp.ones((2, 1, 4)), x[:, :0], x * v], 1),
            lax.select(v > 0, x, -x),
            lax.optimization_barrier((x, v)),
            jnp.sum(x[:0], 0),
        ]

    check(transform, function, normal(2, 3, 4), 0.7, more=["vjp,vjp"])


def test_reductions(transform):
    def function(x):
        own = lax.reduce(x, 0.0, lambda a, b: a + b + a * b, (0, 2))
        pair = lax.reduce((x, x * x), (0.0, 1.0), lambda a, b: (a[0] + b[0], a[1] * b[1]), (1,))
        return (
            x.sum((0, 2)),
            x.max(1),
            x.min(),
            x.prod(2),
            x.at[0, 0, :2].set(0).prod(2),
            own,
            pair,
            x.argmax(1),
        )

    check(transform, function, normal(2, 3, 5))


@pytest.mark.parametrize("reverse", [False, True])
def test_cumulative(transform, reverse):
    functions = [lax.cumsum, lax.cumprod, lax.cummax]
    check(transform, lambda x: [f(x, 1, reverse) for f in functions], normal(2, 5 + reverse))
    check(transform, lambda x: lax.cummax(x, 0, reverse), [1.0, 1, 0, 2, 2], recipes=["vjp"], smooth=False)


def test_windows(transform):
    def function(x):
        return [
            lax.reduce_window(x, 0.0, lax.add, (2, 3), (1, 2), [(1, 0), (2, 1)], (2, 1), (1, 2)),
            lax.reduce_window(x, -np.inf, lax.max, (2, 3), (2, 1), "SAME"),
            lax.reduce_window(x, np.inf, lax.min, (3, 2), (1, 2), "VALID"),
        ]

    check(transform, function, normal(5, 6), more=["vjp,vmap", "vmap,vjp"])
    check(transform, function, np.round(normal(5, 6)), recipes=["vjp"])

    # JAX's own rules of the second order pack two values in one integer, which is exact up to f32.
    def pooled(x):
        return lax.reduce_window(x * x, -np.inf, lax.max, (2,), (2,), "VALID")

    check(transform, pooled, normal(7, dtype=np.float32), recipes=SECOND_ORDER, tolerance=1e-5)


def test_sorting(transform):
    def function(keys, values):
        return lax.sort((keys, values), 0), jnp.sort(values, 1), lax.top_k(values, 2)

    check(transform, function, normal(4, 3), normal(4, 3, seed=1))
    check(transform, function, np.round(normal(4, 3)) + 0.0, np.ones((4, 3)), recipes=["vjp"])


@pytest.mark.parametrize("start", [1, 7])
def test_dynamic_slices(transform, start):
    def function(x, update, i):
        read = lax.dynamic_slice(x, (i, 0, i), (2, 3, 2))
        return read * lax.dynamic_slice(x, (0, 0, i), (2, 3, 2)), lax.dynamic_update_slice(
            x, update, (i, i, 1)
        )

    check(transform, function, normal(4, 3, 5), normal(2, 3, 1), start)


@pytest.mark.parametrize("mode", ["clip", "fill"])
def test_gather(transform, mode):
    def function(x, i):
        options = {"mode": mode, "fill_value": 0}
        along = jnp.take_along_axis(x, i[:4, None, None], 2, **options)
        return x.at[i].get(**options), x.at[i, :, i[::-1]].get(**options), x.at[:, i].get(**options), along

    check(transform, function, normal(4, 3, 5), np.array([0, 2, 2, 9, -7, -1]), more=["vmap,vjp"])


@pytest.mark.parametrize("method", ["add", "subtract", "set", "max", "min"])
def test_scatter(transform, method):
    def function(x, i, updates):
        return getattr(x.at[i, 1:], method)(updates, mode="drop")

    indices = np.array([0, 2, 2, 9, -1])
    check(transform, function, normal(4, 3), indices, normal(5, 2))
    check(transform, function, np.ones((4, 3)), indices, np.ones((5, 2)), recipes=["vjp"])


def test_scatter_at_unique_places(transform):
    def function(x, i, updates):
        options = {"mode": "drop", "unique_indices": True}
        return x.at[i].set(updates, **options), x.at[i].mul(updates, **options)

    check(transform, function, normal(4, 3), np.array([0, 2, 9]), normal(3, 3), more=["vjp,vjp"])


def test_scatter_of_products(transform):
    def function(x, updates):
        return x.at[np.array([0, 2, 2])].mul(updates)

    check(transform, function, normal(4), normal(3), recipes=["vjp0"])
    with pytest.raises(ValueError, match="needs unique indices"):
        transform(lowered(function, [normal(4), normal(3)]), ["vjp:11"])


@pytest.mark.parametrize("make", [normal, complex_normal])
def test_products(transform, make):
    def function(a, b):
        return [
            lax.dot_general(a, b, (((3, 1), (0, 2)), ((2,), (1,)))),
            lax.dot_general(a, b, (((), ()), ((2, 1), (1, 2)))),
            a[0, 0] @ b[:, 0, 0, 0],
        ]

    check(transform, function, make(2, 3, 4, 5), make(5, 4, 3, 2))


CONVOLUTIONS = {
    "strided": ((2, 3, 7, 6), (4, 3, 3, 2), {"window_strides": (2, 3), "padding": [(1, 2), (-1, 1)]}),
    "dilated": ((2, 2, 5), (3, 2, 2), {"window_strides": (2,), "lhs_dilation": (3,), "rhs_dilation": (2,)}),
    "grouped": ((2, 4, 5), (6, 2, 3), {"feature_group_count": 2}),
    "batch groups": ((4, 3, 5), (6, 3, 2), {"batch_group_count": 2}),
    "channels last": (
        (2, 5, 4),
        (2, 2, 6),
        {"dimension_numbers": ("NHC", "HIO", "CNH"), "feature_group_count": 2},
    ),
}


@pytest.mark.parametrize("name", CONVOLUTIONS)
def test_convolution(transform, name):
    image, kernel, options = CONVOLUTIONS[name]
    options = {"window_strides": (1,), "padding": [(1, 0)], **options}
    check(transform, lambda x, k: lax.conv_general_dilated(x, k, **options), normal(*image), normal(*kernel))


@pytest.mark.parametrize("length", [5, 6])
def test_fourier(transform, length):
    def function(x, z):
        return jnp.fft.rfft2(x), jnp.fft.fft(z), jnp.fft.ifft2(z), jnp.fft.irfft2(z, (2, length))

    check(
        transform,
        function,
        normal(3, length),
        complex_normal(2, length // 2 + 1),
        recipes=["jvp", "vjp", "vmap"],
    )


@pytest.mark.parametrize("make", [normal, complex_normal])
def test_triangular_solve(transform, make):
    def function(a, b):
        solve = lax.linalg.triangular_solve
        return [
            solve(a, b, left_side=True, lower=True),
            solve(a, b, left_side=False, transpose_a=True, unit_diagonal=True),
            solve(a, b, left_side=True, transpose_a=True, conjugate_a=True),
        ]

    check(transform, function, make(3, 3) + 4 * np.eye(3), make(3, 3, seed=1), platform="tpu")


@pytest.mark.parametrize("make", [normal, complex_normal])
def test_cholesky(transform, make):
    check(transform, lax.linalg.cholesky, make(2, 3, 3) + 6 * np.eye(3), platform="tpu", more=["vjp,vjp"])
