"""Runs ir_bench, then times MLIR's own reader and printer, through jaxlib, on the same texts.

Usage: ir_peer.py BUILD_FOLDER
"""

import importlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path

mlir = importlib.import_module("jax._src.interpreters.mlir")


def mlir_milliseconds(text: str) -> tuple[float, float]:
    """Reads and verifies in a new context, since one that has the constants already would be quicker."""
    context = mlir.make_ir_context()
    start = time.perf_counter()
    module = mlir.ir.Module.parse(text, context)
    read = time.perf_counter()
    module.operation.get_asm(print_generic_op_form=True, enable_debug_info=True, assume_verified=True)
    return 1e3 * (read - start), 1e3 * (time.perf_counter() - read)


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        bench = subprocess.run(
            [Path(sys.argv[1]) / "bench/ir_bench", folder], check=False, stdout=subprocess.PIPE, text=True
        )
        print(bench.stdout, "# Hilo's time over MLIR's: read, print", sep="")
        for row in bench.stdout.splitlines():
            name, *figures = row.split()
            path = Path(folder) / f"{name}.mlir"
            if path.exists():
                reads, prints = zip(*(mlir_milliseconds(path.read_text()) for _ in range(3)), strict=True)
                print(
                    f"{name:<12} {float(figures[1]) / min(reads):9.3f} {float(figures[2]) / min(prints):9.3f}"
                )
    return bench.returncode


if __name__ == "__main__":
    sys.exit(main())
