"""Runs Hilo's transformations of a program on XLA, and compares with JAX and with finite differences."""

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.backend import get_backend, get_compile_options

BATCH = 3


def normal(*shape, dtype=np.float64, seed=0):
    generator = np.random.default_rng([seed, *shape])
    values = generator.normal(size=shape)
    if np.issubdtype(dtype, np.complexfloating):
        values = values + 1j * generator.normal(size=shape)
    return np.asarray(values, dtype)


def complex_normal(*shape, seed=0):
    return normal(*shape, dtype=np.complex128, seed=seed)


def is_inexact(x):
    return jnp.issubdtype(x.dtype, jnp.inexact)


def lowered(function, arguments, platform="cpu"):
    traced = jax.jit(function, keep_unused=True).trace(*arguments)
    return traced.lower(lowering_platforms=(platform,)).as_text()


def run(text, arguments, replicas=1):
    """With several replicas, each array has one more leading axis."""
    backend = get_backend()
    devices = backend.devices()[:replicas]
    executable = backend.compile_and_load(text, devices, get_compile_options(replicas, 1))
    if replicas == 1:
        return [np.asarray(x) for x in executable.execute([jax.device_put(x) for x in arguments])]
    mesh = jax.sharding.Mesh(np.array(devices), ("i",))
    sharding = jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec("i"))
    placed = [jax.device_put(np.concatenate(x), sharding) for x in arguments]
    return [np.stack(x) for x in executable.execute_sharded(placed).disassemble_into_single_device_arrays()]


def like(x, seed):
    if not is_inexact(x):
        return np.zeros(x.shape, x.dtype)
    is_complex = jnp.issubdtype(x.dtype, jnp.complexfloating)
    return (complex_normal if is_complex else normal)(*x.shape, seed=seed).astype(x.dtype)


def of_chosen(function, arguments, flags):
    """The function of the flagged arguments alone, and those arguments."""

    def partial(*chosen):
        rest = iter(chosen)
        return function(*[next(rest) if flag == "1" else x for x, flag in zip(arguments, flags, strict=True)])

    return partial, [x for x, flag in zip(arguments, flags, strict=True) if flag == "1"]


def pushed(function, arguments, flags):
    def forward(*given):
        partial, chosen = of_chosen(function, given[: len(flags)], flags)
        results, tangents = jax.jvp(partial, chosen, list(given[len(flags) :]))
        pairs = zip(results, tangents, strict=True)
        return [*results, *[t if is_inexact(y) else jnp.zeros_like(y) for y, t in pairs]]

    chosen = of_chosen(function, arguments, flags)[1]
    return forward, [*arguments, *[like(x, len(flags) + i + 10) for i, x in enumerate(chosen)]]


def pulled(function, arguments, flags):
    def backward(*given):
        partial, chosen = of_chosen(function, given[: len(flags)], flags)
        results, pull = jax.vjp(partial, *chosen)
        cotangents = [
            c if is_inexact(c) else np.zeros(c.shape, jax.dtypes.float0) for c in given[len(flags) :]
        ]
        return [*results, *pull(cotangents)]

    results = jax.eval_shape(function, *arguments)
    return backward, [*arguments, *[like(y, len(flags) + i + 20) for i, y in enumerate(results)]]


def mapped(function, arguments, digits):
    def members(x, axis):
        if is_inexact(x):
            return np.stack([(x * (1 - 0.05 * i)).astype(x.dtype) for i in range(BATCH)], axis)
        return np.stack([x ^ np.asarray(i == 1, x.dtype) for i in range(BATCH)], axis)

    axes = [None if digit == "_" else int(digit) for digit in digits]
    wide = [x if axis is None else members(x, axis) for x, axis in zip(arguments, axes, strict=True)]
    return jax.vmap(function, tuple(axes)), wide


def compose(function, arguments, recipe):
    """Gives a recipe's words for the tool, JAX's version of it, and arguments for both.

    A step is "jvp", "vjp" or "vmap", on every argument; or on one alone, as in "vjp1".
    """
    words = []
    for step in recipe.split(","):
        name = step.rstrip("0123456789")
        chosen = [step in (name, f"{name}{i}") for i in range(len(arguments))]
        if name == "vmap":
            digits = "".join(
                str(min(x.ndim, 1)) if c else "_" for x, c in zip(arguments, chosen, strict=True)
            )
            words.append(f"vmap:{BATCH}:{digits}")
            function, arguments = mapped(function, arguments, digits)
        else:
            flags = "".join("01"[c and is_inexact(x)] for x, c in zip(arguments, chosen, strict=True))
            words.append(f"{name}:{flags}")
            function, arguments = (pushed if name == "jvp" else pulled)(function, arguments, flags)
    return ",".join(words), function, arguments


def usual_recipes(arguments):
    """Each transformation, on all arguments; and on each alone, which leaves the others zero or unbatched."""
    recipes = ["jvp", "vjp", "vmap"]
    if len(arguments) > 1:
        recipes += [f"vmap{i}" for i in range(len(arguments))]
    if sum(map(is_inexact, arguments)) > 1:
        recipes += [f"vjp{i}" for i, x in enumerate(arguments) if is_inexact(x)]
    return recipes


def assert_close(actual, expected, tolerance, what):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), what
    wide = np.complex128 if np.iscomplexobj(actual) else np.float64
    np.testing.assert_allclose(
        actual.astype(wide), np.asarray(expected).astype(wide), tolerance, tolerance, err_msg=what
    )


def check(
    transform,
    function,
    *arguments,
    recipes=None,
    more=(),
    text=None,
    platform="cpu",
    smooth=True,
    tolerance=1e-9,
):
    """`text` is a module that computes what `function` does; without it, JAX lowers the function."""
    arguments = [np.asarray(x) for x in arguments]

    def flat(*given):
        return jax.tree.leaves(function(*given))

    recipes = [*(recipes or usual_recipes(arguments)), *more]
    words, references, inputs = zip(*[compose(flat, arguments, recipe) for recipe in recipes], strict=True)
    made = transform(text or lowered(flat, arguments, platform), words)
    actual = iter(run(made, [x for given in inputs for x in given]))
    expected = jax.jit(lambda inputs: [f(*given) for f, given in zip(references, inputs, strict=True)])(
        inputs
    )
    for recipe, given, results in zip(recipes, inputs, expected, strict=True):
        got = [next(actual) for _ in results]
        for i, (x, y) in enumerate(zip(got, results, strict=True)):
            assert_close(x, y, tolerance, f"{recipe}, result {i}")
        if recipe == "jvp" and smooth:
            check_differences(flat, arguments, given[len(arguments) :], got[len(got) // 2 :])
    assert next(actual, None) is None
    return made


def check_differences(function, arguments, directions, tangents, step=1e-6):
    compiled = jax.jit(function)

    def at(distance):
        moves = iter(directions)
        return compiled(*[x + distance * next(moves) if is_inexact(x) else x for x in arguments])

    for i, (above, below, tangent) in enumerate(zip(at(step), at(-step), tangents, strict=True)):
        if is_inexact(tangent):
            slope = (np.asarray(above) - np.asarray(below)) / (2 * step)
            assert_close(tangent, slope, 1e-5, f"finite differences, result {i}")
