"""Branches, loops and calls; what they save for the backward pass; and random compositions."""

import random
import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from referee import check, lowered, normal


def recurrent(w, h, xs, reverse=False, unroll=1):
    def step(h, x):
        h = jnp.tanh(jnp.exp(w) @ h + x)
        return h, h * x

    return lax.scan(step, h, xs, reverse=reverse, unroll=unroll)


RECURRENT = (normal(3, 3) - 2, normal(3), normal(5, 3))


def test_scan(transform):
    check(transform, recurrent, *RECURRENT, more=["vjp,vjp", "jvp,vjp", "vmap,vjp", "vjp,vmap"])


@pytest.mark.parametrize("options", [{"reverse": True}, {"unroll": 2}])
def test_other_forms_of_scan(transform, options):
    check(transform, lambda *given: recurrent(*given, **options), *RECURRENT, recipes=["jvp", "vjp", "vmap"])


def test_state_that_becomes_active_late(transform):
    def function(x):
        def step(state, _):
            a, b, c, n = state
            return (jnp.sin(a), a * b, b + c, n * 2), (c, n)

        return lax.scan(step, (x, jnp.ones(2), jnp.ones(2), 1), length=4)

    check(transform, function, normal(2), more=["vjp,vjp"])


def test_nested_loops_and_branches(transform):
    def function(w, xs):
        def inner(total, x):
            return lax.cond(x > 0, lambda: total * jnp.sin(x * w), lambda: total + w * w), total

        return lax.scan(lambda total, row: lax.scan(inner, total, row), w, xs)

    check(transform, function, 0.6, normal(3, 4), more=["vjp,vjp", "vmap,vjp"])


def test_fori_loop(transform):
    def function(x):
        return lax.fori_loop(1, 4, lambda i, y: y.at[i].set(y[i - 1] * x[i + 1] + i), x)

    check(transform, function, normal(5), more=["vjp,vjp"])


@pytest.mark.parametrize(
    ("start", "goes_on", "step", "count"),
    [
        (7, lambda i: i >= 1, -3, 3),
        (0, lambda i: lax.ge(6, i), 2, 4),
        (2, lambda i: i != 8, 3, 2),
        (5, lambda i: i < 5, 1, 0),
    ],
)
def test_a_while_loop_that_counts(transform, start, goes_on, step, count):
    def body(state):
        return state[0] + step, jnp.sin(state[1]) * state[0]

    def unrolled(x):
        state = (jnp.asarray(start), x)
        for _ in range(count):
            state = body(state)
        return state

    text = lowered(lambda x: lax.while_loop(lambda state: goes_on(state[0]), body, (start, x)), [normal(2)])
    check(transform, unrolled, normal(2), text=text)


def growing(x, limit):
    return lax.while_loop(
        lambda state: state[0].sum() < limit, lambda s: (s[0] * 1.1, s[1] + s[0]), (x, jnp.ones(2))
    )


def test_unbounded_while(transform):
    check(transform, growing, [1.0, 2], 7.0, recipes=["jvp", "vmap", "vmap0", "vmap1", "jvp,jvp", "vmap,jvp"])
    with pytest.raises(ValueError, match="stablehlo.while.*Use scan"):
        transform(lowered(growing, [normal(2), 7.0]), ["vjp:10"])
    # The error is only for a derivative that is needed.
    check(
        transform, lambda x: x * jnp.floor(lax.stop_gradient(growing(x, 7.0)[1])), [1.0, 2], recipes=["vjp"]
    )


@pytest.mark.parametrize("index", [0, 1, 5])
def test_switch(transform, index):
    def function(i, a, b):
        branches = [lambda: (jnp.sin(a) * b, b), lambda: (jnp.ones(3), jnp.exp(b)), lambda: (a * a, a[0])]
        return lax.switch(i, branches)

    check(transform, function, index, normal(3), 0.3, more=["vjp,vjp"] if index == 0 else [])


def test_a_branch_that_is_not_taken_sends_no_nan(transform):
    def function(x, w, is_taken):
        return lax.cond(is_taken, lambda: w * jnp.sqrt(x), lambda: x)

    def shifted(w, is_taken):
        return function(jnp.where(is_taken, w, -w), w, is_taken)

    check(transform, shifted, 2.0, True, recipes=["vmap,vjp", "vmap1,vjp"])


def test_calls_and_composites(transform):
    inner = jax.jit(lambda a, b: (jnp.sin(a) * b, b))

    def function(x, y):
        return inner(inner(x, y)[0], x)

    wrapped = lax.composite(function, name="some.layer")
    check(transform, function, normal(3), normal(3, seed=1), text=lowered(wrapped, [normal(3)] * 2))


def test_an_op_without_rules(transform):
    def function(x):
        return jnp.sort(jnp.abs(lax.linalg.eig(x, compute_left_eigenvectors=False)[0]))

    check(transform, function, normal(3, 3), recipes=["vmap"])
    with pytest.raises(ValueError, match="lapack_dgeev_ffi.*has no derivative"):
        transform(lowered(function, [normal(3, 3)]), ["jvp:1"])


def loop_state(text):
    """The types that each while loop carries."""
    return [
        re.findall(r"tensor<([^>]*)>", types)
        for types in re.findall(r"\n  +\}\) : \(([^)]*i32>, [^)]*)\) ->", text)
    ]


def test_a_scan_saves_no_more_than_in_jax(transform):
    def stacks(types):
        return sorted(t for t in types if t.startswith("5x"))

    forward, backward = loop_state(transform(lowered(recurrent, RECURRENT), ["vjp:111"]))
    # The outputs; then the state before and after each step, and the slope of tanh. Neither the inputs nor
    # exp(w), which never changes, are saved.
    assert stacks(forward) == ["5x3xf64"] * 4
    assert stacks(backward) == ["5x3xf64"]


def test_no_work_is_done_for_zeros(transform):
    def network(x, w):
        return jnp.tanh(jnp.tanh(x @ w) @ w)

    text = lowered(network, [normal(2, 3), normal(3, 3)])
    counts = [
        transform(text, [f"vjp:{flags}"]).count('"stablehlo.dot_general"') for flags in ("10", "01", "11")
    ]
    assert counts == [4, 5, 6]


def test_the_result_grows_linearly(transform):
    def size(depth):
        def function(x):
            for _ in range(depth):
                x = jnp.sin(x) * x
            return x

        return transform(lowered(function, [normal(2)]), ["vjp:1,vjp:11"]).count("\n")

    small, medium, large = size(100), size(200), size(300)
    assert large - medium == medium - small


LAYERS = [
    lambda a, b: jnp.tanh(a @ b),
    lambda a, b: a * jnp.sin(b.T),
    lambda a, b: jnp.sort(a, 0) - b.max(1, keepdims=True),
    lambda a, b: a.at[np.array([0, 0, 2])].add(b[::-1]),
    lambda a, b: jnp.cumsum(a, 1) / (2 + jnp.cos(b)),
    lambda a, b: lax.cond(a.sum() > b.sum(), lambda: a * b, lambda: jnp.maximum(a, b)),
    lambda a, b: lax.scan(lambda h, x: (jnp.sin(h @ b + x), h), a[0], a, reverse=True)[1],
    lambda a, b: a[b.argmax(1)] + b.mean(0),
    lambda a, b: lax.conv(a[None], b[:, :, None], (1,), "SAME")[0],
]


@pytest.mark.parametrize("seed", range(6))
def test_random_compositions(transform, seed):
    chance = random.Random(seed)
    program = [(chance.choice(LAYERS), chance.randrange(i + 2)) for i in range(4)]

    def function(*values):
        values = list(values)
        for layer, other in program:
            values.append(layer(values[-1], values[other]))
        return values[-1]

    nested = ",".join(chance.choices(["jvp", "vjp", "vmap", "vmap0", "vjp1"], k=2))
    check(transform, function, normal(3, 3, seed=seed), normal(3, 3, seed=99), recipes=["jvp", "vjp", nested])
