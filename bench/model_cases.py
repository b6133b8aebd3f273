"""The rows of the model benchmark, and the files that `prepare_models.py` writes for them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]
Command = list[str | Path]


@dataclass(frozen=True)
class Case:
    name: str
    title: str
    # The example whose export it runs.
    example: str
    # The sizes of the export's dimension variables, as `hilo compile --shape` takes them.
    shape: str
    # The most that Hilo may take, as a multiple of ONNX Runtime's time in f32.
    targets: dict[str, float]

    def program(self, models: Path) -> Path:
        return models / self.example / "model.jax"

    def weights(self, models: Path) -> Path:
        return models / self.example / "model.safetensors"

    def onnx(self, models: Path) -> Path:
        return models / "onnx" / f"{self.example}.onnx"

    def onnx_forms(self, models: Path) -> list[Path]:
        """That file, and then what ONNX Runtime's optimiser for transformers makes of it, if anything."""
        return [self.onnx(models), *(models / "onnx").glob(f"{self.example}-fused.onnx")]

    def folder(self, models: Path) -> Path:
        return models / "cases" / self.name

    def inputs(self, models: Path) -> list[Path]:
        return sorted(self.folder(models).glob("input_*.npy"))

    def onnx_inputs(self, models: Path) -> list[Path]:
        return sorted(self.folder(models).glob("onnx_*.npy"))

    def expected(self, models: Path) -> Path:
        """The first result, as PyTorch computes it."""
        return self.folder(models) / "expected.npy"


@dataclass(frozen=True)
class Folders:
    build: Path
    models: Path
    temporary: Path

    def timer(self, case: Case, precision: str = "f32") -> Command:
        """The command that runs the export."""
        files = (case.program(self.models), case.weights(self.models))
        return [self.build / "bench/model_timer", *files, precision, *case.inputs(self.models)]


CASES = {
    case.name: case
    for case in (
        Case("minilm-1x16", "MiniLM 1x16", "similarity", "b=1 t=16", {"f32": 0.55, "bf16": 0.35}),
        Case("minilm-8x128", "MiniLM 8x128", "similarity", "b=8 t=128", {"f32": 0.85, "bf16": 0.5}),
        Case("prefill", "distilgpt2 prefill", "generation", "t=64 n=128", {"f32": 0.8, "bf16": 0.45}),
        Case("decode", "distilgpt2 decode", "generation", "t=1 n=128", {"f32": 0.95, "bf16": 0.5}),
        Case("resnet18", "resnet18", "classification", "", {"f32": 0.7, "bf16": 0.6}),
    )
}
