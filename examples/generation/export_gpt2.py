"""export_gpt2.py FOLDER: writes distilgpt2 for any number `t` of new tokens and a cache of any length `n`."""

import shutil
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

MODEL = "distilbert/distilgpt2"
LAYERS, HEADS, HEAD_SIZE, POSITIONS = 6, 12, 64, 1024

Weights = dict[str, jax.Array]
# One layer's keys and values, each of (HEADS, n, HEAD_SIZE).
Cache = tuple[jax.Array, jax.Array]


def linear(weights: Weights, name: str, x: jax.Array) -> jax.Array:
    return x @ weights[f"{name}.weight"] + weights[f"{name}.bias"]


def layer_norm(weights: Weights, name: str, x: jax.Array) -> jax.Array:
    x = (x - x.mean(-1, keepdims=True)) * jax.lax.rsqrt(x.var(-1, keepdims=True) + 1e-5)
    return x * weights[f"{name}.weight"] + weights[f"{name}.bias"]


def attention(
    weights: Weights, name: str, x: jax.Array, start: jax.Array, cache: Cache
) -> tuple[jax.Array, Cache]:
    q, k, v = (
        part.reshape(-1, HEADS, HEAD_SIZE).swapaxes(0, 1)
        for part in jnp.split(linear(weights, f"{name}.c_attn", x), 3, axis=-1)
    )
    keys = jax.lax.dynamic_update_slice_in_dim(cache[0], k, start, axis=1)
    values = jax.lax.dynamic_update_slice_in_dim(cache[1], v, start, axis=1)
    is_past = jnp.arange(keys.shape[1]) <= start + jnp.arange(x.shape[0])[:, None]
    scores = jnp.where(is_past, q @ keys.mT / HEAD_SIZE**0.5, -jnp.inf)
    attended = (jax.nn.softmax(scores) @ values).swapaxes(0, 1).reshape(x.shape)
    return linear(weights, f"{name}.c_proj", attended), (keys, values)


def step(
    weights: Weights, tokens: jax.Array, start: jax.Array, caches: list[Cache]
) -> tuple[jax.Array, list[Cache]]:
    """Adds `tokens` to the caches at position `start`, and gives the logits of the token after them."""
    words = weights["transformer.wte.weight"]
    x = words[tokens] + weights["transformer.wpe.weight"][start + jnp.arange(tokens.shape[0])]
    updated = []
    for index, cache in enumerate(caches):
        name = f"transformer.h.{index}"
        attended, cache = attention(
            weights, f"{name}.attn", layer_norm(weights, f"{name}.ln_1", x), start, cache
        )
        x += attended
        hidden = jax.nn.gelu(linear(weights, f"{name}.mlp.c_fc", layer_norm(weights, f"{name}.ln_2", x)))
        x += linear(weights, f"{name}.mlp.c_proj", hidden)
        updated.append(cache)
    return layer_norm(weights, "transformer.ln_f", x[-1]) @ words.T, updated


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name in ("model.safetensors", "vocab.json", "merges.txt"):
        shutil.copyfile(hf_hub_download(MODEL, name), folder / name)
    t, n = jax.export.symbolic_shape("t, n", constraints=["t <= n", f"n <= {POSITIONS}"])
    cache = jax.ShapeDtypeStruct((HEADS, n, HEAD_SIZE), "float32")
    exported = jax.export.export(jax.jit(step, donate_argnames="caches"))(
        load_file(folder / "model.safetensors"),
        jax.ShapeDtypeStruct((t,), "int32"),
        jax.ShapeDtypeStruct((), "int32"),
        [(cache, cache)] * LAYERS,
    )
    (folder / "model.jax").write_bytes(exported.serialize())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
