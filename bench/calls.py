"""Calls, transfers and start-up: Hilo against bare PJRT and jax.jit. Usage: calls.py BUILD [SECTION]..."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
from harness import (
    Timer,
    compare,
    duration,
    inputs_for,
    print_header,
    print_row,
    python_subject,
    ratio,
    write_program,
)

Shapes = list[tuple[int, ...]]


def halve_next(x: jax.Array) -> jax.Array:
    return (x + 1) / 2


def time_calls(build: Path, folder: Path) -> None:
    print_header(
        "Call, wait and read", "Program", "Hilo", "bare PJRT", "jax.jit", "/ bare", "/ jax.jit", "submit"
    )
    for size in (1, 256, *(4**power for power in range(5, 13))):
        time_one_program(build, folder, f"(x+1)/2, {size:,}", halve_next, [(size,)])
    time_one_program(build, folder, "matmul, 1024", jnp.matmul, [(1024, 1024)] * 2)


def time_one_program(
    build: Path, folder: Path, label: str, function: Callable[..., Any], shapes: Shapes
) -> None:
    inputs = inputs_for(shapes)
    program = write_program(function, inputs, folder / "program.mlir")
    jitted = jax.jit(function)
    first = float(jitted(*inputs).ravel()[0])
    with Timer(build) as ours, Timer(build) as bare:
        times = compare(
            {
                "hilo": ours.subject("hilo", program, first),
                "submit": ours.subject("submit", program, first),
                "bare": bare.subject("bare", program, first),
                "jax": python_subject(lambda: jitted(*inputs).block_until_ready()),
            }
        )
    is_tiny = shapes == [(1,)]
    print_row(
        label,
        *(duration(times[name]) for name in ("hilo", "bare", "jax")),
        ratio(times["hilo"], times["bare"], 1.25 if is_tiny else None),
        ratio(times["hilo"], times["jax"], 0.4 if is_tiny else 1.1),
        duration(times["submit"]),
    )


def time_transfers(build: Path, folder: Path) -> None:
    program = write_program(halve_next, inputs_for([(1 << 24,)]), folder / "large.mlir")
    with Timer(build) as timer:
        times = compare({route: timer.subject(route, program) for route in ("share", "memcpy")}, rounds=5)
    print_header("64 MiB in and out", "share and view", "one memcpy")
    print_row(duration(times["share"]), duration(times["memcpy"]))


JAX_START = """
import sys, jax, numpy
jax.config.update("jax_compilation_cache_dir", sys.argv[1])
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
print(jax.jit(lambda x: (x + 1) / 2)(numpy.ones(1, "float32")))
"""


def time_start(build: Path, folder: Path) -> None:
    program = write_program(halve_next, inputs_for([(1,)]), folder / "tiny.mlir")
    ours = [str(build / "bin/hilo"), "run", str(program), "--input", "1xf32=1"]
    theirs = [sys.executable, "-c", JAX_START, str(folder / "jax-cache")]
    times = compare(
        {
            "hilo": python_subject(lambda: subprocess.run(ours, check=True, capture_output=True)),
            "jax": python_subject(lambda: subprocess.run(theirs, check=True, capture_output=True)),
        },
        rounds=5,
    )
    print_header("Process start to first result, both from their caches", "hilo run", "JAX", "ratio")
    print_row(duration(times["hilo"]), duration(times["jax"]), ratio(times["hilo"], times["jax"], 0.1))


def watch_memory(build: Path, folder: Path) -> None:
    program = write_program(halve_next, inputs_for([(1,)]), folder / "tiny.mlir")
    print_header("Resident memory", "Route", "after 10,000 calls", "growth over 1,000,000 more")
    for route in ("hilo", "submit"):
        with Timer(build) as timer:
            subject = timer.subject(route, program)
            subject(10_000)
            before = timer.ask("resident")
            subject(1_000_000)
            print_row(
                route, f"{before / 2**20:.1f} MiB", f"{(timer.ask('resident') - before) / 2**10:.0f} KiB"
            )


def transformer_block(x: jax.Array, qkv: jax.Array, up: jax.Array, down: jax.Array) -> jax.Array:
    q, k, v = (part.reshape(8, 128, 6, 64) for part in jnp.split(jax.nn.standardize(x) @ qkv, 3, axis=-1))
    x = x + jax.nn.dot_product_attention(q, k, v).reshape(x.shape)
    return x + jax.nn.gelu(jax.nn.standardize(x) @ up) @ down


def convolutions(x: jax.Array, first: jax.Array, second: jax.Array) -> jax.Array:
    for kernel in (first, second):
        x = jax.nn.relu(jax.lax.conv(x, kernel, (1, 1), "SAME"))
        x = x.reshape(*x.shape[:2], x.shape[2] // 2, 2, -1, 2).max(axis=(3, 5))
    return x


def reshuffle(x: jax.Array, y: jax.Array) -> jax.Array:
    return jnp.tanh(x.T * y.T).reshape(-1) + (x.reshape(-1) - y.reshape(-1))


def time_the_disabled_pass(build: Path, folder: Path) -> None:
    print_header("The cost of turning reshape-mover off", "Program", "off", "on", "ratio")
    cases: list[tuple[Callable[..., Any], Shapes]] = [
        (transformer_block, [(8, 128, 384), (384, 1152), (384, 1536), (1536, 384)]),
        (convolutions, [(4, 16, 64, 64), (32, 16, 3, 3), (64, 32, 3, 3)]),
        (reshuffle, [(1024, 1024)] * 2),
    ]
    for function, shapes in cases:
        program = write_program(function, inputs_for(shapes), folder / "program.mlir")
        with Timer(build) as timer:
            times = compare({route: timer.subject(route, program) for route in ("bare", "bare-all-passes")})
        off, on = times.values()
        print_row(function.__name__, duration(off), duration(on), ratio(off, on))


SECTIONS = {
    "calls": time_calls,
    "transfers": time_transfers,
    "start": time_start,
    "memory": watch_memory,
    "passes": time_the_disabled_pass,
}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["HILO_CACHE_DIR"] = folder + "/cache"
        for name in sys.argv[2:] or SECTIONS:
            SECTIONS[name](Path(sys.argv[1]), Path(folder))


if __name__ == "__main__":
    main()
