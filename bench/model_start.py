"""What a new process needs for a model's first result: time, and private memory."""

import math
import os
import re
import select
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

import model_on_ort
import numpy as np
from harness import Timer, duration, print_header, print_row, ratio
from model_cases import Case, Command, Folders

ROUNDS = 7
JAX_ROUNDS = 3

TINY_PROGRAM = """
func.func @main() -> tensor<f32> {
  %one = stablehlo.constant dense<1.0> : tensor<f32>
  return %one : tensor<f32>
}
"""


def bundle_command(case: Case, folders: Folders) -> Command:
    """Writes the bundle, with its prepared weights left to the cache, and gives the command that runs it."""
    bundle = folders.temporary / "model.hilo"
    shapes = [word for size in case.shape.split() for word in ("--shape", size)]
    program, weights = case.program(folders.models), case.weights(folders.models)
    command: Command = [folders.build / "bin/hilo", "compile", program, "--weights", weights, *shapes]
    subprocess.run([*command, "-o", bundle], check=True, stdout=subprocess.DEVNULL)
    return [folders.build / "bench/model_timer", bundle, "", "f32", *case.inputs(folders.models)]


def ort_command(case: Case, folders: Folders, model: Path, kind: str) -> Command:
    command: Command = [folders.models / "ort_start", model, kind, str(model_on_ort.CORES)]
    for path in case.onnx_inputs(folders.models):
        command += [path, " ".join(map(str, np.load(path).shape))]
    return command


def nanoseconds_to_first_result(command: Command, expected: float) -> float:
    start = time.perf_counter_ns()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout
        first = float(process.stdout.readline())
        elapsed = time.perf_counter_ns() - start
    if not math.isclose(first, expected, rel_tol=1e-4, abs_tol=1e-5):
        raise ValueError(f"{command[0]} computes {first}, where {expected} is right")
    return elapsed


def report_time(cases: Sequence[Case], folders: Folders) -> None:
    print_header(
        "Process start to first result (the targets are 1 and 0.1)",
        *(
            "Model",
            "Hilo",
            "ONNX Runtime",
            "from its optimised file",
            "JAX",
            "/ the faster ONNX Runtime",
            "/ JAX",
        ),
    )
    models = folders.models
    for case in cases:
        first = float(np.load(case.expected(models)).flat[0])
        ort_first = float(model_on_ort.load(case, models, case.onnx(models))().flat[0])
        optimised = model_on_ort.save_optimised(
            case.onnx_forms(models)[-1], folders.temporary / "optimised.onnx"
        )
        on_jax: Command = [
            sys.executable,
            "-B",
            Path(__file__).with_name("model_on_jax.py"),
            case.name,
            models,
        ]
        subjects = [
            (bundle_command(case, folders), first, ROUNDS),
            (ort_command(case, folders, case.onnx(models), "plain"), ort_first, ROUNDS),
            (ort_command(case, folders, optimised, "optimised"), ort_first, ROUNDS),
            (on_jax, first, JAX_ROUNDS),
        ]
        os.sync()  # So that writing those files back takes no core from a subject.
        times: list[list[float]] = [[] for _ in subjects]
        for turn in range(1 + ROUNDS):
            for (command, expected, rounds), each in zip(subjects, times, strict=True):
                if turn <= rounds:
                    each.append(nanoseconds_to_first_result(command, expected))
        # The first turn fills the caches.
        hilo, plain, saved, jax = medians = [statistics.median(each[1:]) for each in times]
        print_row(
            case.title, *map(duration, medians), ratio(hilo, min(plain, saved), 1), ratio(hilo, jax, 0.1)
        )


def peak_private_bytes(command: Command) -> int:
    """Up to the first result. Linux keeps no peak that leaves out mapped files, so this takes samples."""
    peak, has_result = 0, False
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout
        while not has_result:
            has_result = bool(select.select([process.stdout], [], [], 0.0005)[0])
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = max(peak, 1024 * sum(map(int, re.findall(r"Rss(?:Anon|Shmem):\s+(\d+)", status))))
        float(process.stdout.readline())
    return peak


def report_memory(cases: Sequence[Case], folders: Folders) -> None:
    tiny = folders.temporary / "tiny.mlir"
    tiny.write_text(TINY_PROGRAM)
    engine = peak_private_bytes([folders.build / "bench/model_timer", tiny, "", "f32"])
    print_header(
        f"Peak private MiB (the bound is 1.25 weights + scratch + {mebibytes(engine)}, the engine's)",
        *("Model", "Weights", "Scratch", "Bound", "Export, empty cache", "Bundle", "ONNX Runtime"),
    )
    for case in cases:
        subprocess.run([folders.build / "bin/hilo", "cache", "clear"], check=True, capture_output=True)
        peaks = [peak_private_bytes(folders.timer(case))]
        from_bundle = bundle_command(case, folders)
        with Timer(folders.build, from_bundle) as timer:
            timer.answer()
            weights, scratch = timer.ask("weights"), timer.ask("scratch")
        peaks.append(peak_private_bytes(from_bundle))
        ort = peak_private_bytes(ort_command(case, folders, case.onnx(folders.models), "plain"))
        bound = 1.25 * weights + scratch + engine
        cells = [mebibytes(peak) + (" (over)" if peak > bound else "") for peak in peaks]
        print_row(case.title, *map(mebibytes, (weights, scratch, bound)), *cells, mebibytes(ort))


def mebibytes(size: float) -> str:
    return f"{size / 2**20:.0f}"
