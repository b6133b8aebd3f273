"""Seeded chains of operations, against the same chains in NumPy."""

import random

import numpy as np
from cases import program, sample


def random_step(rng, pool):
    """A name, attributes, positions in `pool`, and NumPy's result, which is exact or well conditioned."""
    first = rng.randrange(max(0, len(pool) - 3), len(pool))
    second = rng.randrange(len(pool))
    x, y = pool[first], pool[second]
    axis = rng.randrange(-max(x.ndim, 1), max(x.ndim, 1))
    order = rng.sample(range(x.ndim), x.ndim)
    binary = rng.choice(["add", "subtract", "multiply", "maximum", "minimum"])
    unary = rng.choice(["negative", "abs", "floor", "sign"])
    reduction = rng.choice(["sum", "max", "min"])
    keep = rng.random() < 0.5
    name, attributes, operands, compute = rng.choice(
        [
            *[(binary, {}, [first, second], lambda: getattr(np, binary)(x, y))] * 3,
            (unary, {}, [first], lambda: getattr(np, unary)(x)),
            (
                reduction,
                {"axes": axis, "keep_dims": keep},
                [first],
                lambda: getattr(np, reduction)(x, (axis,), keepdims=keep),
            ),
            ("matmul", {}, [first, second], lambda: x @ y),
            ("where", {}, [second, first, 0], lambda: np.where(y, x, pool[0])),
            ("transpose", {"order": order}, [first], lambda: x.transpose(order)),
            ("reshape", {"dims": [-1, 3]}, [first], lambda: x.reshape(-1, 3)),
            ("expand_dims", {"axes": axis}, [first], lambda: np.expand_dims(x, axis)),
            ("concatenate", {"axis": axis}, [first, second], lambda: np.concatenate([x, y], axis)),
            (
                "roll",
                {"shift": 1, "axis": axis},
                [first],
                lambda: np.moveaxis(np.roll(np.moveaxis(x, axis, 0), 1, 0), 0, axis),
            ),
            ("sort", {"axis": axis}, [first], lambda: np.sort(x, axis)),
            ("cummax", {"axis": axis}, [first], lambda: np.maximum.accumulate(x, axis)),
            ("index", {"indices": "..., ::-2"}, [first], lambda: x[..., ::-2]),
        ]
    )
    return name, attributes, operands, np.asarray(compute())


def random_chain(seed):
    rng = random.Random(seed)
    inputs = [sample(shape, rng.choice(["f8", "i8"]), seed) for shape in [(3,), (3, 3), (2, 3, 1)]]
    pool, steps = list(inputs), []
    while len(steps) < 14:
        try:
            *step, result = random_step(rng, pool)
        except (ValueError, IndexError, TypeError):
            continue
        is_exact = np.all(abs(result) < 2**12) and np.all(result * 2**12 % 1 == 0)
        if is_exact and result.size < 200:
            steps.append(step)
            pool.append(result)

    def record(body, *positions):
        known = list(positions)
        for name, attributes, operands in steps:
            known.append(body.apply(name, *(known[each] for each in operands), **attributes))
        return known[-4:]

    return program(record, *inputs, label=f"seed {seed}: {steps}").gives(*pool[-4:])


def test_seeded_chains(tool):
    tool.check(map(random_chain, range(60)))
