"""One row of the model benchmark under jax.jit.

As a script, with ROW and MODELS: calls it once, and prints the first element of its first result.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import jax
import numpy as np
from model_cases import CASES, Array, Case
from safetensors.numpy import load_file


def load(case: Case, models: Path) -> Callable[[], Array]:
    """Gives a function that calls the model, and returns its first result."""
    exported = jax.export.deserialize(bytearray(case.program(models).read_bytes()))
    weights = [array for _, array in sorted(load_file(case.weights(models)).items())]
    leaves = weights + [np.load(path) for path in case.inputs(models)]
    arguments = list(jax.device_put(jax.tree.unflatten(exported.in_tree, leaves)[0]))
    if case.example != "generation":
        jitted = jax.jit(exported.call)
        return lambda: np.asarray(jitted(*arguments))

    donating = jax.jit(exported.call, donate_argnums=3)

    def step() -> Array:
        logits, arguments[3] = donating(*arguments)
        return np.asarray(logits)

    return step


if __name__ == "__main__":
    print(load(CASES[sys.argv[1]], Path(sys.argv[2]))().flat[0], flush=True)
