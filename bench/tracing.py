"""Tracing and printing a long program, against JAX's tracing and lowering. Usage: tracing.py BUILD_DIR"""

import statistics
import subprocess
import sys
import time
from pathlib import Path

import jax
import jax.numpy as jnp
from harness import duration, print_header, print_row, ratio

OPERATIONS_PER_STEP = 10


def step(x: jax.Array, w: jax.Array) -> jax.Array:
    h = jnp.tanh(x @ w + 0.5)
    gate = jnp.where(h > x, h, x)
    return (gate * jnp.exp(h) - h.sum(0)).T


def time_jax(operations: int) -> float:
    def chain(x: jax.Array, w: jax.Array) -> jax.Array:
        for _ in range(operations // OPERATIONS_PER_STEP):
            x = step(x, w)
        return x

    matrix = jnp.zeros((8, 8))
    start = time.perf_counter_ns()
    jax.jit(chain).lower(matrix, matrix)
    return time.perf_counter_ns() - start


def time_hilo(build: Path, operations: int) -> float:
    command = [str(build / "bench/trace_bench"), str(operations)]
    nanoseconds, steps = map(int, subprocess.check_output(command).split())
    if steps * OPERATIONS_PER_STEP != operations:
        raise ValueError(f"the traced program has {steps} steps")
    return nanoseconds


def main() -> None:
    build = Path(sys.argv[1])
    time_jax(100)  # JAX's caches are warm; each of Hilo's runs is a new process.
    print_header("Tracing", "Operations", "Hilo", "For each", "JAX", "Hilo / JAX")
    for operations, rounds in ((10_000, 5), (100_000, 1)):
        times = [(time_hilo(build, operations), time_jax(operations)) for _ in range(rounds)]
        ours, theirs = map(statistics.median, zip(*times, strict=True))
        print_row(
            f"{operations:,}",
            duration(ours),
            duration(ours / operations),
            duration(theirs),
            ratio(ours, theirs, 0.1),
        )


if __name__ == "__main__":
    main()
