"""Programs that a fused kernel, or the preparing of its weights, would easily get wrong."""

import json
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from models import fused_calls, hilo

WEIGHTS = ["--weights", "weights.npz"]


def export(function, weights, x, like=None):
    np.savez("weights.npz", **weights)
    np.save("x.npy", x)
    Path("model.jax").write_bytes(jax.export.export(jax.jit(function))(*(like or (weights, x))).serialize())


def result(*arguments, **environment):
    hilo("run", *arguments, "--input", "x.npy", "--output", "y.npy", **environment)
    return np.load("y.npy")


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def test_rotary_frequencies_are_never_rounded():
    weights = {"frequencies": (1e4 ** -np.linspace(0, 1, 64)).astype("f4")}
    positions = np.arange(1024, dtype="f4")
    export(lambda w, x: x[:, None] @ w["frequencies"][None], weights, positions)
    angles = result("model.jax", *WEIGHTS, "--precision", "bf16")
    np.testing.assert_allclose(angles, np.outer(positions, weights["frequencies"]), 1e-6)


def test_an_outlier_does_not_blur_its_neighbours():
    def convolved(weights, x):
        return lax.conv(x, weights["kernel"], (1, 1), "SAME")

    weights, x = {"kernel": normal(32, 32, 3, 3)}, normal(2, 32, 28, 28)
    x[1, 5, 13, 13] = 1e8
    export(convolved, weights, x)
    assert fused_calls("model.jax", *WEIGHTS) == ["convolution"]
    np.testing.assert_allclose(result("model.jax", *WEIGHTS), convolved(weights, x), 1e-4, 1e-3)


def test_the_layers_of_a_stack_share_their_preparation():
    def stacked(weights, x):
        return lax.scan(lambda y, w: (jnp.tanh(y @ w), None), x, weights["stack"])[0]

    weights, x = {"stack": normal(12, 64, 64) / 8}, normal(16, 64)
    export(stacked, weights, x)
    assert len(fused_calls("model.jax", *WEIGHTS)) == 12
    cache = {"HILO_CACHE_DIR": "own-cache"}
    hilo("compile", "model.jax", *WEIGHTS, "-o", "model.hilo", **cache)
    assert len(list(Path("own-cache/executables").glob("*.hilo"))) == 2
    actual = result("model.hilo", HILO_CACHE_DIR="another-cache")
    np.testing.assert_allclose(actual, stacked(weights, x), 1e-4, 1e-5)


def test_a_weight_settles_its_own_dimensions():
    b, n = jax.export.symbolic_shape("b, n")
    like = {"w": jax.ShapeDtypeStruct((n, 33), "f4")}, jax.ShapeDtypeStruct((b, n), "f4")
    weights, x = {"w": normal(70, 33)}, normal(9, 70)
    export(lambda w, x: x @ w["w"], weights, x, like)
    hilo("compile", "model.jax", *WEIGHTS, "--shape", "b=9", "-o", "model.hilo")
    assert "9x70xf32" in json.dumps(json.loads(hilo("inspect", "model.hilo", "--json").stdout))
    np.testing.assert_allclose(result("model.hilo"), x @ weights["w"], 1e-4, 1e-4)


def test_a_missing_weight_does_not_take_the_key_of_an_unused_one():
    tree = {"bias": normal(3), "layer": {"bias": normal(3)}}
    export(lambda w, x: x + w["layer"]["bias"], {"bias": tree["bias"]}, normal(3), (tree, normal(3)))
    assert (
        "a longer one is missing" in hilo("run", "model.jax", *WEIGHTS, "--input", "x.npy", status=1).stderr
    )
