"""Layers inside loops and branches."""

import jax.numpy as jnp
import numpy as np
from jax import lax, nn
from models import Family
from norms import layer_norm

LOOPS = Family()
model = LOOPS.model
LAYER = ["layer_norm gamma", "linear 3 merged", "attention", "linear bias residual"]


def layer(x, weights):
    gamma, projections, output, bias = weights
    normed = layer_norm(x) * gamma
    q, k, v = ((normed @ each).reshape(-1, 3, 11) for each in projections)
    return x + (nn.dot_product_attention(q, k, v).reshape(x.shape) @ output + bias)


def stacked(m, make):
    return make(2, 33), [make(2, 33, 33) / 2 for _ in range(3)], make(2, 33, 33) / 2, make(2, 33)


@model(*LAYER * 2)
def scan_over_layers(m):
    return lax.scan(lambda x, weights: (layer(x, weights), x.sum(0)), m.input(19, 33), stacked(m, m.weight))


@model(*["linear tanh"] * 3)
def scan_backwards(m):
    return lax.scan(
        lambda x, w: (jnp.tanh(x @ w.T), None), m.input(9, 40), m.weight(3, 40, 40), reverse=True
    )[0]


@model("layer_norm gamma", "attention")
def scan_over_the_callers_layers(m):
    weights = stacked(m, lambda *shape: m.input(*shape) / 4)
    return lax.scan(lambda x, weights: (layer(x, weights), None), m.input(19, 33), weights)[0]


@model("linear residual tanh", "linear bias")
def recurrent(m):
    recurrence, output, bias = m.weight(41, 41), m.weight(41, 50), m.weight(50)

    def step(state, x):
        state = jnp.tanh(state @ recurrence.T + x)
        return state, state @ output + 2 * bias

    return lax.scan(step, jnp.zeros((7, 41)), m.input(5, 7, 41))


@model("linear sigmoid", "linear relu")
def branches_in_a_loop_of_unknown_length(m):
    first, second = m.weight(40, 40), m.weight(40, 40)

    def step(i, x):
        return lax.cond(i % 2 == 0, lambda: nn.relu(x @ first), lambda: nn.sigmoid(x @ second))

    return lax.fori_loop(0, m.exact_input(np.int32(3)), step, m.input(9, 40))


# Near misses.


@model()
def weight_that_changes(m):
    return lax.fori_loop(0, 3, lambda _, s: (s[0] @ s[1], s[1].T / 2), (m.input(9, 40), m.weight(40, 40)))


@model()
def stack_of_unknown_height(m):
    weights = m.weight(3, 40, 40)
    return lax.fori_loop(0, m.exact_input(np.int32(2)), lambda i, x: x @ weights[i], m.input(9, 40))
