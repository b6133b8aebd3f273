import os
import re
import subprocess
from pathlib import Path

import pytest

ENGINE_NOISE = re.compile(
    r"^[IWEF]\d{4} |^\s+@ +0x|Check failure stack|terminate called|absl::", re.MULTILINE
)

ADD = """\
func.func @main(%x: tensor<2x2xf32>, %y: tensor<f32>) -> tensor<2x2xf32> {
  %wide = stablehlo.broadcast_in_dim %y, dims = [] : (tensor<f32>) -> tensor<2x2xf32>
  %sum = stablehlo.add %x, %wide : tensor<2x2xf32>
  return %sum : tensor<2x2xf32>
}
"""


class Hilo:
    """Runs the real command, and holds every run to the promises about exit status and noise."""

    path = Path(os.environ["HILO_TEST_BUILD_DIR"]) / "bin" / "hilo"

    def __call__(self, *arguments, status=0, env=None, **options):
        command = [self.path, *map(str, arguments)]
        environment = os.environ | (env or {})
        options = {"stdout": subprocess.PIPE, "timeout": 300} | options
        done = subprocess.run(command, stderr=subprocess.PIPE, env=environment, errors="replace", **options)
        assert done.returncode in (status if isinstance(status, tuple) else [status]), (
            done.stdout,
            done.stderr,
        )
        assert not ENGINE_NOISE.search(done.stderr), done.stderr
        return done

    def error(self, *arguments, status=1, **options):
        message = self(*arguments, status=status, **options).stderr
        assert message.startswith("hilo: ")
        return message


@pytest.fixture(scope="session")
def cache_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def hilo(tmp_path, monkeypatch, cache_folder):
    """The command, in a folder that holds add.mlir, with nothing taken from the user's environment."""
    monkeypatch.chdir(tmp_path)
    for name in "HILO_DEVICE", "XLA_FLAGS", "VIRTUAL_ENV", "CONDA_PREFIX":
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HILO_CACHE_DIR", str(cache_folder))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    Path("add.mlir").write_text(ADD)
    return Hilo()


@pytest.fixture
def identity():
    """Writes a program that returns its arguments, and gives its name."""

    def write(*types):
        tensors = [f"tensor<{type}>" for type in types]
        names = [f"%a{i}" for i in range(len(types))]
        arguments = ", ".join(f"{name}: {tensor}" for name, tensor in zip(names, tensors, strict=True))
        listed = ", ".join(tensors)
        Path("identity.mlir").write_text(
            f"func.func @main({arguments}) -> ({listed}) {{\n  return {', '.join(names)} : {listed}\n}}\n"
        )
        return "identity.mlir"

    return write
