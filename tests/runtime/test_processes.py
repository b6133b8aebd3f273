"""What only shows between processes: a shared cache, and flags that XLA reads once."""

import os
import subprocess
from pathlib import Path

import pytest

HILO = Path(os.environ["HILO_TEST_BUILD_DIR"]) / "bin/hilo"
MINIMUM = """func.func @main(%x: tensor<f32>, %y: tensor<f32>) -> tensor<f32> {
  %z = stablehlo.minimum %x, %y : tensor<f32>
  return %z : tensor<f32>
}"""


@pytest.fixture
def start(tmp_path):
    (tmp_path / "minimum.mlir").write_text(MINIMUM)

    def start(**variables):
        return subprocess.Popen(
            [
                HILO,
                "run",
                tmp_path / "minimum.mlir",
                "--input",
                "f32=3",
                "--input",
                "f32=nan",
                "--expect",
                "f32=nan",
            ],
            env={**os.environ, "HILO_CACHE_DIR": str(tmp_path / "cache"), **variables},
        )

    return start


def entries(tmp_path):
    return sorted(path.suffix for path in (tmp_path / "cache/executables").iterdir())


def test_processes_that_race_leave_one_whole_entry(start, tmp_path):
    assert [process.wait() for process in [start() for _ in range(6)]] == [0] * 6
    assert entries(tmp_path) == [".hilo"]
    entry = next((tmp_path / "cache/executables").iterdir())
    written = entry.stat().st_ino
    assert start().wait() == 0
    assert entry.stat().st_ino == written


def test_xla_flags_are_honoured_and_are_part_of_the_key(start, tmp_path):
    assert start().wait() == 0
    assert start(XLA_FLAGS="--xla_cpu_enable_fast_min_max=true").wait() == 1
    assert start().wait() == 0
    assert entries(tmp_path) == [".hilo", ".hilo"]


def test_a_dump_is_written_although_the_program_is_cached(start, tmp_path):
    dumps = tmp_path / "dumps"
    for _ in range(2):
        assert start(XLA_FLAGS=f"--xla_dump_to={dumps}").wait() == 0
        assert [path.unlink() for path in list(dumps.iterdir())]


def test_a_bundle_does_not_carry_the_flags_that_it_was_made_under(start, tmp_path):
    program = tmp_path / "minimum.mlir"
    flags = {"XLA_FLAGS": "--xla_cpu_enable_fast_min_max=true", "HILO_CACHE_DIR": str(tmp_path / "cache")}
    subprocess.run(
        [HILO, "compile", program, "-o", tmp_path / "fast.hilo"], env=os.environ | flags, check=True
    )
    (tmp_path / "fast.hilo").replace(program)
    assert start().wait() == 0
