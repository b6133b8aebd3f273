"""Layer norm and RMS norm."""

import jax.numpy as jnp
from jax import lax, nn
from models import Family

NORMS = Family()
model = NORMS.model


def sample(m):
    return m.input(3, m.size(5, 9), m.size(18, 70))


def column(m, x):
    return m.weight(x.shape[-1])


def mean(x, axis=-1):
    return x.mean(axis, keepdims=True)


def layer_norm(x, axis=-1):
    return (x - mean(x, axis)) * lax.rsqrt(x.var(axis, keepdims=True) + 1e-5)


@model("layer_norm gamma beta")
def of_torch(m):
    x = sample(m)
    return layer_norm(x) * column(m, x) + column(m, x)


@model("layer_norm gamma beta")
def of_flax(m):
    x = sample(m)
    variance = jnp.maximum(0.0, lax.square(x).mean(-1) - lax.square(x.mean(-1)))
    factor = lax.rsqrt(variance[..., None] + 1e-6) * column(m, x).reshape(1, 1, -1)
    return (x - x.mean(-1)[..., None]) * factor + column(m, x).reshape(1, 1, -1)


@model("layer_norm gamma beta")
def by_hand_with_no_weights(m):
    x = sample(m)
    centered = x - x.sum(-1, keepdims=True) * (1 / x.shape[-1])
    return m.input(x.shape[-1]) * centered / jnp.sqrt(0.5 + mean(centered**2)) + m.input(x.shape[-1])


@model("layer_norm")
def standardized(m):
    return nn.standardize(sample(m))


@model("layer_norm beta")
def over_two_axes(m):
    x = sample(m)
    return layer_norm(x, (-1, -2)) + m.weight(*x.shape[1:])


@model("layer_norm")
def in_groups(m):
    x = m.input(2, 12, 5, 7)
    return layer_norm(x.reshape(2, 3, -1)).reshape(x.shape) * m.weight(12)[:, None, None]


@model("layer_norm residual gamma")
def after_a_sum(m):
    x = sample(m)
    return layer_norm(x + m.input(*x.shape)) * column(m, x)


@model("rms_norm residual gamma")
def after_a_sum_that_goes_on(m):
    x = sample(m)
    x += m.input(*x.shape)
    early = jnp.sin(x)
    return x * lax.rsqrt(mean(x * x) + 1e-6) * (1 + column(m, x)), x, early


@model("rms_norm gamma")
def rms_of_flax(m):
    x = sample(m)
    return (x - jnp.zeros_like(mean(x))) * (lax.rsqrt(mean(lax.square(x)) + 1e-6) * column(m, x))


@model("rms_norm gamma")
def rms_of_a_product(m):
    x = sample(m)
    x = x * m.input(*x.shape) * 3
    return column(m, x) * (x * jnp.power(mean(jnp.power(x, 2.0)) + 1e-6, -0.5))


@model("rms_norm")
def one_row_and_no_epsilon(m):
    x = m.input(301)
    return x / jnp.sqrt(jnp.mean(x**2))


# Near misses.


@model()
def unbiased(m):
    x = sample(m)
    return (x - mean(x)) * lax.rsqrt(x.var(-1, ddof=1, keepdims=True) + 1e-5)


@model()
def epsilon_outside_the_root(m):
    x = sample(m)
    return (x - mean(x)) / (x.std(-1, keepdims=True) + 0.1)


@model()
def not_centered(m):
    x = sample(m)
    return x * lax.rsqrt(x.var(-1, keepdims=True) + 1e-5)


@model()
def centered_along_another_axis(m):
    x = m.input(20, 20)
    return (x - mean(x, 0)) * lax.rsqrt(x.var(-1, keepdims=True) + 1e-5)


@model()
def scaled_by_other_rows(m):
    x = m.input(20, 20)
    return x * lax.rsqrt((x * x).mean(-1) + 1e-5)


@model()
def scaled_by_another_array(m):
    x = sample(m)
    return m.input(*x.shape) * lax.rsqrt(mean(x * x) + 1e-5)


@model()
def along_the_first_axis(m):
    return layer_norm(m.input(20, 20), 0)


@model()
def root_is_a_result_too(m):
    x = sample(m)
    root = lax.rsqrt(mean(x * x) + 1e-5)
    return x * root, root


@model("layer_norm")
def scaled_by_row(m):
    return layer_norm(m.input(20, 20)) * m.weight(20)[:, None]


@model()
def many_short_rows(m):
    return layer_norm(m.input(200, 12))


@model(tolerance=0.02)
def in_float16(m):
    return layer_norm(sample(m).astype(jnp.float16))
