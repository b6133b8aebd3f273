"""Convolutions and pooling."""

import jax.numpy as jnp
import numpy as np
from jax import lax, nn
from models import Family
from norms import layer_norm

IMAGES = Family()
model = IMAGES.model
CHANNELS_LAST = ("NHWC", "HWIO", "NHWC")


def sizes(m):
    """Height, width, channels and features."""
    return m.size(9, 15), m.size(9, 15), m.size(5, 19), m.size(7, 37)


def flax_conv(x, kernel, strides=(1, 1), padding="SAME", **options):
    return lax.conv_general_dilated(x, kernel, strides, padding, dimension_numbers=CHANNELS_LAST, **options)


def torch_conv(m, x, features, size, stride=1):
    kernel = m.weight(features, x.shape[1], size, size, scale=0.1)
    y = lax.conv_general_dilated(x, kernel, (stride, stride), [(size // 2, size // 2)] * 2)
    mean, variance, gamma, beta = (m.weight(features).reshape(1, -1, 1, 1) for _ in range(4))
    return (y - mean) * lax.rsqrt(variance**2 + 1) * gamma + beta


def pool(x, initial, combine, window, strides=None, padding="VALID"):
    return lax.reduce_window(x, initial, combine, window, strides or window, padding)


@model(
    "convolution bias scale shift relu",
    "max_pool",
    "convolution bias scale shift relu",
    "convolution bias scale shift",
    "convolution bias scale shift residual relu",
    "linear bias",
)
def torch_resnet(m):
    x = nn.relu(torch_conv(m, m.input(2, 3, 37, 29), 11, 7, 2))
    x = pool(x, -jnp.inf, lax.max, (1, 1, 3, 3), (1, 1, 2, 2), [(0, 0), (0, 0), (1, 1), (1, 1)])
    y = torch_conv(m, nn.relu(torch_conv(m, x, 21, 3, 2)), 21, 3)
    x = nn.relu(y + torch_conv(m, x, 21, 1, 2))
    return x.mean((2, 3)) @ m.weight(200, 21).T + m.weight(200), x


@model("convolution bias scale shift silu residual", "average_pool")
def flax_block(m):
    h, w, c, _ = sizes(m)
    x = m.input(2, h, w, c)
    y = flax_conv(x, m.weight(3, 3, c, c)) + m.weight(c)
    y = (y - m.weight(c)) * (lax.rsqrt(m.weight(c) ** 2 + 1) * m.weight(c)) + m.weight(c)
    return pool(x + nn.silu(y), 0.0, lax.add, (1, 2, 2, 1)) / 4


@model("convolution bias scale shift")
def batch_norm_that_is_not_finite(m):
    variance = m.exact_weight(np.array([0, 0, 1, np.inf, -1, 1, 1, 0], np.float32))
    gamma = m.exact_weight(np.array([1, 0, 0, 1, 1, np.inf, np.nan, -2], np.float32))
    y = flax_conv(m.input(1, 9, 9, 5), m.weight(3, 3, 5, 8))
    return (y - m.weight(8)) * lax.rsqrt(variance) * gamma + m.weight(8)


@model("convolution 12 groups", "layer_norm gamma", "convolution 3 groups clamp")
def grouped_around_a_norm(m):
    x = lax.conv_general_dilated(
        m.input(1, 12, 9, 13), m.weight(12, 1, 5, 5), (1, 1), "SAME", feature_group_count=12
    )
    x = layer_norm(x, 1) * m.weight(12)[:, None, None]
    return nn.relu6(
        lax.conv_general_dilated(x, m.weight(15, 4, 3, 2), (2, 1), "VALID", feature_group_count=3)
    )


@model("convolution", "convolution bias", "convolution", "convolution")
def between_convolutions(m):
    x = m.input(2, 5, 9, 11)
    left, right = (lax.conv(x, m.weight(features, 5, 3, 3), (1, 1), "SAME") for features in (7, 10))
    y = jnp.concatenate([nn.hard_swish(left), nn.leaky_relu(right + m.weight(10)[:, None, None])], axis=1)
    y = jnp.pad(y * nn.sigmoid(y.mean((2, 3), keepdims=True)), [(0, 0), (1, 0), (0, 2), (0, 0)])
    z = lax.conv(y, m.weight(9, 18, 1, 1), (1, 1), "VALID")
    return lax.conv(z * m.input(*z.shape), m.weight(8, 9, 1, 1), (1, 1), "VALID"), z.sum(2), z.max(1)


@model("convolution")
def dilated_and_cropped(m):
    h, w, c, f = sizes(m)
    return flax_conv(
        m.input(2, h, w, c), m.weight(2, 3, c, f), (1, 2), [(-1, 3), (2, 0)], rhs_dilation=(3, 2)
    )


@model("convolution bias")
def in_a_strange_layout(m):
    h, w, c, f = sizes(m)
    layout = ("WCNH", "OWIH", "HNCW")
    y = lax.conv_general_dilated(
        m.input(w, c, 2, h), m.weight(f, 2, c, 3), (1, 2), "SAME", None, None, layout
    )
    return y + m.weight(f)[:, None]


@model("convolution gelu_tanh", "max_pool")
def padded_sequence(m):
    x = jnp.pad(m.input(2, 9, 41), [(0, 0), (0, 0), (4, 0)])
    return pool(nn.gelu(lax.conv(x, m.weight(13, 9, 5), (1,), "VALID")), -jnp.inf, lax.max, (1, 1, 3))


@model("average_pool sum only")
def average_without_the_padding(m):
    x = m.input(2, 9, 9, 11)
    total, count = (
        pool(a, 0.0, lax.add, (1, 1, 3, 3), (1, 1, 2, 1), "SAME") for a in (x, jnp.ones((1, 1, 9, 11)))
    )
    return total / count


@model("max_pool")
def maximum_with_indices(m):
    def choose(a, b):
        return tuple(jnp.where(a[1] >= b[1], *pair) for pair in zip(a, b, strict=True))

    x = m.input(1, 17, 9, 8)
    places = jnp.broadcast_to(jnp.arange(72).reshape(9, 8), x.shape)
    chosen = pool((places, jnp.nan_to_num(x)), (0, -jnp.inf), choose, (1, 1, 2, 2))[0]
    return pool(x, -jnp.inf, lax.max, (1, 1, 2, 2)), chosen


# Near misses.


@model("convolution")
def padded_with_ones(m):
    x = jnp.pad(m.input(1, 9, 9, 5), [(0, 0), (1, 1), (1, 1), (0, 0)], constant_values=1)
    return flax_conv(x, m.weight(3, 3, 5, 8), padding="VALID")


@model("convolution")
def bias_along_the_width(m):
    return lax.conv(m.input(1, 8, 8, 8), m.weight(8, 8, 3, 3), (1, 1), "SAME") + m.weight(8)


@model()
def transposed(m):
    return lax.conv_transpose(m.input(1, 9, 9, 5), m.weight(3, 3, 5, 8), (2, 2), "SAME")


@model()
def in_three_dimensions(m):
    return lax.conv(m.input(1, 4, 6, 6, 6), m.weight(8, 4, 2, 2, 2), (1, 1, 1), "VALID")


@model()
def maximum_from_zero(m):
    return pool(m.input(1, 8, 8, 8), 0.0, lax.max, (1, 2, 2, 1))


@model()
def minimum(m):
    return pool(m.input(1, 8, 8, 8), jnp.inf, lax.min, (1, 2, 2, 1))


@model()
def cumulative_sum(m):
    return jnp.cumsum(m.input(40, 8), axis=0)
