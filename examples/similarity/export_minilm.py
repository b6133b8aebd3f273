"""export_minilm.py FOLDER: writes all-MiniLM-L6-v2 for any batch size `b` and length `t`."""

import shutil
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
LAYERS, HEADS, POSITIONS = 6, 12, 512

Weights = dict[str, jax.Array]


def linear(weights: Weights, name: str, x: jax.Array) -> jax.Array:
    return x @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]


def layer_norm(weights: Weights, name: str, x: jax.Array) -> jax.Array:
    x = (x - x.mean(-1, keepdims=True)) / jnp.sqrt(x.var(-1, keepdims=True) + 1e-12)
    return x * weights[f"{name}.weight"] + weights[f"{name}.bias"]


def attention(weights: Weights, name: str, x: jax.Array, mask: jax.Array) -> jax.Array:
    q, k, v = (
        linear(weights, f"{name}.{part}", x).reshape(*x.shape[:2], HEADS, -1)
        for part in ("query", "key", "value")
    )
    scores = jnp.einsum("bqhd,bkhd->bhqk", q, k) / q.shape[-1] ** 0.5
    scores = jnp.where(mask[:, None, None, :] > 0, scores, jnp.finfo(scores.dtype).min)
    return jnp.einsum("bhqk,bkhd->bqhd", jax.nn.softmax(scores), v).reshape(x.shape)


def layer(weights: Weights, name: str, x: jax.Array, mask: jax.Array) -> jax.Array:
    attended = attention(weights, f"{name}.attention.self", x, mask)
    x += linear(weights, f"{name}.attention.output.dense", attended)
    x = layer_norm(weights, f"{name}.attention.output.LayerNorm", x)
    hidden = jax.nn.gelu(linear(weights, f"{name}.intermediate.dense", x), approximate=False)
    x += linear(weights, f"{name}.output.dense", hidden)
    return layer_norm(weights, f"{name}.output.LayerNorm", x)


def embed(weights: Weights, tokens: jax.Array, mask: jax.Array) -> jax.Array:
    """A unit vector for each row of `tokens`. `mask` is 1 at a token and 0 at padding."""
    x = weights["embeddings.word_embeddings.weight"][tokens]
    x += weights["embeddings.position_embeddings.weight"][: tokens.shape[1]]
    x += weights["embeddings.token_type_embeddings.weight"][0]
    x = layer_norm(weights, "embeddings.LayerNorm", x)
    for index in range(LAYERS):
        x = layer(weights, f"encoder.layer.{index}", x, mask)
    mean = (x * mask[..., None]).sum(1) / mask.sum(1, keepdims=True)
    return jnp.divide(mean, jnp.linalg.norm(mean, axis=-1, keepdims=True))


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name in ("model.safetensors", "vocab.txt"):
        shutil.copyfile(hf_hub_download(MODEL, name), folder / name)
    tokens = jax.ShapeDtypeStruct(
        jax.export.symbolic_shape("b, t", constraints=[f"t <= {POSITIONS}"]), "int32"
    )
    exported = jax.export.export(jax.jit(embed))(load_file(folder / "model.safetensors"), tokens, tokens)
    (folder / "model.jax").write_bytes(exported.serialize())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
