"""Linear algebra: Hilo against jax.jit. Usage: lapack.py BUILD [WORD]..., where words pick rows."""

import math
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from harness import Timer, compare, duration, print_header, print_row, python_subject, ratio, write_program

Case = tuple[str, Callable[..., Any], list[jax.Array]]

# After a call, the threads of JAX's OpenBLAS spin for about a tenth of a second.
PAUSE = 0.15


def normal(*shape: int) -> jax.Array:
    return jnp.asarray(np.random.default_rng(shape).normal(size=shape), jnp.float32)


def general(*shape: int) -> jax.Array:
    return normal(*shape) + 2 * jnp.eye(shape[-1]) * math.sqrt(shape[-1])


def definite(*shape: int) -> jax.Array:
    return normal(*shape) @ normal(*shape).mT / shape[-1] + jnp.eye(shape[-1])


def svd(a: jax.Array) -> tuple[jax.Array, ...]:
    """The values come first, since the first number is checked and a vector's sign is free."""
    u, values, vt = jnp.linalg.svd(a)
    return values, u, vt


def cases() -> Iterator[Case]:
    for n in 8, 128, 1024:
        yield f"solve, {n}", jnp.linalg.solve, [general(n, n), normal(n)]
        yield f"cholesky, {n}", jnp.linalg.cholesky, [definite(n, n)]
        yield f"eigh, {n}", jnp.linalg.eigh, [definite(n, n)]
        yield f"svd, {n}", svd, [normal(n, n)]
    yield "solve, 10,000 of 4", jnp.linalg.solve, [normal(10_000, 4, 4), normal(10_000, 4, 1)]
    yield "solve, 500 of 32", jnp.linalg.solve, [general(500, 32, 32), normal(500, 32, 1)]
    yield "cholesky, 50 of 100", jnp.linalg.cholesky, [definite(50, 100, 100)]
    yield "eigh, 200 of 16", jnp.linalg.eigh, [definite(200, 16, 16)]
    yield "svd, 16 of 100", svd, [normal(16, 100, 100)]


def time_case(timer: Timer, program: Path, case: Case) -> None:
    label, function, inputs = case
    jitted = jax.jit(function)
    first = float(jax.tree.leaves(jitted(*inputs))[0].ravel()[0])
    subjects = {
        "hilo": timer.subject("hilo", write_program(function, inputs, program), first, inputs),
        "jax": python_subject(lambda: jax.tree.leaves(jitted(*inputs))[0].block_until_ready()),
    }
    is_threaded = inputs[0].shape[-1] > 32
    ours, theirs = compare(
        subjects, rounds=9, round_seconds=0.04, pause=PAUSE if is_threaded else 0.002
    ).values()
    print_row(label, duration(ours), duration(theirs), ratio(ours, theirs, 1.1))


def main() -> None:
    words = sys.argv[2:] or [""]
    print_header("Linear algebra in f32: call and wait", "Function, order", "Hilo", "jax.jit", "/ jax.jit")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["HILO_CACHE_DIR"] = folder + "/cache"
        with Timer(Path(sys.argv[1])) as timer:
            for number, case in enumerate(cases()):
                if any(word in case[0] for word in words):
                    time_case(timer, Path(folder) / f"{number}.mlir", case)


if __name__ == "__main__":
    main()
