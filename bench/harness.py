"""What the benchmarks share: subjects that are timed in turn, so that a busy machine slows them all alike."""

import math
import os
import statistics
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

# Given a number of calls, makes them and returns the nanoseconds that one took.
Subject = Callable[[int], float]


def inputs_for(shapes: Sequence[tuple[int, ...]]) -> list[jax.Array]:
    """The same values as in call_timer.cpp."""
    return [
        jax.device_put(
            ((np.arange(math.prod(shape)) * 37 % 101 - 50) / 256).astype(np.float32).reshape(shape)
        )
        for shape in shapes
    ]


def python_subject(call: Callable[[], object]) -> Subject:
    def subject(calls: int) -> float:
        start = time.perf_counter_ns()
        for _ in range(calls):
            call()
        return (time.perf_counter_ns() - start) / calls

    return subject


class Timer:
    """A call_timer process, or another. It is apart from JAX, so that neither warms the other's allocator."""

    def __init__(self, build: Path, command: Sequence[str | Path] = (), device: str = "xla:cpu") -> None:
        self._process = subprocess.Popen(
            command or [build / "bench/call_timer"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            bufsize=1,
            env=os.environ | {"HILO_DEVICE": device},
        )

    def __enter__(self) -> "Timer":
        return self

    def __exit__(self, *_: object) -> None:
        self._process.communicate()

    def ask(self, request: str) -> float:
        assert self._process.stdin
        self._process.stdin.write(request + "\n")
        return self.answer()

    def answer(self) -> float:
        assert self._process.stdout
        return float(self._process.stdout.readline())

    def subject(
        self, route: str, program: Path, expected_first: float | None = None, inputs: Sequence[jax.Array] = ()
    ) -> Subject:
        """With no `inputs`, the program gets those of `inputs_for`."""
        name = f'"{route} {program}"'
        request = f'load {name} {route} "{program}"'
        for position, array in enumerate(inputs):
            path = program.with_suffix(f".{position}.npy")
            np.save(path, array)
            request += f' "{path}"'
        first = self.ask(request)
        if expected_first is not None and not math.isclose(first, expected_first, rel_tol=1e-3, abs_tol=1e-4):
            raise ValueError(f"{route} computes {first} for {program.name}, and JAX {expected_first}")
        return lambda calls: self.ask(f"time {name} {calls}")


def write_program(function: Callable[..., Any], inputs: Sequence[jax.Array], path: Path) -> Path:
    path.write_text(jax.jit(function, keep_unused=True).lower(*inputs).as_text())
    return path


def compare(
    subjects: Mapping[str, Subject], rounds: int = 21, round_seconds: float = 0.02, pause: float = 0.002
) -> dict[str, float]:
    """Each subject's median time in nanoseconds, over rounds in which each has a turn."""
    calls = {name: max(1, round(round_seconds * 1e9 / min(run(1), run(3)))) for name, run in subjects.items()}
    times: dict[str, list[float]] = {name: [] for name in subjects}
    for _ in range(rounds):
        for name, run in subjects.items():
            time.sleep(pause)  # The last subject's threads stop spinning.
            times[name].append(run(calls[name]))
    return {name: statistics.median(each) for name, each in times.items()}


def duration(nanoseconds: float) -> str:
    for unit, size in (("s", 1e9), ("ms", 1e6), ("µs", 1e3)):
        if nanoseconds >= size:
            return f"{nanoseconds / size:.3g} {unit}"
    return f"{nanoseconds:.3g} ns"


def ratio(ours: float, theirs: float, target: float | None = None) -> str:
    missed = target is not None and ours > target * theirs
    return f"{ours / theirs:.2f}" + (f" (over {target})" if missed else "")


def print_header(title: str, *columns: str) -> None:
    print(f"\n{title}\n")
    print_row(*columns)
    print("|" + "---|" * len(columns))


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)
