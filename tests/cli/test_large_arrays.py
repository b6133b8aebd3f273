"""Programs whose results and scratch lie in memory that Hilo supplies, against JAX."""

from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax import export


def test_large_results_and_scratch_of_every_kind(hilo):
    def function(state, x):
        turned = jax.lax.fori_loop(0, 3, lambda i, m: m.T[::-1] + i, jnp.tile(x, (2, 2)))
        total = jnp.cumsum(turned, 0)[::2, 1::2]
        return state + total, x, total, total, turned > 2, jax.lax.complex(x, total), total.sum(dtype=int)

    random = np.random.default_rng(0)
    arguments = [random.integers(0, 4, (1100, 1100)).astype(np.float32) for _ in range(2)]
    made = export.export(jax.jit(function, donate_argnums=0))(*arguments)
    Path("model.jax").write_bytes(made.serialize())
    flags = []
    for role, arrays in ("input", arguments), ("expect", function(*arguments)):
        for number, array in enumerate(arrays):
            np.save(f"{role}{number}", array)
            flags.append(f"--{role}={role}{number}.npy")
    hilo("compile", "model.jax", "-o", "model.hilo")
    assert b"__hilo_recycling_5_0_" not in Path("model.hilo").read_bytes(), "it needs a workspace too"
    assert b"__hilo_recycling_5_" in Path("model.hilo").read_bytes()
    hilo("run", "model.hilo", *flags)
    hilo("bench", "model.hilo", *flags[:2], "--seconds=0")
