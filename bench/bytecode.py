"""Times reading portable bytecode, from a file to a verified module, beside jaxlib's own reader.

Usage: bytecode.py BUILD_FOLDER
"""

import importlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from harness import duration, print_header, print_row, ratio

mlir = importlib.import_module("jax._src.interpreters.mlir")
stablehlo = importlib.import_module("jaxlib.mlir.dialects.stablehlo")

ROUNDS = 5
LAYER = """
%a{i} = stablehlo.dot_general %x{i}, %w, contracting_dims = [1] x [0] : (MATRIX, MATRIX) -> MATRIX
%c{i} = stablehlo.constant dense<0xFF800000> : tensor<f32>
%m{i} = stablehlo.reduce(%a{i} init: %c{i}) applies stablehlo.maximum across dimensions = [1]
    : (MATRIX, tensor<f32>) -> tensor<64xf32>
%b{i} = stablehlo.broadcast_in_dim %m{i}, dims = [0] : (tensor<64xf32>) -> MATRIX
%s{i} = stablehlo.subtract %a{i}, %b{i} : MATRIX
%e{i} = stablehlo.exponential %s{i} : MATRIX
%p{i} = stablehlo.compare GT, %e{i}, %x{i}, FLOAT : (MATRIX, MATRIX) -> tensor<64x64xi1>
%x{next} = stablehlo.select %p{i}, %e{i}, %x{i} : tensor<64x64xi1>, MATRIX
"""


def network(ops: int) -> str:
    """Layers of ten ops, two of them in the reduction. Each op has its place in this text as its location."""
    layers = ops // 10
    body = "".join(LAYER.format(i=i, next=i + 1) for i in range(layers))
    text = f"func.func @main(%x0: MATRIX, %w: MATRIX) -> MATRIX {{{body} return %x{layers} : MATRIX}}"
    return text.replace("MATRIX", "tensor<64x64xf32>")


def weights(size: int) -> str:
    values = np.random.default_rng(1).random(size // 4, np.float32)
    tensor = f"tensor<{values.size}xf32>"
    constant = f'stablehlo.constant dense<"0x{values.tobytes().hex()}"> : {tensor}'
    return f"func.func @main() -> {tensor} {{ %0 = {constant} return %0 : {tensor} }}"


def jaxlib_nanoseconds(path: Path) -> int:
    """In a new context, since one that has the constants already would be quicker."""
    context = mlir.make_ir_context()
    start = time.perf_counter_ns()
    module = stablehlo.deserialize_portable_artifact(context, path.read_bytes())
    elapsed = time.perf_counter_ns() - start
    del module
    return elapsed


def measure(timer: Path, path: Path, name: str, text: str) -> tuple[int, int]:
    """Hilo's least time, and the memory that it adds."""
    path.write_bytes(stablehlo.serialize_portable_artifact_str(text, stablehlo.get_current_version()))
    ours, theirs = [], []
    for _ in range(ROUNDS):
        nanoseconds, memory = map(int, subprocess.check_output([timer, path]).split())
        ours.append(nanoseconds)
        theirs.append(jaxlib_nanoseconds(path))
    sizes = (f"{size / 1e6:.1f} MB" for size in (path.stat().st_size, memory))
    print_row(name, *sizes, duration(min(ours)), duration(min(theirs)), ratio(min(ours), min(theirs)))
    return min(ours), memory


def main() -> None:
    timer = Path(sys.argv[1]) / "bench/bytecode_timer"
    print_header("Reading bytecode", "Program", "File", "Memory added", "Hilo", "jaxlib", "Hilo / jaxlib")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "program.mlirbc"
        small, _ = measure(timer, path, "10,000 ops", network(10_000))
        large, _ = measure(timer, path, "100,000 ops", network(100_000))
        _, memory = measure(timer, path, "100 MB of constants", weights(100_000_000))
    print(f"\nTime for an op, large program over small: {ratio(large / 10, small, target=2)}")
    print(f"Memory added, over the size of the constants: {ratio(memory, 100_000_000, target=3)}")


if __name__ == "__main__":
    main()
