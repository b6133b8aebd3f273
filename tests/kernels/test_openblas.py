"""Finding OpenBLAS, from a tree that was moved."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

BUILD = Path(os.environ["HILO_TEST_BUILD_DIR"])
ENGINES = BUILD / "lib/hilo/engines"
LIBRARY = "scipy_openblas64/lib/libscipy_openblas64_.so"

ROOT = """\
func.func @main(%a: tensor<1x1xcomplex<f64>>) -> tensor<1x1xcomplex<f64>> {
  %root, %info = stablehlo.custom_call @lapack_zpotrf_ffi(%a)
      {api_version = 4 : i32, backend_config = {uplo = 76 : ui8}}
      : (tensor<1x1xcomplex<f64>>) -> (tensor<1x1xcomplex<f64>>, tensor<i32>)
  return %root : tensor<1x1xcomplex<f64>>
}
"""
RUN = ["run", "root.mlir", "--input=1x1xcomplex<f64>=49", "--expect=1x1xcomplex<f64>=7"]


@pytest.fixture
def hilo(tmp_path):
    """The command, in a tree that has XLA and no OpenBLAS."""
    shutil.copytree(BUILD / "lib", tmp_path / "lib", symlinks=True, ignore=shutil.ignore_patterns("openblas"))
    (tmp_path / "bin").mkdir()
    shutil.copy(BUILD / "bin/hilo", tmp_path / "bin")
    (tmp_path / "root.mlir").write_text(ROOT)

    def run(*arguments, status, **variables):
        environment = {"PATH": "/no/programs", "HOME": str(tmp_path), **variables}
        done = subprocess.run(
            ["bin/hilo", *arguments], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == status, done
        return done.stdout + done.stderr

    return run


def test_when_it_is_missing_the_error_names_the_cure(hilo):
    assert "hilo engines install openblas" in hilo(*RUN, status=1)
    assert "hilo engines install openblas" in hilo("engines", "list", status=0)
    report = hilo("doctor", status=1)
    assert "ok      run" in report and "FAILED  LAPACK" in report


def test_it_is_found_where_engines_are(hilo):
    hilo(*RUN, status=0, HILO_ENGINES_DIR=str(ENGINES))
    assert "ok      LAPACK" in hilo("doctor", status=0, HILO_ENGINES_DIR=str(ENGINES))
    assert "openblas" not in hilo("devices", status=0, HILO_ENGINES_DIR=str(ENGINES))


def test_a_damaged_or_different_library_is_an_error(hilo, tmp_path):
    library = tmp_path / Path(LIBRARY).name
    with open(ENGINES / "openblas" / LIBRARY, "rb") as whole:
        library.write_bytes(whole.read(1 << 20))
    assert "truncated" in hilo(*RUN, status=1, HILO_ENGINES_DIR=str(tmp_path))
    shutil.copy(BUILD / "tests/mock_plugin.so", library)
    assert "hilo engines install openblas" in hilo(*RUN, status=1, HILO_ENGINES_DIR=str(tmp_path))
