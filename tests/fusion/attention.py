"""Attention and softmax."""

import math

import jax.numpy as jnp
import numpy as np
from jax import lax, nn
from models import Family

ATTENTION = Family()
model = ATTENTION.model
LEAST = float(jnp.finfo(jnp.float32).min)


def sizes(m):
    """Batch, heads, queries, keys and depth."""
    return m.size(2, 3), m.size(2, 4), m.size(11, 20), m.size(17, 35), m.size(12, 21)


def heads_first(m):
    b, h, t, s, d = sizes(m)
    return m.input(b, h, t, d), m.input(b, h, s, d), m.input(b, h, s, d + 3)


def adjusted(m, adjust, softmax=nn.softmax):
    q, k, v = heads_first(m)
    return softmax(adjust(q @ k.mT)) @ v


def causal(scores):
    return jnp.tril(jnp.ones(scores.shape[-2:], bool))


@model("attention")
def one_head(m):
    q, k, v = m.input(31, 19), m.input(19, 23), m.input(5, 23)
    return v @ nn.softmax((q @ k).T / jnp.sqrt(19), axis=0)


@model("linear 3 merged bias", "attention bias mask", "linear bias residual")
def flax_layer(m):
    b, h, _, t, d = sizes(m)
    x = m.input(b, t, 29)
    q, k, v = (jnp.tensordot(x, m.weight(29, h, d), 1) + m.weight(h, d) for _ in range(3))
    scores = jnp.einsum("...qhd,...khd->...hqk", q / jnp.sqrt(d).astype(q.dtype), k) + m.weight(1, h, t, t)
    weights = nn.softmax(jnp.where(m.mask(b, 1, t, t), scores, LEAST))
    return x + (
        jnp.tensordot(jnp.einsum("...hqk,...khd->...qhd", weights, v), m.weight(h, d, 29), 2) + m.weight(29)
    )


@model("linear", "attention mask")
def interleaved_projections(m):
    b, h, _, t, d = sizes(m)
    q, k, v = (m.input(b, t, 29) @ m.weight(29, h * 3 * d)).reshape(b, t, h, 3, d).transpose(3, 0, 2, 1, 4)
    scores = (q * d**-0.25) @ (k * d**-0.25).mT
    return (nn.softmax(jnp.where(causal(scores), scores, -jnp.inf)) @ v).swapaxes(1, 2).reshape(b, t, -1)


@model("attention bias mask")
def of_jax_grouped(m):
    b, h, t, s, d = sizes(m)
    q, k, v = m.input(b, t, 3 * h, d), m.input(b, s, h, d), m.input(b, s, h, d)
    return nn.dot_product_attention(q, k, v, m.input(1, 3 * h, t, s), m.mask(b, 1, t, s), is_causal=True)


@model("attention mask")
def of_jax_with_lengths(m):
    _, h, t, s, d = sizes(m)
    q, k, v = m.input(3, t, h, d), m.input(3, s, h, d), m.input(3, s, h, d)
    return nn.dot_product_attention(
        q, k, v, key_value_seq_lengths=m.exact_input(np.array([0, 5, s], np.int32))
    )


@model("attention")
def repeated_heads(m):
    b, h, t, s, d = sizes(m)
    k, v = (jnp.repeat(m.input(b, h, s, d), 2, axis=1) for _ in range(2))
    return nn.softmax(m.input(b, 2 * h, t, d) @ k.mT) @ v


@model("attention mask")
def decode_over_a_cache(m):
    at = m.exact_input(np.int32(40))
    k, v = (
        lax.dynamic_update_slice(m.input(2, 67, 3, 24), m.input(2, 1, 3, 24), (0, at, 0, 0)) for _ in range(2)
    )
    scores = jnp.einsum("bhgd,bshd->bhgs", m.input(2, 3, 2, 24), k) * 0.2
    return jnp.einsum("bhgs,bshd->bhgd", nn.softmax(jnp.where(jnp.arange(67) > at, -1e30, scores)), v), k, v


@model("attention bias")
def torch_decomposed(m):
    q, k, v = heads_first(m)
    (b, h, t, d), s = q.shape, k.shape[2]
    root = math.sqrt(1 / math.sqrt(d))
    scores = ((q * root).reshape(b * h, t, d) @ (k.mT * root).reshape(b * h, d, s)).reshape(b, h, t, s)
    scores += jnp.where(m.mask(b, 1, t, s), 0, -jnp.inf) * 1
    is_empty = ~jnp.any(~(scores == -jnp.inf), axis=-1, keepdims=True)
    weights = jnp.where(is_empty, jnp.zeros_like(scores), nn.softmax(scores))
    return (weights.reshape(b * h, t, s) @ v.reshape(b * h, s, -1)).reshape(b, h, t, -1)


@model("attention mask")
def safe_softmax(m):
    def softmax(s):
        return jnp.where(jnp.isneginf(s).all(-1, keepdims=True), 0, nn.softmax(s))

    return adjusted(m, lambda s: jnp.where(m.mask(*s.shape[2:]), s, -jnp.inf), softmax)


@model("attention mask")
def empty_rows_give_nan(m):
    return adjusted(m, lambda s: jnp.where(m.mask(*s.shape), s, -jnp.inf))


@model("attention mask")
def scaled_after_a_mild_mask(m):
    return adjusted(m, lambda s: jnp.where(m.mask(*s.shape[2:]), 2.0, s) / -4)


@model("attention bias")
def scaled_after_two_biases(m):
    return adjusted(m, lambda s: (m.input(s.shape[1], 1, s.shape[3]) + s - m.input(*s.shape[2:])) * 0.3)


@model("attention mask")
def two_masks(m):
    return adjusted(
        m, lambda s: jnp.where(m.mask(s.shape[0], 1, 1, s.shape[3]), jnp.where(causal(s), s, -1e9), -1e9)
    )


@model("attention bias mask")
def bias_after_the_mask(m):
    return adjusted(m, lambda s: jnp.where(causal(s), s, -3.0) + m.input(s.shape[3]))


@model("attention")
def softmax_by_hand(m):
    def softmax(s):
        e = jnp.exp(s - s.max(-1, keepdims=True))
        return (1 / e.sum(-1))[..., None] * e

    return adjusted(m, lambda s: s, softmax)


# Near misses.


@model("softmax")
def weights_are_a_result_too(m):
    q, k, v = heads_first(m)
    weights = nn.softmax(q @ k.mT)
    return weights @ v, weights


@model("softmax")
def capped_scores(m):
    return adjusted(m, lambda s: 5 * jnp.tanh(s / 5))


@model("softmax")
def two_fills(m):
    return adjusted(m, lambda s: jnp.where(m.mask(*s.shape[2:]), jnp.where(causal(s), s, -1.0), -2.0))


@model("softmax")
def biases_around_the_mask(m):
    return adjusted(m, lambda s: jnp.where(causal(s), s + m.input(s.shape[3]), -3.0) + m.input(s.shape[3]))


@model("softmax")
def zeroes_other_rows(m):
    return adjusted(m, lambda s: s, lambda s: jnp.where((s > 9).any(-1, keepdims=True), 0, nn.softmax(s)))


@model()
def softmax_over_queries(m):
    q, k, v = (m.input(2, 21, 21) for _ in range(3))
    return nn.softmax(q @ k.mT, axis=1) @ v


@model()
def sums_of_other_rows(m):
    q, k, v = (m.input(21, 21, 21) for _ in range(3))
    scores = q @ k.mT / 4
    e = jnp.exp(scores - scores.max(-1, keepdims=True))
    return e / e.sum(-1).T[..., None] @ v


@model()
def one_more_in_the_sum(m):
    def softmax(s):
        e = jnp.exp(s - s.max(-1, keepdims=True))
        return e / (1 + e.sum(-1, keepdims=True))

    return adjusted(m, lambda s: s, softmax)


@model()
def may_overflow(m):
    return adjusted(m, lambda s: s, lambda s: jnp.exp(s) / jnp.exp(s).sum(-1, keepdims=True))
