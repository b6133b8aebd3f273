"""Random reshapes, transposes, slices and broadcasts at every joint of a pattern.

Some of these cannot be put as strides, and stay with XLA. All must give the right result.
"""

import math

import jax.numpy as jnp
import pytest
from jax import lax, nn
from models import SEEDS, Family, Program, fused_calls
from norms import layer_norm


def factored(m, size):
    dims = []
    while size > 1:
        dims.append(int(m.sizes.choice([n for n in range(2, size + 1) if size % n == 0][:4] + [size])))
        size //= dims[-1]
    return dims


def shuffled(m, x):
    """The same shape, with the elements in another order."""
    split = x.reshape(factored(m, x.size))
    return split.transpose(m.sizes.permutation(split.ndim)).reshape(x.shape)


def view(m, make, *shape, steps=2):
    """Of this shape, made by layout ops from what `make` gives for another."""
    kind, axis = m.size(0, 4) if steps else None, m.size(0, len(shape) - 1)

    def source(*dims):
        return view(m, make, *dims, steps=steps - 1)

    if kind == 0:
        order = m.sizes.permutation(len(shape))
        return source(*(shape[i] for i in order.argsort())).transpose(order)
    if kind == 1:
        return source(*factored(m, math.prod(shape)) or [1]).reshape(shape)
    if kind == 2:
        start, step = m.size(0, 3), m.size(1, 2)
        limit = start + shape[axis] * step
        whole = source(*shape[:axis], limit + m.size(0, 2), *shape[axis + 1 :])
        return lax.slice_in_dim(whole, start, limit, step, axis)
    if kind == 3:
        return jnp.broadcast_to(source(*shape[:axis], 1, *shape[axis + 1 :]), shape)
    return make(*shape)


def product(m):
    y = shuffled(m, view(m, m.input, 4, 6, 24) @ view(m, m.weight, 24, 18))
    return nn.relu(y + view(m, m.weight, 4, 6, 18)) + view(m, m.input, 4, 6, 18)


def convolution(m):
    y = lax.conv(view(m, m.input, 2, 6, 8, 6), view(m, m.weight, 8, 6, 3, 2), (1, 1), "SAME")
    y = y * view(m, m.weight, *y.shape) + view(m, m.input, *y.shape)
    return lax.reduce_window(shuffled(m, y), -jnp.inf, lax.max, (1, 1, 2, 2), (1, 1, 2, 2), "VALID"), y.sum(2)


def attention(m):
    q, k, v = (view(m, m.input, 2, 6, 12, 12) for _ in range(3))
    scores = (q @ k.mT).transpose(m.sizes.permutation(4)) if m.size(0, 2) == 0 else q @ k.mT
    scores = scores.reshape(2, 6, 12, 12) + view(m, m.input, 2, 6, 12, 12)
    return shuffled(m, nn.softmax(jnp.where(view(m, m.mask, *scores.shape), scores / 3, -9.0)) @ v)


def norm(m):
    y = layer_norm(view(m, m.input, 4, 6, 18) + view(m, m.input, 4, 6, 18) * jnp.arange(18.0))
    return (shuffled(m, y) if m.size(0, 1) else y) * view(m, m.weight, 4, 6, 18)


@pytest.mark.parametrize("seed", SEEDS)
def test_random_layouts(seed):
    family = Family()
    for number in range(5):
        for function in product, convolution, attention, norm:
            family.add(f"{function.__name__}_{number}", function)
    program = Program(family, seed)
    kernels = [call.split()[0] for call in fused_calls(*program.arguments)]
    assert [kernels.count(name) for name in ("linear", "convolution", "layer_norm")] == [5, 5, 5]
    assert "attention" in kernels
    program.check_results()
