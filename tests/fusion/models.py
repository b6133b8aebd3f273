"""Seeded random models, and running many of them as one program."""

import json
import os
import subprocess
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import jax
import numpy as np

HILO = Path(os.environ["HILO_TEST_BUILD_DIR"]) / "bin" / "hilo"
SEEDS = range(int(os.environ.get("HILO_TEST_SEEDS", 8 if os.environ.get("HILO_TEST_EVERYTHING") else 1)))
# Compiling is most of what these tests cost.
QUICKLY = ["--xla-option", "xla_backend_optimization_level=0"]
jax.config.update("jax_disable_most_optimizations", True)


def instruction_sets():
    flags = set(Path("/proc/cpuinfo").read_text().split())
    needs = {"avx2": {"avx2", "fma"}, "avx512": {"avx512f", "avx512bw", "avx512dq", "avx512vl"}}
    return [name for name, wanted in needs.items() if wanted <= flags]


class Source:
    """Gives a model its sizes and arrays: new ones, or else those of `given` under the same names."""

    def __init__(self, name, seed, given=None):
        self.name, self.given, self.weights, self.inputs = name, given, {}, {}
        self.sizes, self.values = (
            np.random.default_rng([zlib.crc32(name.encode()), seed, i]) for i in (0, 1)
        )

    def size(self, least, most):
        return int(self.sizes.integers(least, most + 1))

    def _array(self, kept, make):
        key = f"{self.name}_{len(self.weights) + len(self.inputs)}"
        kept[key] = self.given[key] if self.given else make()
        return jax.numpy.asarray(kept[key])

    def _normal(self, shape, scale=1.0):
        return (self.values.standard_normal(shape) * scale).astype(np.float32)

    def weight(self, *shape, scale=None):
        scale = scale or (0.15 if len(shape) > 1 else 1)
        return self._array(self.weights, lambda: self._normal(shape, scale))

    def exact_weight(self, array):
        return self._array(self.weights, lambda: array)

    def input(self, *shape):
        return self._array(self.inputs, lambda: self._normal(shape))

    def exact_input(self, array):
        return self._array(self.inputs, lambda: array)

    def mask(self, *shape):
        """The first row hides everything."""

        def make():
            mask = self.values.random(shape) < 0.7
            mask.reshape(-1, shape[-1])[0] = False
            return mask

        return self._array(self.inputs, make)


@dataclass
class Model:
    name: str
    function: Callable
    # Each is a kernel, then its parts: "linear bias gelu".
    fused: tuple[str, ...]
    tolerance: float = 2e-4

    def is_close(self, actual, expected):
        assert actual.shape == expected.shape
        return np.isclose(actual, expected, self.tolerance, self.tolerance, equal_nan=True)


class Family(list):
    def model(self, *fused, **options):
        """A decorator for a function of a Source, which must compile to just these calls."""
        return lambda function: self.append(Model(function.__name__, function, fused, **options))

    def add(self, name, function, *fused):
        self.append(Model(name, function, fused))


def hilo(*arguments, status=0, **environment):
    command = [HILO, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, env=os.environ | environment)
    assert done.returncode == status, done.stderr
    return done


def fused_calls(*arguments, **environment):
    report = json.loads(hilo("inspect", *arguments, "--json", **environment).stdout)["fusion"]
    return [" ".join([call["kernel"], *call["parts"]]) for call in report["calls"]]


def spoiled(inputs):
    """With one NaN or infinity of each kind in every large array of floats."""
    rng = np.random.default_rng(0)
    copies = {name: array.copy() for name, array in inputs.items()}
    for array in copies.values():
        if array.dtype == np.float32 and array.size >= 256:
            array.flat[rng.choice(array.size, 3)] = np.nan, np.inf, -np.inf
    return copies


class Program:
    """Models that share nothing, as one export in the working folder."""

    def __init__(self, models, seed):
        self.models, self.seed, self.weights, self.inputs = models, seed, {}, {}
        for model in models:
            source = Source(model.name, seed)
            jax.eval_shape(lambda model=model, source=source: model.function(source))
            self.weights |= source.weights
            self.inputs |= source.inputs

        def call(weights, inputs):
            return [model.function(Source(model.name, seed, weights | inputs)) for model in models]

        self.function = jax.jit(call)
        Path("model.jax").write_bytes(jax.export.export(self.function)(self.weights, self.inputs).serialize())
        np.savez("weights.npz", **self.weights)
        self.arguments = ["model.jax", *(["--weights", "weights.npz"] if self.weights else [])]

    def run(self, inputs, *flags, **environment):
        for name in sorted(inputs):
            np.save(name, inputs[name])
            flags += ("--input", f"{name}.npy")
        hilo("run", *self.arguments, *QUICKLY, *flags, "--output", "results.npz", **environment)
        with np.load("results.npz") as results:
            return list(results.values())

    def check_calls(self):
        if fused_calls(*self.arguments) == [call for model in self.models for call in model.fused]:
            return
        found = {model.name: fused_calls(*Program([model], self.seed).arguments) for model in self.models}
        wrong = {
            model.name: found[model.name] for model in self.models if found[model.name] != [*model.fused]
        }
        raise AssertionError(f"these were fused otherwise: {json.dumps(wrong, indent=1)}")

    def check_results(self):
        # The referees differ at some infinities: the engine's erf never quite reaches 1.
        for inputs, agreement in (self.inputs, np.logical_and), (spoiled(self.inputs), np.logical_or):
            trees = zip(self.models, self.function(self.weights, inputs), strict=True)
            of_jax = [(model, leaf) for model, tree in trees for leaf in jax.tree.leaves(tree)]
            unfused = self.run(inputs, "--no-fusion")
            for instructions in instruction_sets():
                results = zip(of_jax, unfused, self.run(inputs, HILO_MAX_ISA=instructions), strict=True)
                wrong = [
                    model.name
                    for (model, first), second, fused in results
                    if not agreement(model.is_close(fused, first), model.is_close(fused, second)).all()
                ]
                assert not wrong, f"{wrong} on {instructions}; finite inputs: {inputs is self.inputs}"
