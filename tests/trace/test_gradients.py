"""The gradient of each family of operations against JAX's, at the edges too."""

import jax
import jax.numpy as jnp
import jax.scipy.special as special
import numpy as np
from cases import program
from jax import lax


def normal(*shape, dtype=np.float64, seed=0):
    real, imaginary = np.random.default_rng([seed, *shape]).normal(size=(2, *shape))
    return np.asarray(real + 1j * imaginary if np.dtype(dtype).kind == "c" else real)


def gradient(label, record, reference, *arrays):
    """The case of the VJP of `record(body, *arrays)`, which has one result."""
    arrays = [np.asarray(x, np.float64) for x in arrays]
    result = jax.eval_shape(reference, *arrays)
    cotangent = normal(*result.shape, dtype=result.dtype, seed=5)

    def pulled(body, *given):
        functions = [(len(arrays), record)]
        return body.vjp(*given, primal_count=len(arrays), functions=functions, gives=1 + len(arrays))

    def expected(*given):
        y, pull = jax.vjp(reference, *given)
        return y, *pull(cotangent)

    return program(pulled, *arrays, cotangent, label=label).gives(*jax.jit(expected)(*arrays), tolerance=1e-9)


def of_operation(name, reference, *arrays, **attributes):
    return gradient(name, lambda body, *x: body.apply(name, *x, **attributes), reference, *arrays)


EDGES = [-800, -2, -1, -0.0, 0, 0.5, 1, 800]
X = normal(4, 3)
TIES = np.round(X) + 0.0


def test_functions_of_one_array(tool):
    names = ["abs", "sign", "square", "reciprocal", "floor", "exp2", "expm1", "log2", "log10", "log1p"]
    names += ["sqrt", "cbrt", "asin", "acosh", "atanh", "tanh"]
    references = {name: getattr(jnp, name) for name in names}
    references |= {name: getattr(jax.nn, name) for name in ("relu", "silu", "softplus", "sigmoid")}
    references |= {
        "gelu": lambda x: jax.nn.gelu(x, False),
        "gelu_tanh": jax.nn.gelu,
        "erfinv": special.erfinv,
    }
    tool.check(of_operation(name, reference, EDGES) for name, reference in references.items())


def test_functions_of_two_arrays(tool):
    a, b = [0.0, 0, 2, 2, -3, 1.5, 900], [0.0, 2, 2, -0.5, 2, 0, 900]
    names = ["divide", "remainder", "fmod", "pow", "atan2", "minimum", "maximum", "logaddexp", "copysign"]
    cases = [of_operation(name, getattr(jnp, name), a, b) for name in names]
    cases += [
        gradient(f"x^{n}", lambda f, x, n=n: f.pow(x, n), lambda x, n=n: x**n, a) for n in (0, 1, 3, 0.5)
    ]
    tool.check([*cases, of_operation("clip", jnp.clip, [0, 1, 2, 3, 4], 1, 3)])


def test_reductions(tool):
    cases = [
        of_operation(name, lambda x, name=name: getattr(jnp, name)(x, 0), TIES, axes=0)
        for name in ("max", "min", "prod", "mean")
    ]
    cases += [
        of_operation(name, lambda x, name=name: getattr(lax, name)(x, 0), TIES, axis=0)
        for name in ("cumsum", "cumprod", "cummax")
    ]
    cases += [
        of_operation("stddev", jnp.std, X),
        of_operation("logsumexp", special.logsumexp, [-np.inf, 1, 1, 900]),
        of_operation("softmax", jax.nn.softmax, [-np.inf, 1, 1, 3]),
        of_operation("log_softmax", jax.nn.log_softmax, X),
        of_operation("sort", jnp.sort, TIES),
        gradient("top_k", lambda f, x: f.top_k(x, count=2, gives=2)[0], lambda x: lax.top_k(x, 2)[0], TIES),
    ]
    tool.check(cases)


def test_networks(tool):
    image = np.round(normal(2, 5, 5, 3))
    window = (1, 2, 2, 1), (1, 2, 2, 1), "SAME"
    pooling = {"size": [2, 2], "strides": [2, 2], "same": True}

    def attention(q, k, v):
        return jax.nn.softmax(jnp.where(np.tri(4), q @ k.T / 3**0.5, -np.inf)) @ v

    def convolution(x, kernel):
        return lax.conv_general_dilated(x, kernel, (2, 1), "SAME", None, (1, 2), ("NHWC", "HWIO", "NHWC"))

    def total(x):
        return lax.reduce_window(x, 0.0, lax.add, *window)

    tool.check(
        [
            of_operation(
                "max_pool", lambda x: lax.reduce_window(x, -np.inf, lax.max, *window), image, **pooling
            ),
            of_operation("window_sum", total, image, size=[1, 2, 2, 1], strides=[1, 2, 2, 1], same=True),
            of_operation(
                "conv", convolution, image, normal(2, 2, 3, 4), strides=[2, 1], dilations=[1, 2], same=True
            ),
            of_operation("layer_norm", lambda x, s, b: jax.nn.standardize(x) * s + b, X, X[0], X[1]),
            of_operation("attention", attention, X, X[::-1], TIES, causal=True),
            of_operation(
                "einsum", lambda a, b: jnp.einsum("ij,kj->ki", a, b), X, TIES, subscripts="ij,kj->ki"
            ),
            of_operation("rfft", jnp.fft.rfft, X, axes=-1),
        ]
    )


def test_indexing(tool):
    def indices(body):
        return body.remainder(
            body.astype(body.multiply(body.linspace(start=2, stop=-1, count=4), 2), dtype="i32"), 4
        )

    rows = np.array([4, 2, 0, -2]) % 4
    tool.check(
        [
            gradient("take", lambda f, x: f.take(x, indices(f)), lambda x: x[rows], X),
            *[
                gradient(
                    how,
                    lambda f, x, y, how=how: f.scatter(
                        x, f.expand_dims(indices(f), axes=1), y, axes=0, how=how
                    ),
                    lambda x, y, how=how: getattr(x.at[rows], how)(y),
                    TIES,
                    TIES[::-1],
                )
                for how in ("add", "max", "set")
            ],
        ]
    )


def test_control_flow(tool):
    def scanned(f, h, xs):
        def step(g, h, x):
            return [g.tanh(g.multiply(h, x))] * 2

        return f.scan(h, xs, state_count=1, reverse=True, functions=[(2, step)], gives=2)[1]

    def looped(f, x):
        return f.fori_loop(1, 4, x, functions=[(2, lambda g, i, y: g.sin(g.multiply(y, i)))])

    def branched(f, x):
        return f.cond(f.greater(f.sum(x), 0), functions=[(0, lambda g: g.exp(x)), (0, lambda g: g.sin(x))])

    tool.check(
        [
            gradient(
                "scan",
                scanned,
                lambda h, xs: lax.scan(lambda h, x: (jnp.tanh(h * x),) * 2, h, xs, reverse=True)[1],
                X[0],
                X,
            ),
            gradient("fori_loop", looped, lambda x: lax.fori_loop(1, 4, lambda i, y: jnp.sin(y * i), x), X),
            gradient(
                "vmap of cond",
                lambda f, x: f.vmap(x, in_axes=1, functions=[(1, branched)]),
                jax.vmap(lambda x: lax.cond(x.sum() > 0, jnp.exp, jnp.sin, x), 1),
                X,
            ),
        ]
    )


def test_transformations_by_name(tool):
    def doubled(kind):
        functions = [(1, lambda g, x: g.sin(x)), (3, lambda g, x, y, d: g.multiply(d, 2))]
        return lambda f, x: f.apply(kind, x, functions=functions)

    def straight_through(x):
        return 2 * x + lax.stop_gradient(jnp.sin(x) - 2 * x)

    def loss(f, x):
        return f.sum(f.multiply(x, f.stop_gradient(x)))

    tool.check(
        [
            *[gradient(kind, doubled(kind), straight_through, X) for kind in ("custom_jvp", "custom_vjp")],
            program(lambda f, x: f.value_and_grad(x, functions=[(1, loss)], gives=2), X).gives(
                (X * X).sum(), X
            ),
            program(lambda f, x, t: f.jvp(x, t, functions=[(1, loss)], gives=2), X, TIES).gives(
                (X * X).sum(), (X * TIES).sum()
            ),
        ]
    )


def test_linear_algebra_by_name(tool):
    a = X.T @ X

    def part(name, gives, index, **attributes):
        return lambda f, x: f.apply(f"linalg.{name}", x, gives=gives, **attributes)[index]

    names = ("cholesky", "inv", "det", "eigvalsh", "svdvals")
    cases = [of_operation(f"linalg.{name}", getattr(jnp.linalg, name), a) for name in names]
    cases += [
        of_operation("linalg.solve", jnp.linalg.solve, a, X.T),
        gradient("lu", part("lu", 3, 2), lambda x: jax.scipy.linalg.lu(x)[2], X),
        gradient("qr", part("qr", 2, 0), lambda x: jnp.linalg.qr(x)[0], X),
        gradient("slogdet", part("slogdet", 2, 1), lambda x: jnp.linalg.slogdet(x)[1], a),
        gradient("eigh", part("eigh", 2, 0), jnp.linalg.eigvalsh, a),
        gradient("svd", part("svd", 3, 1, factors="full"), jnp.linalg.svdvals, X),
    ]
    tool.check(cases)
