"""export_transformer.py FILE: writes a GPT-2-shaped model whose batch `b` and length `t` are symbolic."""

import sys
from pathlib import Path

import jax
import jax.numpy as jnp
from jax import export

LAYERS, WIDTH, HEADS, VOCABULARY, POSITIONS = 12, 768, 12, 50257, 1024
LAYER_SHAPES = {
    "qkv": (WIDTH, 3 * WIDTH),
    "mix": (WIDTH, WIDTH),
    "up": (WIDTH, 4 * WIDTH),
    "down": (4 * WIDTH, WIDTH),
    "gain1": (WIDTH,),
    "gain2": (WIDTH,),
}

Weights = dict[str, jax.Array]


def block(x: jax.Array, weights: Weights) -> jax.Array:
    b, t, _ = x.shape
    qkv = (jax.nn.standardize(x) * weights["gain1"]) @ weights["qkv"]
    q, k, v = qkv.reshape(b, t, 3, HEADS, -1).transpose(2, 0, 3, 1, 4)
    scores = jnp.where(jnp.tril(jnp.ones((t, t), bool)), q @ k.mT * q.shape[-1] ** -0.5, -1e9)
    x += (jax.nn.softmax(scores) @ v).transpose(0, 2, 1, 3).reshape(b, t, WIDTH) @ weights["mix"]
    hidden: jax.Array = jax.nn.gelu((jax.nn.standardize(x) * weights["gain2"]) @ weights["up"])
    return jnp.add(x, hidden @ weights["down"])


def model(tokens: jax.Array, words: jax.Array, positions: jax.Array, layers: list[Weights]) -> jax.Array:
    x = words[tokens] + positions[: tokens.shape[1]]
    for weights in layers:
        x = block(x, weights)
    return jax.nn.standardize(x) @ words.T


def main(path: Path) -> None:
    shape = export.symbolic_shape("b, t", constraints=[f"t <= {POSITIONS}"])
    layer = {name: jnp.empty(dims) for name, dims in LAYER_SHAPES.items()}
    exported = export.export(jax.jit(model), platforms=["cpu"])(
        jax.ShapeDtypeStruct(shape, jnp.int32),
        jnp.empty((VOCABULARY, WIDTH)),
        jnp.empty((POSITIONS, WIDTH)),
        [layer] * LAYERS,
    )
    path.write_bytes(exported.serialize())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
