"""Random numbers, against jax.random."""

import jax
import numpy as np
from cases import BF16, op, sample
from jax import random

KEY = np.array([0x9E3779B9, 42], "u4")


def drawn(functions):
    """What each function draws from KEY, in one compile."""
    return map(np.asarray, jax.jit(lambda key: [function(key) for function in functions])(KEY))


def check(tool, pairs, tolerance=None):
    expected = drawn([function for _, function in pairs])
    tool.check(case.gives(each, tolerance=tolerance) for (case, _), each in zip(pairs, expected, strict=True))


def test_keys_and_bits_are_identical(tool):
    seeds = [7, np.int32(-3), np.int64(-3), np.uint64(2**63 + 5)]
    pairs = [(op("random.key", seed), lambda _, seed=seed: random.PRNGKey(seed)) for seed in seeds]
    pairs += [
        (op("random.split", KEY), random.split),
        (op("random.split", KEY, count=5), lambda key: random.split(key, 5)),
        (op("random.fold_in", KEY, np.int32(9)), lambda key: random.fold_in(key, 9)),
    ]
    for dtype, dims in [("u1", [9]), ("u2", [0]), ("u4", []), ("u4", [3, 1, 5]), ("u8", [4])]:
        case = op("random.bits", KEY, dims=dims, dtype=np.dtype(dtype))
        pairs.append((case, lambda key, dims=dims, dtype=dtype: random.bits(key, dims, dtype)))
    for dtype in map(np.dtype, ("f2", BF16, "f4", "f8")):
        case = op("random.uniform", KEY, dims=[50], dtype=dtype)
        pairs.append((case, lambda key, dtype=dtype: random.uniform(key, (50,), dtype)))
    check(tool, pairs, tolerance=0)


def test_discrete_draws_are_identical(tool):
    logits, chances = sample((6, 5)), np.float32([0.1, 0.9])
    pairs = [
        (
            op("random.bernoulli", KEY, 0.3, dims=[40]),
            lambda key: random.bernoulli(key, np.float32(0.3), (40,)),
        ),
        (
            op("random.bernoulli", KEY, chances, dims=[9, 2]),
            lambda key: random.bernoulli(key, chances, (9, 2)),
        ),
        (
            op("random.categorical", KEY, logits, axis=0),
            lambda key: random.categorical(key, logits, 0).astype("i4"),
        ),
        (op("random.permutation", KEY, logits, axis=1), lambda key: random.permutation(key, logits, 1)),
        (op("random.permutation", KEY, np.arange(2000)), lambda key: random.permutation(key, 2000)),
    ]
    ranges = [("i4", -5, 100000), ("i4", 3, 3), ("u4", 0, 2**32), ("i8", -(2**62), 2**62 + 5), ("u1", 0, 256)]
    for dtype, low, high in ranges:
        case = op("random.randint", KEY, low, high, dims=[30], dtype=np.dtype(dtype))
        pairs.append((case, lambda key, given=(low, high, dtype): random.randint(key, (30,), *given)))
    check(tool, pairs)


def test_continuous_draws_agree(tool):
    pairs = [
        (
            op("random.uniform", KEY, -2, 3.5, dims=[30]),
            lambda key: random.uniform(key, (30,), "f4", -2, 3.5),
        ),
        (op("random.exponential", KEY, dims=[30]), lambda key: random.exponential(key, (30,), "f4")),
        (op("random.gumbel", KEY, dims=[30]), lambda key: random.gumbel(key, (30,), "f4")),
        (
            op("random.truncated_normal", KEY, -1, 2, dims=[30]),
            lambda key: random.truncated_normal(key, -1, 2, (30,), "f4"),
        ),
    ]
    for dtype in map(np.dtype, (BF16, "f4", "f8", "c8")):
        case = op("random.normal", KEY, dims=[5, 6], dtype=dtype)
        pairs.append((case, lambda key, dtype=dtype: random.normal(key, (5, 6), dtype)))
    check(tool, pairs)


def test_wrong_arguments(tool):
    tool.check(
        [
            op("random.normal", 3, dims=[2]).fails("a key is 2xui32"),
            op("random.key", 0.5).fails("integer scalar"),
            op("random.uniform", KEY, dims=[2], dtype=np.int32).fails("f16, bf16, f32 or f64"),
            op("random.uniform", KEY, sample((3, 2)), dims=[2]).fails("does not broadcast"),
        ]
    )
