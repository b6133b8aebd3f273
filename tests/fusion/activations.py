"""Activations after a product, in many spellings."""

import math

import jax.numpy as jnp
from jax import lax, nn
from jax.scipy.special import erf
from models import Family

SLOPE = math.sqrt(2 / math.pi)
SPELLINGS = {
    "relu": [nn.relu, lambda x: jnp.where(x < 0, 0, x), lambda x: jnp.clip(x, min=0)],
    "clamp": [nn.relu6, lambda x: lax.clamp(-1.0, x, 2.5), nn.hard_tanh, lambda x: jnp.maximum(x, 0.125)],
    "gelu": [
        lambda x: nn.gelu(x, approximate=False),
        lambda x: x * 0.5 * (1 + erf(x / jnp.sqrt(2.0))),
        lambda x: x * (erf(0.707107 * x) + 1) / 2,
        lambda x: (1 - erf(-x / math.sqrt(2))) * (x / 2),
    ],
    "gelu_tanh": [
        nn.gelu,
        lambda x: 0.5 * x * (1 + jnp.tanh(SLOPE * (x + 0.044715 * jnp.power(x, 3.0)))),
        lambda x: 0.5 * x * (1 + jnp.tanh(x * 0.7978845608 * (1 + 0.044715 * x * x))),
        lambda x: x * nn.sigmoid(2 * SLOPE * (x + 0.044715 * x**3)),
    ],
    "gelu_sigmoid": [lambda x: x * nn.sigmoid(1.702 * x)],
    "silu": [nn.silu, lambda x: x / (1 + jnp.exp(-x))],
    "tanh": [jnp.tanh, lambda x: 2 * nn.sigmoid(2 * x) - 1],
    "sigmoid": [nn.sigmoid, lambda x: 0.5 + 0.5 * jnp.tanh(x / 2)],
    # Near misses.
    "": [
        lambda x: jnp.where(x > 0, x, 0),  # It turns NaN into 0.
        lambda x: jnp.where(x < 0.5, 0, x),
        lambda x: 0.5 * x * (1 + jnp.tanh(SLOPE * (x + 0.0447 * x**3))),
        lambda x: 0.5 * x * (1 + erf(0.7 * x)),
        lambda x: x * nn.sigmoid(1.7 * x),
        lambda x: jnp.where(jnp.abs(x - 1.3) < 0.01, 0, nn.silu(x)),
        lambda x: (nn.silu(x), x * x),
        nn.leaky_relu,
        nn.hard_swish,
    ],
}

ACTIVATIONS = Family()
for name, spellings in SPELLINGS.items():
    for number, function in enumerate(spellings):
        ACTIVATIONS.add(
            f"{name or 'other'}_{number}",
            lambda m, function=function: function(m.input(17, 23) @ m.weight(23, 37, scale=0.6)),
            f"linear {name}".strip(),
        )
