"""Ops and forms that JAX does not emit, written by hand beside a JAX function that computes the same."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from referee import assert_close, check, normal, run

SCALARS = "^bb0(%p: tensor<f64>, %q: tensor<f64>):"


def combiner(op):
    return f"({{ {SCALARS} %s = stablehlo.{op} %p, %q : tensor<f64>\n stablehlo.return %s : tensor<f64> }})"


def type_of(x):
    return "tensor<" + "".join(f"{size}x" for size in x.shape) + {"f": "f64", "i": "i64"}[x.dtype.kind] + ">"


def module(op, arguments, results):
    """`op` is a generic op on %a0, %a1..., without its type."""
    takes, gives = ", ".join(map(type_of, arguments)), ", ".join(map(type_of, results))
    names = ", ".join(f"%a{i}: {type_of(x)}" for i, x in enumerate(arguments))
    returned = ", ".join(f"%r#{i}" for i in range(len(results)))
    operands = ", ".join(f"%a{i}" for i in range(len(arguments)))
    name, _, rest = op.partition(" ")
    return f"""func.func @main({names}) -> ({gives}) {{
      %r:{len(results)} = "{name}"({operands}) {rest} : ({takes}) -> ({gives})
      return {returned} : {gives}
    }}"""


def normalised(x, scale, offset, mean, variance):
    return (x - mean) * lax.rsqrt(variance + 0.5) * scale + offset


def trained(x, scale, offset):
    return normalised(x, scale, offset, x.mean(0), x.var(0)), x.mean(0), x.var(0)


def norm_gradient(x, scale, mean, variance, g):
    normal_x = normalised(x, 1, 0, mean, variance)
    projected = g - g.mean(0) - normal_x * (g * normal_x).mean(0)
    return projected * scale * lax.rsqrt(variance + 0.5), (g * normal_x).sum(0), g.sum(0)


NORM = "{epsilon = 0.5 : f32, feature_index = 1 : i64}"
X, V, POSITIVE = normal(4, 3), normal(3), np.array([0.5, 1, 2])
RAGGED = "chlo.ragged_dot {{ragged_dot_dimension_numbers = #chlo.ragged_dot<{}>}}"
CASES = {
    "broadcast": ("stablehlo.broadcast {broadcast_sizes = array<i64: 2>}", lambda x: jnp.stack([x, x]), X),
    "unordered broadcast": (
        "stablehlo.broadcast_in_dim {broadcast_dimensions = array<i64: 2, 0>}",
        lambda x: jnp.stack([x.T, x.T], 1),
        X,
    ),
    "scalar bounds": ("stablehlo.clamp", lambda low, x, high: jnp.clip(x, low, high), -0.5, X, 0.5),
    "padding with a value": (
        "stablehlo.pad {edge_padding_low = array<i64: 1>, edge_padding_high = array<i64: -2>,"
        " interior_padding = array<i64: 1>}",
        lambda x, fill: jnp.stack([fill, x[0], fill, x[1]]),
        V,
        0.3,
    ),
    "scan": (
        "chlo.scan ({ ^bb0(%x: tensor<4xf64>, %c: tensor<4xf64>):"
        " %s = stablehlo.multiply %x, %c : tensor<4xf64>\n"
        " stablehlo.return %c, %s : tensor<4xf64>, tensor<4xf64> }) {dimension = 1 : i64, is_reverse = true,"
        " operandSegmentSizes = array<i32: 1, 1>, resultSegmentSizes = array<i32: 1, 1>}",
        lambda x, c: (lambda last, ys: (ys.T, last))(
            *lax.scan(lambda c, x: (x * c, c), c, x.T, reverse=True)
        ),
        X,
        normal(4),
    ),
    "dot": ("stablehlo.dot", jnp.dot, X, V),
    "einsum": (
        'stablehlo.einsum {einsum_config = "abd,cab->ca"}',
        lambda a, b: jnp.einsum("abd,cab->ca", a, b),
        normal(2, 3, 2),
        normal(4, 2, 3),
    ),
    "unary einsum": (
        'stablehlo.unary_einsum {einsum_config = "abc->ca"}',
        lambda x: x.sum(1).T,
        normal(2, 3, 4),
    ),
    "map": (f"stablehlo.map {combiner('atan2')} {{dimensions = array<i64: 0, 1>}}", lax.atan2, X, X[::-1]),
    "index select": (
        "stablehlo.torch_index_select {dim = 1 : i64, batch_dims = 0 : i64}",
        lambda x, i: jnp.take(x, i, 1, mode="clip"),
        X,
        np.array([[0, 1], [1, 1]]),
    ),
    "inference": (f"stablehlo.batch_norm_inference {NORM}", normalised, X, V, V + 1, V - 1, POSITIVE),
    "training": (f"stablehlo.batch_norm_training {NORM}", trained, X, V, V + 1),
    "norm gradient": (f"stablehlo.batch_norm_grad {NORM}", norm_gradient, X, V, V + 1, POSITIVE, X[::-1]),
    "chlo broadcast": ("chlo.broadcast_multiply", jnp.multiply, X, V),
    "chlo broadcast by axes": (
        "chlo.broadcast_power {broadcast_dimensions = array<i64: 0>}",
        lambda a, b: a[:, None] ** b,
        POSITIVE,
        X.T,
    ),
    "sum from a value": (
        f"stablehlo.reduce {combiner('add')} {{dimensions = array<i64: 0>}}",
        lambda x, start: x.sum(0) + start,
        X,
        0.3,
    ),
    "dilated pooling": (
        f"stablehlo.reduce_window {combiner('maximum')}"
        " {window_dimensions = array<i64: 2, 2>, window_dilations = array<i64: 2, 1>}",
        lambda x, start: jnp.maximum(jnp.stack([x[:2, :2], x[:2, 1:], x[2:, :2], x[2:, 1:]]).max(0), start),
        X,
        0.9,
    ),
    "reversed window": (
        "stablehlo.convolution {dimension_numbers = #stablehlo.conv<[b, f, 0]x[o, i, 0]->[b, f, 0]>,"
        " window_reversal = array<i1: true>, feature_group_count = 1 : i64, batch_group_count = 1 : i64}",
        lambda x, k: lax.conv(x, k[:, :, ::-1], (1,), "VALID"),
        normal(1, 2, 5),
        normal(2, 2, 3),
    ),
    "upper cholesky": (
        "stablehlo.cholesky {lower = false}",
        lambda a: jnp.linalg.cholesky(jnp.triu(a) + jnp.triu(a, 1).T).T,
        normal(3, 3) + 6 * np.eye(3),
    ),
    "ragged rows": (
        RAGGED.format(
            "lhs_contracting_dimensions = [1], rhs_contracting_dimensions = [1], lhs_ragged_dimensions = [0],"
            " rhs_group_dimensions = [0]"
        ),
        lambda a, b, sizes: (
            jnp.einsum("mk,mkn->mn", a, b[(np.arange(4) >= sizes[0]) * 1])
            * (np.arange(4) < sizes.sum())[:, None]
        ),
        X,
        normal(2, 3, 2),
        np.array([1, 2]),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_op(transform, name):
    op, function, *arguments = CASES[name]
    arguments = [np.asarray(x) for x in arguments]
    text = module(op, arguments, jax.tree.leaves(jax.eval_shape(function, *arguments)))
    check(transform, function, *arguments, text=text, recipes=["jvp", "vjp", "vmap"])


def test_if_and_tuples(transform):
    text = """func.func @main(%p: tensor<i1>, %x: tensor<3xf64>) -> tensor<3xf64> {
      %t = stablehlo.tuple %p, %x : tuple<tensor<i1>, tensor<3xf64>>
      %y = stablehlo.get_tuple_element %t[1] : (tuple<tensor<i1>, tensor<3xf64>>) -> tensor<3xf64>
      %r = "stablehlo.if"(%p) ({
        %s = stablehlo.sine %y : tensor<3xf64>
        stablehlo.return %s : tensor<3xf64>
      }, {
        stablehlo.return %y : tensor<3xf64>
      }) : (tensor<i1>) -> tensor<3xf64>
      return %r : tensor<3xf64>
    }"""
    for is_taken in (True, False):
        check(transform, lambda p, x: jnp.where(p, jnp.sin(x), x), is_taken, V, text=text)


def test_chlo_ops_as_exports_spell_them(transform):
    text = module('stablehlo.custom_call {call_target_name = "mhlo.erf", mhlo.attributes = {}}', [V], [V])
    check(transform, lax.erf, V, text=text)


GROUPS = "replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>"
COLLECTIVES = {
    f"all_reduce {combiner('add')} {{{GROUPS}}}": lambda x: lax.psum(x, "i"),
    f"all_gather {{all_gather_dim = 1 : i64, {GROUPS}}}": lambda x: lax.all_gather(
        x, "i", axis=1, tiled=True
    ),
    f"reduce_scatter {combiner('add')} {{scatter_dimension = 0 : i64, {GROUPS}}}": lambda x: lax.psum_scatter(
        x, "i", tiled=True
    ),
    "all_to_all {split_dimension = 0 : i64, concat_dimension = 1 : i64, split_count = 2 : i64,"
    f" {GROUPS}}}": lambda x: lax.all_to_all(x, "i", 0, 1, tiled=True),
    "collective_permute {source_target_pairs = dense<[[0, 1]]> : tensor<1x2xi64>}": lambda x: jnp.where(
        lax.axis_index("i") == 1, lax.ppermute(x, "i", [(0, 1), (1, 0)]), 0
    ),
}


@pytest.mark.parametrize("op", COLLECTIVES, ids=lambda op: op.split()[0])
def test_collectives(transform, op):
    x = normal(2, 4, 3)
    y, pull = jax.vjp(jax.vmap(COLLECTIVES[op], axis_name="i"), x)
    cotangent = normal(*y.shape, seed=1)
    actual = run(transform(module(f"stablehlo.{op}", [x[0]], [y[0]]), ["vjp:1"]), [x, cotangent], replicas=2)
    assert_close(actual[0], y, 1e-12, "result")
    assert_close(actual[1], pull(cotangent)[0], 1e-12, "cotangent")
