"""Symbolic shapes, precision, and what `hilo inspect` says."""

import json
import re
from pathlib import Path

import jax
import numpy as np
import pytest
from jax import lax, nn
from models import QUICKLY, fused_calls, hilo
from norms import layer_norm

LAYER = ["layer_norm", "linear", "attention mask", "linear gelu residual", "linear"]
WEIGHTS = ["--weights", "weights.npz"]


def layer(weights, x):
    q, k, v = (layer_norm(x) @ weights["qkv"]).reshape(*x.shape[:2], 3, 2, 24).transpose(2, 0, 1, 3, 4)
    attended = nn.dot_product_attention(q, k, v, is_causal=True).reshape(x.shape)
    y = x + nn.gelu(attended @ weights["out"], approximate=False)
    return y, jax.numpy.dot(x, weights["out"], precision=lax.DotAlgorithmPreset.F32_F32_F32)


@pytest.fixture
def weights():
    rng = np.random.default_rng(3)
    shapes = {"qkv": (48, 144), "out": (48, 48)}
    arrays = {name: rng.standard_normal(shape, np.float32) / 7 for name, shape in shapes.items()}
    np.savez("weights.npz", **arrays)
    x = jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, t, 48"), np.float32)
    Path("model.jax").write_bytes(jax.export.export(jax.jit(layer))(arrays, x).serialize())
    return arrays


def errors(weights, shape, *flags):
    """The largest in each result."""
    x = np.random.default_rng(4).standard_normal((*shape, 48), np.float32)
    np.save("x.npy", x)
    hilo("run", "model.jax", *WEIGHTS, *QUICKLY, *flags, "--input", "x.npy", "--output", "y.npz")
    with np.load("y.npz") as results:
        return [abs(a - b).max() for a, b in zip(results.values(), jax.jit(layer)(weights, x), strict=True)]


@pytest.mark.parametrize("shape", [(1, 19), (31, 5)])
def test_symbolic_shapes(weights, shape):
    assert fused_calls("model.jax", *WEIGHTS, "--shape", f"b={shape[0]}", "--shape", f"t={shape[1]}") == LAYER
    assert max(errors(weights, shape)) < 2e-5


@pytest.mark.parametrize("precision", ["bf16", "int8"])
def test_precision_spares_a_product_that_names_its_algorithm(weights, precision):
    rounded, exact = errors(weights, (1, 19), "--precision", precision)
    assert 2e-4 < rounded < 0.1
    assert exact < 2e-5


def test_inspect(weights):
    assert fused_calls("model.jax", *WEIGHTS) == LAYER
    assert fused_calls("model.jax") == ["layer_norm", "attention mask"]
    assert fused_calls("model.jax", *WEIGHTS, "--shape", "b=1", "--shape", "t=1") == []
    assert fused_calls("model.jax", *WEIGHTS, HILO_MAX_ISA="none") == []
    text = hilo("inspect", "model.jax", *WEIGHTS, "--shape", "b=2").stdout
    assert "5 fused calls on xla:cpu\n" in text
    assert re.search(r"\n  1  linear +32x48 by 48x48 +gelu, residual\n", text)


def test_inspect_a_bundle(weights):
    shape = ["--shape", "b=1", "--shape", "t=19"]
    hilo("compile", "model.jax", *WEIGHTS, *QUICKLY, *shape, "--precision", "int8", "-o", "model.hilo")
    calls = json.loads(hilo("inspect", "model.hilo", "--json").stdout)["fusion"]["calls"]
    assert calls[1] == {"kernel": "linear", "sizes": "19x48 by 48x144", "parts": ["int8"]}
    hilo("compile", "model.jax", *WEIGHTS, "--no-fusion", "-o", "plain.hilo")
    assert fused_calls("plain.hilo") == []


def test_inspect_with_wrong_flags(weights):
    assert "no dimension variable 'n'" in hilo("inspect", "model.jax", "--shape", "n=1", status=1).stderr
    assert "'1,2' is not a size" in hilo("inspect", "model.jax", "--shape", "b=1,2", status=2).stderr
    assert "holds arrays" in hilo("inspect", "weights.npz", *WEIGHTS, status=2).stderr
