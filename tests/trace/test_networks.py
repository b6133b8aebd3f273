"""Windows, convolutions and the parts of networks, against JAX and plain NumPy loops."""

import itertools

import jax
import numpy as np
import scipy.special as special
from cases import BF16, op, sample, wide
from jax import lax

X = sample((5, 6))
WINDOWS = [
    {"size": [2, 3]},
    {"size": [2, 2], "strides": [2, 3], "before": [1, 0], "after": [1, 1]},
    {"size": [3, 2], "strides": [2, 1], "same": True},
    {"size": [2, 2], "dilations": [2, 3], "same": True},
    {"size": [6, 1]},
]


def window_places(shape, size, strides=(1, 1), before=(0, 0), after=(0, 0), dilations=(1, 1), same=False):
    """For each axis and each position of the window along it, the indices that it covers."""
    extents = [(each - 1) * dilation + 1 for each, dilation in zip(size, dilations, strict=True)]
    if same:
        before, after = zip(*lax.padtype_to_pads(shape, extents, strides, "SAME"), strict=True)
    return [
        [
            [index for index in range(start, start + extents[axis], dilations[axis]) if 0 <= index < length]
            for start in range(-before[axis], length + after[axis] - extents[axis] + 1, strides[axis])
        ]
        for axis, length in enumerate(shape)
    ]


def over_windows(function, x, window):
    rows, columns = window_places(x.shape, **window)
    values = [function(x[np.ix_(row, column)]) for row in rows for column in columns]
    return np.array(values).astype(x.dtype).reshape(len(rows), len(columns))


def test_window_reductions(tool):
    with_nan = np.where(X.max() == X, np.nan, X)
    cases = [op("window_sum", np.float32(2), size=[]).gives(np.float32(2))]
    for window, name in itertools.product(WINDOWS, ("sum", "prod", "max", "min")):
        for x in (with_nan, sample((5, 6), "i1")):
            cases.append(op(f"window_{name}", x, **window).gives(over_windows(getattr(np, name), x, window)))
    cases += [
        op("window_sum", X, size=[2]).fails("must have 2 sizes"),
        op("window_sum", X, size=[2, 2], strides=[0, 1]).fails("out of range for the strides"),
    ]
    tool.check(cases)


def test_window_scatter(tool):
    x = np.round(X / 2)
    x[1, 1] = np.nan
    cases = []
    for window, name, tie in itertools.product(WINDOWS[:4], ("max", "min"), ("first", "last")):
        rows, columns = window_places(x.shape, **window)
        source, expected = sample((len(rows), len(columns))), np.ones_like(x)
        for (i, row), (j, column) in itertools.product(enumerate(rows), enumerate(columns)):
            places = list(itertools.product(row, column))[:: 1 if tie == "first" else -1]
            expected[places[getattr(np, f"arg{name}")([x[place] for place in places])]] += source[i, j]
        cases.append(op(f"window_scatter_{name}", x, source, 1, tie=tie, **window).gives(expected))
    tool.check([*cases, op("window_scatter_max", x, x, size=[2, 2]).fails("shape of the windows, [4, 5]")])


def test_pooling(tool):
    x = sample((2, 3, 5, 6))
    cases = []
    for window, (name, function) in itertools.product(
        WINDOWS[:4], {"max_pool": np.max, "avg_pool": np.mean}.items()
    ):
        spelt_out = {"strides": window["size"]} | window
        expected = np.array([[over_windows(function, plane, spelt_out) for plane in image] for image in x])
        cases.append(op(name, x, channels="first", **window).gives(expected))
        cases.append(op(name, np.moveaxis(x, 1, -1), **window).gives(np.moveaxis(expected, 1, -1)))
    tool.check([*cases, op("max_pool", X, size=[2, 2]).fails("rank 4")])


def jax_conv(x, kernel, strides=(1, 1), before=(0, 0), after=(0, 0), same=False, channels="last", **more):
    return lax.conv_general_dilated(
        x,
        kernel,
        strides,
        "SAME" if same else list(zip(before, after, strict=True)),
        more.get("input_dilations"),
        more.get("dilations"),
        ("NHWC", "HWIO", "NHWC") if channels == "last" else ("NCHW", "OIHW", "NCHW"),
        more.get("groups", 1),
        more.get("batch_groups", 1),
    )


def test_convolution_and_its_transpose(tool):
    choices = [
        {},
        {"strides": [2, 3], "same": True},
        {"strides": [2, 1], "before": [1, 0], "after": [2, 1], "dilations": [1, 2]},
        {"groups": 2, "strides": [2, 2], "channels": "first"},
        {"groups": 4, "same": True},
        {"input_dilations": [2, 3], "before": [1, -1], "after": [0, 2]},
        {"batch_groups": 2},
    ]
    cases = []
    for options in choices:
        x, kernel = sample((2, 6, 6, 4)), sample((3, 2, 4 // options.get("groups", 1), 8))
        if options.get("channels") == "first":
            x, kernel = x.transpose(0, 3, 1, 2), kernel.transpose(3, 2, 0, 1)

        @jax.jit
        def both_ways(x, kernel=kernel, options=options):
            y, pull_back = jax.vjp(lambda x: jax_conv(x, kernel, **options), x)
            return y, pull_back(y)[0]

        y, back = map(np.asarray, both_ways(x))
        cases.append(op("conv", x, kernel, **options).gives(y))
        if not {"input_dilations", "batch_groups"} & options.keys():
            unread = [1, 0] if options.get("strides") == [2, 2] else [0, 0]
            cases.append(op("conv_transpose", y, kernel, extra=unread, **options).gives(back))
    for dtype in map(np.dtype, ("?", "i1", "i4", "u1", BF16, "f8", "c8")):
        signal, taps = sample((7,), dtype), sample((3,), dtype)
        expected = np.convolve(wide(signal), wide(taps)[::-1], "valid").astype(dtype)
        cases.append(op("conv", signal[None, :, None], taps[:, None, None]).gives(expected[None, :, None]))
    cases += [
        op("conv", sample((1, 2, 3)), sample((4, 3, 5))).gives(np.zeros((1, 0, 5), "f4")),
        op("conv", sample((1, 4, 3)), sample((2, 2, 5))).fails(
            "the input has 3 channels, but the kernel takes 2"
        ),
    ]
    tool.check(cases)


def test_activations_and_softmax(tool):
    edges = np.array([-200, -3, -0.5, 0, 0.25, 4, 200, np.inf, np.nan])
    rows = np.array([[1, 2, 3], [1000, 1000, -np.inf], [-np.inf] * 3, [np.inf, 0, 1], [0, np.nan, 1]])
    activations = {
        "relu": jax.nn.relu,
        "silu": jax.nn.silu,
        "softplus": jax.nn.softplus,
        "gelu": lambda x: jax.nn.gelu(x, approximate=False),
        "gelu_tanh": jax.nn.gelu,
    }
    cases = []
    for name, function in activations.items():
        expected = np.asarray(jax.jit(function)(edges))
        cases += [op(name, edges.astype(dtype)).gives(expected.astype(dtype)) for dtype in ("f4", "f8", BF16)]
    for name in ("softmax", "log_softmax", "logsumexp"):
        expected = np.asarray(jax.jit(getattr(jax.nn, name), static_argnums=1)(rows, 1))
        cases += [
            op(name, rows.astype(dtype), axes=1).gives(expected.astype(dtype)) for dtype in ("f4", "f8", BF16)
        ]
        cases.append(op(name, X, axes=[0, 1]).gives(getattr(special, name)(X, (0, 1))))
    cases += [
        op("softmax", X[:, :0]).gives(X[:, :0]),
        op("logsumexp", X[:, :0], axes=1, keep_dims=True).gives(np.full((5, 1), -np.inf, "f4")),
        op("relu", np.int8([-1, 2])).gives(np.int8([0, 2])),
    ]
    tool.check(cases)


def test_normalisation(tool):
    x = sample((4, 3, 6)) + np.float32(100)
    scale, bias, mean, variance = (abs(sample((3,), seed=n)) for n in range(4))

    def normal(axes, epsilon=1e-5):
        return (
            (wide(x) - wide(x).mean(axes, keepdims=True))
            / np.sqrt(wide(x).var(axes, keepdims=True) + epsilon)
        ).astype("f4")

    s, b = scale[:, None], bias[:, None]
    tool.check(
        [
            op("layer_norm", x, X[0], X[1]).gives(normal(-1) * X[0] + X[1]),
            op("layer_norm", x, 1, 0, epsilon=0.5, axes=[1, 2]).gives(normal((1, 2), 0.5)),
            op("rms_norm", x, X[0]).gives(x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-6) * X[0]),
            op("batch_norm", x, scale, bias, mean, variance, axis=1).gives(
                (x - mean[:, None]) / np.sqrt(variance[:, None] + 1e-5) * s + b
            ),
            op("batch_norm_training", x, scale, bias, axis=1).gives(
                normal((0, 2)) * s + b, x.mean((0, 2)), x.var((0, 2))
            ),
            op("batch_norm", x, scale, bias, mean, variance).fails("each of 6 channels"),
        ]
    )


def test_attention(tool):
    q, k, v = sample((2, 3, 4, 8)), sample((2, 1, 5, 8), seed=1), sample((2, 1, 5, 8), seed=2)
    mask, bias = sample((2, 1, 4, 5), "?"), sample((1, 3, 4, 5))
    mask[0, 0, 0] = False

    def expected(**options):
        attend = jax.jit(lambda *arrays: jax.nn.dot_product_attention(*arrays, **options))
        return np.asarray(attend(*(each.swapaxes(1, 2) for each in (q, k, v)))).swapaxes(1, 2)

    plain = expected()
    tool.check(
        [
            op("attention", q, k, v).gives(plain),
            op("attention", *(each.astype(BF16) for each in (q, k, v))).gives(plain.astype(BF16)),
            op("attention", q, k, v, mask).gives(expected(mask=mask)),
            op("attention", q, k, v, bias, causal=True, scale=0.5).gives(
                expected(bias=bias, is_causal=True, scale=0.5)
            ),
            op("attention", q, k, q).fails("differ in their positions"),
        ]
    )
