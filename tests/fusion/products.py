"""Products with a weight."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from models import Family

PRODUCTS = Family()
model = PRODUCTS.model


def sizes(m):
    return m.size(9, 30), m.size(33, 70), m.size(33, 70)


@model("linear bias")
def plain(m):
    t, d, n = sizes(m)
    return m.input(2, t, d) @ m.weight(d, n) + m.weight(n)


@model("linear bias residual")
def one_row(m):
    d = m.size(91, 130)
    x = m.input(d)
    return x + (m.weight(d, d) @ x + m.weight(d))


@model("linear bias relu")
def torch_addmm(m):
    t, d, n = sizes(m)
    x, one = m.input(3, t, d).reshape(-1, d), jnp.array(1.0)
    return jax.nn.relu((m.weight(n) * one + one * (x @ m.weight(n, d).T)).reshape(3, t, n))


@model("linear bias")
def weight_first(m):
    t, d, n = sizes(m)
    return m.weight(n, d) @ m.input(d, t) + m.weight(n)[:, None]


@model("linear bias", "linear residual")
def flax_dense_general(m):
    t, d, _ = sizes(m)
    x = m.input(2, t, d)
    heads = lax.dot_general(x, m.weight(d, 3, 11), (((2,), (0,)), ((), ()))) + m.weight(3, 11).reshape(
        1, 1, 3, 11
    )
    return x + lax.dot_general(heads, m.weight(3, 11, d), (((2, 3), (0, 1)), ((), ())))


@model("linear")
def scattered_axes(m):
    return jnp.einsum("aibj,xjyi->ybxa", m.input(3, 7, 5, 6), m.weight(4, 6, 9, 7))


@model("linear")
def expanded_over_batch(m):
    t, d, n = sizes(m)
    return m.input(3, t, d) @ jnp.broadcast_to(m.weight(d, n), (3, d, n))


@model("linear bias")
def part_of_a_narrow_weight(m):
    t, d, n = sizes(m)
    weight = m.exact_weight(np.arange(3 * n * d).reshape(3 * n, d).astype(np.int8)).astype(jnp.float32) / 512
    return m.input(t + 1, d)[1:] @ weight[n : 2 * n].T + m.weight(3 * n)[n : 2 * n]


@model("linear bias")
def large_constant(m):
    weight = np.random.default_rng(1).standard_normal((65, 77)).astype(np.float32)
    return m.input(9, 65) @ weight - weight[0]


@model("linear 3 merged bias")
def shared_input(m):
    t, d, n = sizes(m)
    x = m.input(t, d)
    return x @ m.weight(d, n) + m.weight(n), x @ m.weight(n + 1, d).T, (x @ m.weight(d, 37) - m.weight(37)).T


@model("linear silu", "linear", "linear")
def gated(m):
    t, d, n = sizes(m)
    x = m.input(t, d)
    return (jax.nn.silu(x @ m.weight(d, n)) * (x @ m.weight(d, n))) @ m.weight(n, d)


@model("linear tanh", "linear")
def tied(m):
    _, d, n = sizes(m)
    words = m.weight(n, d)
    return jnp.tanh(words[m.exact_input(np.arange(19, dtype=np.int32))] @ words.T) @ words


@model("linear bias scale shift residual relu")
def whole_epilogue(m):
    t, d, n = sizes(m)
    y = (m.input(t, d) @ m.weight(d, n) + m.weight(n) - m.weight(n)) / (2 + m.weight(n) ** 2) * 3 + m.weight(
        n
    )
    return jax.nn.relu(y.T + m.input(n, t))


@model("linear bias")
def bias_from_the_caller(m):
    t, d, n = sizes(m)
    return m.input(t, d) @ m.weight(d, n) + m.input(n)


@model("linear")
def full_precision(m):
    t, d, n = sizes(m)
    return jnp.dot(m.input(t, d), m.weight(d, n), precision=lax.DotAlgorithmPreset.F32_F32_F32)


# Near misses.


@model("linear")
def bias_by_row(m):
    return m.input(40, 40) @ m.weight(40, 40) + m.weight(40)[:, None]


@model("linear")
def subtracted_from_bias(m):
    return m.weight(40) - m.input(40, 40) @ m.weight(40, 40)


@model("linear bias")
def sum_is_a_result_too(m):
    y = m.input(40, 40) @ m.weight(40, 40) + m.weight(40)
    return y, jax.nn.relu(y)


@model("linear")
def added_to_itself(m):
    y = m.input(40, 40) @ m.weight(40, 40)
    return y + y


@model()
def a_weight_for_each_expert(m):
    return m.input(3, 40, 40) @ m.weight(3, 40, 40)


@model()
def two_inputs(m):
    return m.input(40, 40) @ m.input(40, 40)


@model()
def tiny(m):
    return m.input(2, 8) @ m.weight(8, 8)


@model()
def shallow(m):
    return m.input(400, 3) @ m.weight(3, 40)


@model(tolerance=0.05)
def in_bfloat16(m):
    x, w = m.input(40, 40).astype(jnp.bfloat16), m.weight(40, 40).astype(jnp.bfloat16)
    return jnp.dot(x, w, preferred_element_type=jnp.float32)


@model(tolerance=0.05)
def by_another_algorithm(m):
    return jnp.dot(m.input(40, 40), m.weight(40, 40), precision=lax.DotAlgorithmPreset.BF16_BF16_F32)
