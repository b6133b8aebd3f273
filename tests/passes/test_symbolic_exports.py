"""Symbolic exports, specialised by Hilo's pass, agree with the functions that JAX exported."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import export, lax
from jax.sharding import AxisType, NamedSharding
from jax.sharding import PartitionSpec as P
from specializing import Refused, compile_text, run, specialize

SIZES = {"b": 3, "t": 7, "k": 2}


def attention(x, w):
    b, t, _ = x.shape
    q, k, v = (x @ w).reshape(b, t, 3, 2, 4).transpose(2, 0, 3, 1, 4)
    scores = jnp.where(jnp.tril(jnp.ones((t, t), bool)), q @ k.mT / 2, -1e9)
    mixed = (jax.nn.softmax(scores) @ v).transpose(0, 2, 1, 3).reshape(b * t, 8)
    return jax.nn.gelu(jax.nn.standardize(mixed), approximate=False)


def convolution(x, w):
    return lax.conv_general_dilated(x, w, (2,), "SAME", dimension_numbers=("NWC", "WIO", "NWC"))


def pooling(x):
    return lax.reduce_window(x, -jnp.inf, lax.max, (1, 3), (1, 2), "SAME")


def gradient(function):
    return jax.grad(lambda *arguments: jnp.sum(function(*arguments) ** 2))


def random_numbers(implementation):
    def draw(x):
        first, second = jax.random.split(jax.random.key(5, impl=implementation))
        return x + jax.random.normal(first, x.shape), jax.random.bits(second, (x.shape[0] + 1, 2), jnp.uint8)

    return draw


def data_index(x):
    return jnp.argmax(x.ravel()) % 5


def random_crop(x):
    start = jax.random.bits(jax.random.key(3)) * np.uint32(0x9E3779B1) % 3
    wrapped = (jnp.uint32(x.shape[0]) - 9) % 3
    return [lax.dynamic_slice_in_dim(x, place, x.shape[0] - 2) for place in (start, wrapped)]


def calls_an_export(x):
    shape = jax.ShapeDtypeStruct(export.symbolic_shape("2*n, m"), np.float32)
    inner = export.export(jax.jit(lambda y: y.reshape(2, -1) * y.shape[0]), platforms=["tpu", "cpu"])(shape)
    return inner.call(jnp.concatenate([x, x]))


# Each has a function, then the shapes of its f32 arguments.
CASES = {
    "attention": (attention, "b, t, 8", "8, 24"),
    "attention_gradient": (gradient(attention), "b, t, 8", "8, 24"),
    "convolution": (convolution, "b, t, 2", "3, 2, 4"),
    "convolution_gradient": (gradient(convolution), "b, 2*t, 2", "3, 2, 4"),
    "pooling": (pooling, "b, t + 2"),
    "pooling_gradient": (gradient(pooling), "b, t + 2"),
    "whole_window": (lambda x: lax.reduce_window(x, 0.0, lax.add, (1, x.shape[1]), (1, 1), "SAME"), "b, t"),
    "cumulative": (lambda x: (jnp.cumsum(x, 1), lax.cummax(x, 0, reverse=True)), "b, t"),
    "sort": (lambda x: (jnp.sort(x), jnp.argsort(x, 0), jnp.argmin(x, 1)), "b, t"),
    "top_k": (lambda x: lax.top_k(x, 2), "b, t + 2"),
    "symbolic_top_k": (lambda x, y: lax.top_k(x + y[0], y.shape[0]), "b, t + k", "k"),
    "approximate_top_k": (lambda x, y: lax.approx_max_k(x + y[0], y.shape[0]), "b, t + k", "k"),
    "scan": (lambda x: lax.scan(lambda c, row: (c / 2 + row, c * row), x[0], x), "b, t"),
    "scan_gradient": (gradient(lambda x: lax.scan(lambda c, r: (jnp.sin(c * r), c), x[0], x)[1]), "b, t"),
    "loop": (lambda x: lax.fori_loop(0, x.shape[0], lambda i, y: y.at[i].add(y[i - 1]), x), "b, t"),
    "branches": (lambda x: lax.switch(data_index(x), [jnp.flip, jnp.ones_like, jnp.negative], x), "b, t"),
    "branch_on_size": (lambda x: lax.cond(jnp.array(x.shape[0]) > 2, jnp.sin, jnp.cos, x), "b"),
    "threefry": (random_numbers("threefry2x32"), "b, t"),
    "rbg": (random_numbers("rbg"), "b, t"),
    "gather": (lambda x: (x[:, jnp.argsort(x[0])], jnp.take_along_axis(x, jnp.argsort(x), 1)), "b, t"),
    "scatter": (lambda x: x.at[jnp.argmax(x, 0)].add(x.T @ x), "b, t"),
    "slices": (lambda x: (x[1:, ::2], x[::-1, -2:], x[:, : x.shape[1] // 2], x[:, 5:]), "b, t"),
    "slice_at_data": (lambda x: lax.dynamic_slice(x, (1, data_index(x)), (1, x.shape[1] - 2)), "b, t + 2"),
    "random_crop": (random_crop, "t + 2"),
    "padding": (lambda x: lax.pad(x, 1.0, [(x.shape[1], -1, 0), (0, 2, x.shape[0])]), "b, t"),
    "roll_tile_repeat": (lambda x: (jnp.roll(x, 2, 1), jnp.tile(x, (x.shape[1], 2)), x.repeat(2, 0)), "b, t"),
    "resize": (lambda x: jax.image.resize(x, (2 * x.shape[0], x.shape[1] + 3), "linear"), "b, t"),
    "special_functions": (lambda x: (lax.erf(x), lax.asinh(x), lax.lgamma(x), lax.atan(x)), "b, t"),
    "fft": (lambda x: jnp.fft.rfft(x), "b, 8"),
    "cholesky": (lambda x: jnp.linalg.cholesky(x @ x.mT + jnp.eye(x.shape[1])), "b, t, t"),
    "solve": (lambda x, y: jnp.linalg.solve(x + 5 * jnp.eye(4), y), "b, 4, 4", "b, 4, k"),
    "decompositions": (lambda x: (jnp.linalg.qr(x), jnp.linalg.svdvals(x)), "b, t + k, t"),
    "sizes_as_data": (lambda x: (x.mean(0), x / jnp.sqrt(x.size), jnp.arange(1, x.size, 4)), "b, t"),
    "expressions": (lambda x, y: x.reshape(-1, 2).sum(0) + y.reshape(-1, 2), "2*b, t", "b*t + 2*b, 2*b^2"),
    "floor_division": (lambda x: jnp.ones((-(-x.shape[0] // 2), -x.shape[0] % 4)) * x[0], "t"),
    "extremes": (
        lambda x: jnp.ones((jax.core.max_dim(*x.shape), jax.core.min_dim(*x.shape))) * x[0, 0],
        "b, t",
    ),
    "empty": (lambda x: jnp.concatenate([x[3:], x[3:]]), "b, t"),
    "nested_export": (calls_an_export, "b, t"),
    "checkpoint": (gradient(jax.checkpoint(lambda x: jnp.tanh(x).reshape(-1))), "b, t"),
}


def inputs_for(shapes, sizes=SIZES):
    random = np.random.default_rng(1)
    dims = [eval(f"({shape.replace('^', '**')},)", {}, sizes) for shape in shapes]
    return [random.normal(size=shape).astype(np.float32) for shape in dims]


def exported(function, shapes, constraints=(), **options):
    scope = export.SymbolicScope(constraints)
    specs = [jax.ShapeDtypeStruct(export.symbolic_shape(shape, scope=scope), np.float32) for shape in shapes]
    return export.export(jax.jit(function, keep_unused=True), **options)(*specs)


def specialized(program, arrays, folder):
    path = folder / "module.mlirbc"
    path.write_bytes(program.mlir_module_serialized)
    index = [f"i32={program.platforms.index('cpu')}"] if len(program.platforms) > 1 else []
    return specialize(path, index, arrays)


def assert_agree(actual, expected):
    for got, wanted in zip(actual, jax.tree.leaves(expected), strict=True):
        np.testing.assert_allclose(got, np.asarray(wanted), rtol=1e-4, atol=1e-4, strict=True)


def evaluated(function, arrays):
    return jax.jit(function, compiler_options={"xla_backend_optimization_level": 0})(*arrays)


@pytest.mark.parametrize("name", CASES)
def test_agrees_with_jax(name, tmp_path):
    function, *shapes = CASES[name]
    arrays = inputs_for(shapes)
    expected = evaluated(function, arrays)
    assert_agree(run(specialized(exported(function, shapes), arrays, tmp_path), arrays), expected)


@pytest.mark.parametrize("name", ["attention", "pooling", "slices", "slice_at_data", "floor_division"])
def test_sizes_of_one_with_64_bit_dimensions(name, tmp_path):
    function, *shapes = CASES[name]
    arrays = inputs_for(shapes, dict.fromkeys(SIZES, 1))
    with jax.enable_x64():
        expected = evaluated(function, arrays)
        program = exported(function, shapes)
    assert_agree(run(specialized(program, arrays, tmp_path), arrays), expected)


def test_platform_index_leaves_one_platform(tmp_path):
    def function(x):
        return lax.platform_dependent(x, cpu=lambda y: jnp.tile(y, 2), default=lambda y: jnp.tan(y).repeat(2))

    arrays = inputs_for(["t"])
    text = specialized(exported(function, ["t"], platforms=["tpu", "cpu", "cuda"]), arrays, tmp_path)
    assert "stablehlo.case" not in text and "stablehlo.tan" not in text
    assert_agree(run(text, arrays), np.tile(arrays[0], 2))


def test_stored_vjp(tmp_path):
    shapes = ["b, t", "t, 2"]
    arrays = inputs_for([*shapes, "b, 2"])
    expected = jax.vjp(jnp.matmul, *arrays[:2])[1](arrays[2])
    assert_agree(run(specialized(exported(jnp.matmul, shapes).vjp(), arrays, tmp_path), arrays), expected)


def test_sharded_with_collectives(tmp_path):
    mesh = jax.make_mesh((2,), ("i",), axis_types=(AxisType.Auto,))
    rows = NamedSharding(mesh, P("i"))

    def on_shard(x):
        whole = lax.all_gather(x, "i", tiled=True) * x.shape[0] + jnp.arange(x.shape[1])
        return lax.psum_scatter(whole, "i", tiled=True)

    def function(x):
        x = lax.with_sharding_constraint(x, rows)
        return jax.shard_map(on_shard, mesh=mesh, in_specs=P("i"), out_specs=P("i"))(x)

    arrays = inputs_for(["2*b, t"])
    spec = jax.ShapeDtypeStruct(export.symbolic_shape("2*b, t"), np.float32)
    program = export.export(jax.jit(function, in_shardings=rows, out_shardings=rows))(spec)
    executable = compile_text(specialized(program, arrays, tmp_path), partitions=2)
    results = executable.execute_sharded([jax.device_put(arrays[0], rows)])
    (shards,) = results.disassemble_into_single_device_arrays()
    assert_agree([np.concatenate([np.asarray(shard) for shard in shards])], evaluated(function, arrays))


@pytest.mark.parametrize(
    ("shapes", "constraints", "actual"),
    [
        (["b, t"], [], ["0, 2"]),
        (["3*b"], [], ["7"]),
        (["b, t", "b*t + 1"], [], ["2, 3", "6"]),
        (["b, t"], ["b >= t + 2"], ["4, 3"]),
        (["b, t"], ["mod(b, t) == 0"], ["7, 3"]),
    ],
)
def test_failed_assertion_has_the_message_of_jax(shapes, constraints, actual, tmp_path):
    program = exported(lambda *arrays: [array + 1 for array in arrays], shapes, constraints)
    arrays = inputs_for(actual)
    with pytest.raises(ValueError, match="Input shapes do not match") as by_jax:
        program.call(*arrays)
    with pytest.raises(Refused) as by_hilo:
        specialized(program, arrays, tmp_path)
    assert str(by_jax.value) in str(by_hilo.value)
