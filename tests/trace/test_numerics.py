"""Reductions, products and Fourier transforms, against NumPy."""

import itertools

import numpy as np
import pytest
from cases import BF16, COMMON, kind, op, sample, wide

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
X = sample((2, 3, 4))


def total_type(dtype):
    return (
        dtype
        if kind(dtype) in "fc" or dtype.itemsize >= 4
        else np.dtype("u4" if kind(dtype) == "u" else "i4")
    )


def test_reductions_of_each_type(tool):
    cases = []
    for dtype in COMMON:
        x = sample((3, 5), dtype)
        fraction = dtype if kind(dtype) in "fc" else np.dtype("f8" if dtype.itemsize == 8 else "f4")
        part = np.zeros(1, fraction).real.dtype
        results = {"sum": total_type(dtype), "prod": total_type(dtype), "max": dtype, "min": dtype}
        for name, result in (results | {"mean": fraction, "all": bool, "any": bool}).items():
            cases.append(op(name, x, axes=1).gives(getattr(np, name)(wide(x), 1).astype(result)))
        cases.append(op("variance", x, axes=1).gives(np.var(wide(x), 1).astype(part)))
        cases += [
            op(name, x, axis=1).gives(getattr(np, name)(wide(x), 1).astype("i4"))
            for name in ("argmax", "argmin")
        ]
    many = np.ones(1000, BF16)
    tool.check([*cases, op("sum", many).gives(np.array(1000, BF16)), op("mean", many).gives(many[0])])


def test_axes_and_edge_values(tool):
    awkward = np.float32(
        [[1, np.nan, 2], [-np.inf, -np.inf, -np.inf], [np.inf, 0, np.inf], [np.nan, 3, np.nan]]
    )
    empty, scalar = X[:, :0], np.float32(2)
    cases = []
    for axes, keep in itertools.product((None, (), (0,), (-1, 0)), (False, True)):
        given = {"keep_dims": keep} | ({} if axes is None else {"axes": list(axes)})
        cases.append(op("sum", X, **given).gives(X.sum(axes, keepdims=keep)))
        cases.append(op("stddev", X, correction=1, **given).gives(X.std(axes, keepdims=keep, ddof=1)))
    for name in ("sum", "prod", "max", "min", "mean", "all", "any"):
        function = getattr(np, name)
        cases += [
            op(name, awkward, axes=1).gives(function(awkward, 1)),
            op(name, scalar).gives(function(scalar)),
        ]
        cases.append(op(name, empty, axes=0).gives(function(empty, 0)))
        case = op(name, empty, axes=1)
        cases.append(case.fails("size 0") if name in ("max", "min") else case.gives(function(empty, 1)))
    for name in ("argmax", "argmin"):
        function = getattr(np, name)
        cases += [
            op(name, awkward, axis=1).gives(function(awkward, 1).astype("i4")),
            op(name, awkward, axis=1, tie="last").gives(2 - function(awkward[:, ::-1], 1).astype("i4")),
            op(name, X, keep_dims=True).gives(function(X, keepdims=True).astype("i4")),
            op(name, scalar).gives(np.int32(0)),
            op(name, empty).fails("size 0"),
        ]
    tool.check(cases)


def test_running_reductions(tool):
    functions = {"cumsum": np.add, "cumprod": np.multiply, "cummax": np.maximum, "cummin": np.minimum}
    cases = []
    for length in (0, 1, 2, 3, 6, 7, 33):
        x = sample((length, 2), "i4")
        cases.append(op("cumsum", x, axis=0).gives(np.cumsum(x, 0, "i4")))
    for (name, function), x in itertools.product(
        functions.items(), (X, np.float32([-0.0, -0.0, 1, np.nan, 2]))
    ):
        cases.append(op(name, x, axis=-1).gives(function.accumulate(x, -1)))
        cases.append(op(name, x, axis=0, reverse=True).gives(function.accumulate(x[::-1], 0)[::-1]))
    flags = sample((9,), "?")
    cases += [
        op("cumsum", flags, axis=0).gives(np.cumsum(flags, dtype="i4")),
        op("cummax", flags, axis=0).gives(np.maximum.accumulate(flags)),
        op("cumsum", np.float32([-0.0] * 3), axis=0).gives(np.float32([-0.0] * 3), tolerance=0),
    ]
    tool.check(cases)


def test_products(tool):
    shapes = [(3,), (2, 3), (3, 3), (0, 3), (3, 0), (2, 3, 3), (4, 1, 3, 3), (2, 3, 2)]
    cases = []
    for first, second in itertools.product(shapes, shapes):
        a, b = sample(first), sample(second, seed=1)
        for name in ("matmul", "dot") if len(first) != 2 else ("matmul",):
            try:
                cases.append(op(name, a, b).gives(getattr(np, name)(a, b)))
            except ValueError:
                cases.append(op(name, a, b).fails("size"))
    for dtype in COMMON:
        a, b = sample((2, 3), dtype), sample((3, 4), dtype)
        cases.append(op("matmul", a, b).gives((wide(a) @ wide(b)).astype(dtype)))
    small, halves = np.full((2, 9), 100, "i1"), sample((2, 9), BF16)
    cases += [
        op("matmul", small, small.T, result_type=np.int32).gives(np.full((2, 2), 90000, "i4")),
        op("matmul", small, small.T, result_type=np.float32).gives(np.full((2, 2), 90000, "f4")),
        op("matmul", halves, halves.T, result_type=np.float32).gives(
            np.float32(wide(halves) @ wide(halves).T)
        ),
        op("matmul", X, X[0].T, precision="fastest").gives(X @ X[0].T),
        op("matmul", X, 2).fails("no scalars"),
        op("dot", X, 2).gives(X * 2),
        op("outer", X[0], X[1, 0]).gives(np.outer(X[0], X[1, 0])),
        op("dot_general", X, X, contract_a=0, contract_b=0, batch_a=2, batch_b=-1).gives(
            np.einsum("iab,icb->bac", X, X)
        ),
        op("dot_general", X, X, contract_a=0, contract_b=0, batch_a=0, batch_b=0).fails("repeated"),
    ]
    tool.check(cases)


def test_triangular_solve(tool):
    a, b = sample((2, 1, 3, 3), "c16") + 9 * np.eye(3), sample((4, 3, 3), "c16")
    flips = {"none": lambda m: m, "transpose": lambda m: m.mT, "adjoint": lambda m: m.mT.conj()}
    cases = []
    for lower, left, flip in itertools.product((True, False), (True, False), flips):
        inverse = np.linalg.inv(flips[flip](np.tril(a) if lower else np.triu(a)))
        case = op("triangular_solve", a, b, lower=lower, left_side=left, transposition=flip)
        cases.append(case.gives(inverse @ b if left else b @ inverse))
    whole, vector = sample((3, 3), "i4"), sample((3,), "i4")
    inverse = np.linalg.inv(np.tril(whole, -1) + np.eye(3)).astype("f4")
    cases += [
        op("triangular_solve", whole, vector, unit_diagonal=True).gives(inverse @ np.float32(vector)),
        op("triangular_solve", whole, vector, unit_diagonal=True, left_side=False).gives(
            np.float32(vector) @ inverse
        ),
        op("triangular_solve", X[0, :0, :0], X[0, :0]).gives(X[0, :0]),
        op("triangular_solve", X, X).fails("square"),
    ]
    tool.check(cases)


def test_einsum(tool):
    sizes = {"i": 2, "j": 3, "k": 4, "l": 2, "B": 3}
    subscripts = "ij,jk ij,jk->ki ii ii->i iji->j iii->i ij-> ji jB i,j i,i"
    subscripts += " ij,ij->i Bij,Bjk->Bik ij,jk,kl,l->i ij,ij,ij->j ijk,l->i"
    cases = []
    for each in [*subscripts.split(), " i , -> i"]:
        terms = each.replace(" ", "").split("->")[0].split(",")
        arrays = [sample(tuple(sizes[letter] for letter in term), seed=n) for n, term in enumerate(terms)]
        cases.append(op("einsum", *arrays, subscripts=each).gives(np.einsum(each, *arrays)))
    stacked = sample((5, 1, 4, 2))
    for each, arrays in [
        ("...ij,...jk", (X, stacked)),
        ("i...,j->j...", (X, X[0, 0])),
        ("ij,ij->j", (X[0], X[0, :1])),
    ]:
        cases.append(op("einsum", *arrays, subscripts=each).gives(np.einsum(each, *arrays)))
    wrong = {
        "ij": "does not name",
        "ijk,k": "2 operands",
        "ijk->il": "each letter",
        "i.k": "letters",
        "iik": "both size",
    }
    tool.check(cases + [op("einsum", X, subscripts=each).fails(words) for each, words in wrong.items()])


def test_fourier_transforms(tool):
    cases = []
    choices = [((-1,), None), ((0,), (5,)), ((3, 1), (3, 4)), ((0, 1, 2, 3), None)]
    for name, (axes, lengths) in itertools.product(("fft", "ifft", "rfft", "irfft"), choices):
        for dtype in ("f4", "f8"):
            x = sample((2, 3, 2, 6), dtype)
            if name != "rfft":
                x = np.fft.rfftn(x) if name == "irfft" else x + 1j * x[::-1]
            given = {"axes": list(axes)} | ({"lengths": list(lengths)} if lengths else {})
            cases.append(op(name, x, **given).gives(getattr(np.fft, name + "n")(x, lengths, axes)))
    whole = sample((4,), "i4")
    cases += [
        op("fft", whole).gives(np.fft.fft(whole).astype("c8")),
        op("fft", X[:0]).gives(np.zeros((0, 3, 4), "c8")),
        op("fft", X[..., :0]).fails("out of range"),
        op("rfft", X.astype("c8")).fails("complex"),
    ]
    tool.check(cases)
