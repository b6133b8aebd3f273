"""The derivatives of a jax.export file that is called inside a trace."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from referee import check, normal

ARGUMENTS = normal(3), np.int32(2), normal(3, seed=1)


def model(x, power, y):
    return jnp.sum(x * jax.lax.stop_gradient(x) * y**power), power + 1, jax.scipy.special.erf(y)


def unmarked(x, power, y):
    return jnp.sum(x * x * y**power), power + 1, jax.scipy.special.erf(y)


def exported(folder, vjp_order):
    path = folder / "model.jax"
    path.write_bytes(jax.export.export(jax.jit(model))(*ARGUMENTS).serialize(vjp_order))
    return f"export {path} 3xf64 i32 3xf64"


def test_the_stored_vjp_is_used(transform, tmp_path):
    request = exported(tmp_path, 1)
    check(transform, model, *ARGUMENTS, text=request, recipes=["vjp", "vjp2", "vjp,vmap", "vmap0,vjp"])
    with pytest.raises(ValueError, match="no stored VJP of this order"):
        transform(request, ["vjp:101,vjp:101000"])


def test_without_one_it_needs_an_opt_in(transform, tmp_path):
    request = exported(tmp_path, 0)
    for recipe in ("vjp:101", "jvp:101", "vmap:2:0__,vjp:101"):
        with pytest.raises(ValueError, match="through_exports"):
            transform(request, [recipe])
    check(
        lambda text, recipes: transform(text, ["through_exports", *recipes]),
        unmarked,
        *ARGUMENTS,
        text=request,
    )
