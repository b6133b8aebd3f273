"""Loops, branches and reductions with a function, against plain Python."""

import numpy as np
from cases import op, program, sample

X = sample((5, 3))


def test_loops(tool):
    def collatz(b, start):
        def step(b, n, count):
            odd = b.add(b.multiply(n, 3), 1)
            return b.where(b.remainder(n, 2), odd, b.quotient(n, 2)), b.add(count, 1)

        return b.while_loop(start, 0, gives=2, functions=[(2, lambda b, n, _: b.not_equal(n, 1)), (2, step)])

    def rows_from(b, x, start):
        def add_row(b, i, total):
            return b.add(total, b.take(x, i))

        return b.fori_loop(start, 5, b.zeros(dims=[3]), functions=[(2, add_row)])

    def nested(b, x):
        def outer(b, i, total):
            return b.fori_loop(0, i, total, functions=[(2, lambda b, j, inner: b.add(inner, b.take(x, j)))])

        return b.fori_loop(0, 4, b.zeros(dims=[3]), functions=[(2, outer)])

    keep = (1, lambda b, x: x)
    never = (1, lambda b, x: b.constant(False))
    tool.check(
        [
            program(collatz, np.int32(27)).gives(np.int32(1), np.int64(111)),
            program(collatz, np.int32(1)).gives(np.int32(1), np.int64(0)),
            program(rows_from, X, np.uint8(2)).gives(X[2:].sum(0)),
            program(rows_from, X, np.int32(9)).gives(np.zeros(3, "f4")),
            program(nested, X).gives(3 * X[0] + 2 * X[1] + X[2]),
            op("while_loop", X, functions=[keep, keep]).fails("the condition must be a scalar"),
            op("while_loop", X, functions=[never, (1, lambda b, x: b.sum(x))]).fails("5x3xf32 against f32"),
            op("while_loop", X, functions=[never, (1, lambda b, x: [x, x])]).fails(
                "a list of 1 against a list of 2"
            ),
            op("while_loop", X, functions=[never]).fails("takes condition, body"),
        ]
    )


def test_branches(tool):
    def branches(x):
        return [(0, lambda b, n=n: b.multiply(x, n)) for n in (1, 2, 3)]

    def either(b, condition, x):
        return b.cond(condition, functions=branches(x)[:2])

    def chosen(b, index, x):
        return b.switch_case(index, functions=branches(x))

    def unlike(b, x):
        return b.cond(True, functions=[(0, lambda b: x), (0, lambda b: b.astype(x, dtype=np.float64))])

    indices = {np.int8(-1): 1, np.int32(1): 2, np.uint8(200): 3, np.int64(2**32): 3}
    tool.check(
        [
            program(either, np.True_, X).gives(X),
            program(either, np.float32(0), X).gives(2 * X),
            *(program(chosen, index, X).gives(factor * X) for index, factor in indices.items()),
            program(unlike, X).fails("the results of the branches differ at '0': 5x3xf32 against 5x3xf64"),
            op("switch_case", 0).fails("needs a branch"),
        ]
    )


def test_scans(tool):
    def accumulate(b, total, row):
        return b.add(total, row), total, b.argmax(row)

    def compose(b, first_scale, first_shift, scale, shift):
        return b.multiply(first_scale, scale), b.add(b.multiply(first_shift, scale), shift)

    zero, best, steps = np.zeros(3, "f4"), X.argmax(1).astype("i4"), [(2, accumulate)]
    scales, recurrence = sample((5, 3), seed=1), [X[0]]
    for scale, shift in zip(scales[1:], X[1:], strict=True):
        recurrence.append(recurrence[-1] * scale + shift)
    doubling = [(1, lambda b, n: (b.multiply(n, 2), n))]
    tool.check(
        [
            op("scan", zero, X, state_count=1, functions=steps).gives(X.sum(0), X.cumsum(0) - X, best),
            op("scan", zero, X, state_count=1, reverse=True, functions=steps).gives(
                X.sum(0), X.sum(0) - X.cumsum(0), best
            ),
            op("scan", zero, X[:0], state_count=1, functions=steps).gives(zero, X[:0], best[:0]),
            op("scan", zero, X[:1], state_count=1, functions=steps).gives(X[0], zero[None], best[:1]),
            op("scan", 1, state_count=1, length=4, functions=doubling).gives(16, [1, 2, 4, 8]),
            op("scan", 1, state_count=1, functions=doubling).fails("needs a length"),
            op("scan", zero, X, state_count=1, length=4, functions=steps).fails("does not have the length 4"),
            op("map", X, X[:, 0], functions=[(2, lambda b, row, n: b.subtract(row, n))]).gives(X - X[:, :1]),
            op("associative_scan", scales, X, functions=[(4, compose)]).gives(
                scales.cumprod(0), np.array(recurrence)
            ),
        ]
    )


def test_reductions_with_a_function(tool):
    def low_and_high(b, low, high, other_low, other_high):
        return b.minimum(low, other_low), b.maximum(high, other_high)

    def captures(b, x, factor):
        return b.reduce(x, 0, functions=[(2, lambda b, p, q: b.add(b.multiply(p, factor), q))])

    bits, xor = sample((4, 6), "u1"), [(2, lambda b, p, q: b.bitwise_xor(p, q))]
    tool.check(
        [
            op("reduce", bits, 0, axes=1, functions=xor).gives(np.bitwise_xor.reduce(bits, 1)),
            op("reduce", X, X, 99, -99, functions=[(4, low_and_high)]).gives(X.min(), X.max()),
            op("window_reduce", bits, 0, size=[1, 2], functions=xor).gives(bits[:, 1:] ^ bits[:, :-1]),
            op("reduce", bits, 0, functions=[(2, lambda b, p, q: b.less(p, q))]).fails("ui8 against i1"),
            program(captures, X, np.float32(2)).fails("cannot use Values from outside"),
        ]
    )
