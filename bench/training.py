"""A training step built with hilo::grad, against JAX's export of it and jax.jit. Usage: training.py BUILD"""

import itertools
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import jax
import jax.numpy as jnp
from harness import Timer, compare, duration, inputs_for, print_header, print_row, python_subject, ratio

Array = jax.Array
Arrays = list[Array]
Shape = tuple[int, ...]
Model = Callable[[Arrays, Array], Array]
HEADS = 4


def indices(x: Array) -> Array:
    return (abs(x) * 256).astype(jnp.int32)


def cross_entropy(logits: Array, labels: Array) -> Array:
    return -(jax.nn.log_softmax(logits) * jax.nn.one_hot(indices(labels), logits.shape[-1])).sum(-1).mean()


def mlp(weights: Arrays, x: Array) -> Array:
    for i in range(0, len(weights), 2):
        x = (x if i == 0 else jax.nn.relu(x)) @ weights[i] + weights[i + 1]
    return x


def layer_norm(x: Array, scale: Array, bias: Array) -> Array:
    centred = x - x.mean(-1, keepdims=True)
    return centred * jax.lax.rsqrt(jnp.square(centred).mean(-1, keepdims=True) + 1e-5) * scale + bias


def transformer(weights: Arrays, tokens: Array) -> Array:
    x = weights[0][indices(tokens)] + weights[1]
    is_visible = jnp.tril(jnp.ones((x.shape[1], x.shape[1]), bool))
    for start in range(2, len(weights) - 1, 10):
        w = weights[start:]
        normal = layer_norm(x, w[0], w[1])
        q, k, v = ((normal @ each).reshape(*x.shape[:2], HEADS, -1).swapaxes(1, 2) for each in w[2:5])
        scores = jnp.where(is_visible, q @ k.swapaxes(2, 3) * q.shape[-1] ** -0.5, -1e38)
        x += (jax.nn.softmax(scores) @ v).swapaxes(1, 2).reshape(x.shape) @ w[5]
        x += jax.nn.gelu(layer_norm(x, w[6], w[7]) @ w[8]) @ w[9]
    return x @ weights[-1]


def mlp_shapes(batch: int, *widths: int) -> list[Shape]:
    layers: list[Shape] = [shape for a, b in itertools.pairwise(widths) for shape in ((a, b), (b,))]
    return [*layers, (batch, widths[0]), (batch,)]


def transformer_shapes(batch: int, length: int, width: int, depth: int, words: int = 256) -> list[Shape]:
    norm: list[Shape] = [(width,), (width,)]
    block = [*norm, *[(width, width)] * 4, *norm, (width, 4 * width), (4 * width, width)]
    return [(words, width), (length, width), *block * depth, (width, words), (batch, length), (batch, length)]


def time_step(build: Path, folder: Path, label: str, model: Model, shapes: list[Shape]) -> None:
    def step(weights: Arrays, velocities: Arrays, x: Array, labels: Array) -> tuple[Array, Arrays, Arrays]:
        value, gradient = jax.value_and_grad(lambda w: cross_entropy(model(w, x), labels))(weights)
        velocities = [0.9 * v + g for v, g in zip(velocities, gradient, strict=True)]
        return value, [w - 0.01 * v for w, v in zip(weights, velocities, strict=True)], velocities

    state = [inputs_for(shapes[:-2]), inputs_for(shapes[:-2])]
    batch = inputs_for(shapes[-2:])
    jitted = jax.jit(step, donate_argnums=(0, 1))
    exported = folder / "step.jax"
    exported.write_bytes(jax.export.export(jitted)(*state, *batch).serialize())
    traced = folder / "step.mlir"
    types = ["x".join([*map(str, shape), "f32"]) for shape in shapes]
    traced.write_bytes(subprocess.check_output([build / "bench/training_steps", model.__name__, *types]))

    def in_jax() -> float:
        value, state[0], state[1] = jitted(*state, *batch)
        return float(value)

    third_loss = [in_jax() for _ in range(3)][-1]  # It depends on two gradients.
    with Timer(build) as ours, Timer(build) as theirs:
        subjects = {
            "traced": ours.subject("train", traced, third_loss),
            "export": theirs.subject("train", exported, third_loss),
            "jax": python_subject(in_jax),
        }
        times = compare(subjects, rounds=31, round_seconds=0.05)
    ratios = ratio(times["traced"], times["export"], 1.05), ratio(times["traced"], times["jax"])
    print_row(label, *map(duration, times.values()), *ratios)


def main() -> None:
    print_header("A training step", "Model", "Hilo", "JAX's export", "jax.jit", "/ export", "/ jax.jit")
    with tempfile.TemporaryDirectory() as folder:
        os.environ["HILO_CACHE_DIR"] = folder + "/cache"
        for label, model, shapes in [
            ("MLP 32-64-64-64, batch 32", mlp, mlp_shapes(32, 32, 64, 64, 64)),
            ("MLP 784-512-512-64, batch 128", mlp, mlp_shapes(128, 784, 512, 512, 64)),
            ("Transformer, 2 layers of 128, batch 8 x 64", transformer, transformer_shapes(8, 64, 128, 2)),
        ]:
            time_step(Path(sys.argv[1]), Path(folder), label, model, shapes)


if __name__ == "__main__":
    main()
