"""Calls on IREE: Hilo against IREE's own tools, and against XLA. Usage: iree_calls.py BUILD [SECTION]..."""

import importlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import jax.numpy as jnp
from harness import (
    Subject,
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

CPU_DRIVERS = ["local-sync", "local-task"]
CORES = len(os.sched_getaffinity(0))


def runtime_folder(build: Path) -> Path:
    return (build / "lib/hilo/engines/iree/iree/_runtime_libs").resolve()


def benchmark_module(build: Path, module: Path, driver: str) -> Subject:
    """With the allocator and the threads that Hilo uses. Its start is not timed."""
    command = [
        str(runtime_folder(build) / "iree-benchmark-module"),
        f"--module={module}",
        f"--device={driver}",
        f"--task_topology_group_count={CORES}",
        "--device_allocator=caching",
        "--function=main",
        *["--input=4xf32=1"] * 2,
        "--time_unit=ns",
        "--benchmark_format=json",
    ]

    def subject(_: int) -> float:
        report = subprocess.run([*command, "--benchmark_min_time=0.02s"], capture_output=True, check=True)
        return float(json.loads(report.stdout)["benchmarks"][0]["real_time"])

    return subject


def python_runtime(build: Path, module: Path, driver: str) -> Subject:
    sys.path.append(str(runtime_folder(build).parents[1]))
    runtime = importlib.import_module("iree.runtime")
    loaded = runtime.load_vm_flatbuffer_file(str(module), driver=driver)
    x = runtime.asdevicearray(runtime.get_device(driver), [1.0] * 4, dtype="float32")
    main = loaded.main
    return python_subject(lambda: main(x, x))


def time_tiny_calls(build: Path, folder: Path) -> None:
    columns = ["Hilo", "iree-benchmark-module", "iree.runtime", "/ benchmark", "/ iree.runtime"]
    columns.insert(1, "with changing arguments")
    print_header("The sum of two resident 4xf32, from one .vmfb", "Driver", *columns)
    inputs = inputs_for([(4,), (4,)])
    module = folder / "add.vmfb"
    program = write_program(jnp.add, inputs, folder / "add.mlir")
    subprocess.run([build / "bin/hilo", "compile", program, "-o", module], check=True)
    for driver in CPU_DRIVERS:
        with Timer(build) as timer:
            subjects = {
                "hilo": timer.subject(f"iree:{driver}", module, float(2 * inputs[0][0])),
                "changing": timer.subject(f"iree:{driver}+alternating", module, float(2 * inputs[0][0])),
                "benchmark": benchmark_module(build, module, driver),
                "python": python_runtime(build, module, driver),
            }
            times = compare(subjects)
        print_row(
            driver,
            *map(duration, times.values()),
            ratio(times["hilo"], times["benchmark"], 1.5),
            ratio(times["hilo"], times["python"], 1),
        )


def time_matmul(build: Path, folder: Path) -> None:
    print_header("A product of two 1024x1024xf32", "iree:local-task", "xla:cpu", "ratio")
    inputs = inputs_for([(1024, 1024)] * 2)
    program = write_program(jnp.matmul, inputs, folder / "matmul.mlir")
    first = float(inputs[0][0] @ inputs[1][:, 0])
    with Timer(build) as on_iree, Timer(build) as on_xla:
        subjects = {
            "iree": on_iree.subject("iree:local-task", program, first),
            "xla": on_xla.subject("hilo", program, first),
        }
        times = compare(subjects)
    print_row(*map(duration, times.values()), ratio(times["iree"], times["xla"], 1.2))


def watch_memory(build: Path, folder: Path) -> None:
    print_header("Resident memory", "Program", "Driver", "calls", "before", "growth")
    inputs = inputs_for([(4, 4), (4, 4)])
    programs = {
        "a sum": write_program(jnp.add, inputs, folder / "sum.mlir"),
        "a call of LAPACK": write_program(lambda a, b: jnp.linalg.qr(a + b, "r"), inputs, folder / "qr.mlir"),
    }
    for label, program in programs.items():
        for driver in CPU_DRIVERS + ["vulkan"] * (label == "a sum"):
            calls = 10_000 if driver == "vulkan" else 100_000
            with Timer(build) as timer:
                subject = timer.subject(f"iree:{driver}", program)
                subject(2_000)
                before = timer.ask("resident")
                subject(calls)
                growth = timer.ask("resident") - before
            print_row(label, driver, f"{calls:,}", f"{before / 2**20:.1f} MiB", f"{growth / 2**10:.0f} KiB")


SECTIONS: dict[str, Callable[[Path, Path], None]] = {
    "tiny": time_tiny_calls,
    "matmul": time_matmul,
    "memory": watch_memory,
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for section in sys.argv[2:] or SECTIONS:
            SECTIONS[section](Path(sys.argv[1]).resolve(), Path(scratch))
