"""The fused calls, written by hand into an export and run on XLA's thread pool, against plain JAX."""

import os
import platform
import subprocess
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

BUILD = Path(os.environ["HILO_TEST_BUILD_DIR"])
FEATURES = set(Path("/proc/cpuinfo").read_text().split())
NEEDS = {
    "avx2": {"avx2", "fma"},
    "avx512": {"avx512bw", "avx512dq", "avx512vl"},
    "avx512bf16": {"avx512_bf16"},
}
TARGETS = [
    "pack_matrix",
    "linear",
    "convolution",
    "max_pool",
    "average_pool",
    "attention",
    "layer_norm",
    "rms_norm",
    "softmax",
]
SHAPES = {
    "x": (2, 37, 60),
    "w": (3, 60, 60),
    "bias": (180,),
    "image": (2, 13, 14, 24),
    "kernel": (3, 3, 24, 40),
}
SAME_PADDING = ((0, 0), (1, 1), (1, 1), (0, 0))


def call(target, shape, *operands, dtype=np.float32, **attributes):
    lists = {name: np.array(value, np.int64) for name, value in attributes.items() if isinstance(value, list)}
    result = jax.ShapeDtypeStruct(shape, dtype)
    return jax.ffi.ffi_call(f"hilo.{target}", result)(*operands, **attributes | lists)


def pack(*matrices, format="f32"):
    depth, columns = len(matrices[0]), sum(matrix.shape[1] for matrix in matrices)
    size = -(-columns // 16) * 64 * (depth if format == "f32" else -(-depth // 2))
    return call("pack_matrix", (size,), *matrices, dtype=np.uint8, format=format)


def fused(x, w, bias, image, kernel, mask):
    sizes = {"depth": 60, "columns": 180}
    qkv = call("linear", (2, 37, 180), x, pack(*w), bias, format="f32", bias=True, **sizes)
    narrow = x.astype(jnp.bfloat16).astype(np.float32), pack(*w, format="bf16")
    layout = {f"{role}_strides": [37 * 180, 20, 180, 1] for role in "qkv"} | {"k_offset": 60, "v_offset": 120}
    layout |= {"mask_strides": [0, 0, 37, 1], "result_strides": [37 * 60, 20, 60, 1]}
    layout |= {"batch": [2, 3], "queries": 37, "keys": 37, "depth": 20, "value_depth": 20}
    window = {"window": [3, 3], "padding": [1, 1, 1, 1]}
    weights = pack(kernel.reshape(-1, 40))
    return [
        qkv,
        call("linear", (2, 37, 180), *narrow, format="bf16", activation="gelu", **sizes),
        call(
            "attention", x.shape, qkv, qkv, qkv, mask, mask=True, scale=np.float32(0.25), fill=-1e9, **layout
        ),
        call("layer_norm", x.shape, x, bias[:60], columns=60, epsilon=1e-5, gamma=True),
        call("rms_norm", x.shape, x, x, columns=60, epsilon=1e-5, residual=True),
        call("softmax", x.shape, x, columns=60),
        call("convolution", (2, 13, 14, 40), image, weights, format="f32", activation="silu", **window),
        call("convolution", (2, 7, 7, 40), image, weights, format="f32", strides=[2, 2], **window),
        call("max_pool", image.shape, image, **window),
        call("average_pool", image.shape, image, divisor=9.0, **window),
    ]


def plain(x, w, bias, image, kernel, mask):
    def narrow(array):
        return array.astype(jnp.bfloat16).astype(np.float32)

    def convolve(stride):
        axes = ("NHWC", "HWIO", "NHWC")
        return jax.lax.conv_general_dilated(
            image, kernel, (stride,) * 2, SAME_PADDING[1:3], dimension_numbers=axes
        )

    qkv = x @ np.hstack(w) + bias
    q, k, v = np.moveaxis(qkv.reshape(2, 37, 3, 3, 20), 2, 0)
    weights = jax.nn.softmax(jnp.where(mask, 0.25 * jnp.einsum("bqhd,bkhd->bhqk", q, k), -1e9))
    windows = np.lib.stride_tricks.sliding_window_view
    return [
        qkv,
        jax.nn.gelu(narrow(x) @ narrow(np.hstack(w)), approximate=False),
        jnp.einsum("bhqk,bkhd->bqhd", weights, v).reshape(x.shape),
        (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5) * bias[:60],
        2 * x / np.sqrt(np.square(2 * x).mean(-1, keepdims=True) + 1e-5),
        jax.nn.softmax(x),
        jax.nn.silu(convolve(1)),
        convolve(2),
        windows(np.pad(image, SAME_PADDING, constant_values=-np.inf), (3, 3), (1, 2)).max((4, 5)),
        windows(np.pad(image, SAME_PADDING), (3, 3), (1, 2)).mean((4, 5)),
    ]


def arguments(is_poisoned):
    rng = np.random.default_rng(0)
    arrays = {name: rng.uniform(-0.5, 0.5, shape).astype(np.float32) for name, shape in SHAPES.items()}
    arrays["mask"] = np.tri(37, k=-1, dtype=bool)  # The first row is masked whole.
    if is_poisoned:
        arrays["x"][1, 30, 7] = arrays["image"][0, 5, 5, 3] = np.nan
        arrays["image"][1, 9, 2, 0] = np.inf
    return list(arrays.values())


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fused")
    checks = [jax.export.DisabledSafetyCheck.custom_call(f"hilo.{target}") for target in TARGETS]
    exported = jax.export.export(jax.jit(fused), disabled_checks=checks)(*arguments(False))
    (folder / "program.jax").write_bytes(exported.serialize())

    def run(instructions, arrays):
        command = [BUILD / "bin" / "hilo", "run", "program.jax", "--output=out.npz"]
        for i, array in enumerate(arrays):
            np.save(folder / f"{i}.npy", array)
            command.append(f"--input={i}.npy")
        variables = {"HILO_CACHE_DIR": str(folder), "HILO_DEVICE": "xla:cpu", "HILO_MAX_ISA": instructions}
        done = subprocess.run(
            command, cwd=folder, env=os.environ | variables, capture_output=True, timeout=100
        )
        return list(np.load(folder / "out.npz").values()) if done.returncode == 0 else done.stderr.decode()

    return run


@pytest.mark.parametrize("is_poisoned", [False, True])
@pytest.mark.parametrize("instructions", NEEDS)
def test_calls_agree_with_jax(run, instructions, is_poisoned):
    if not NEEDS[instructions] <= FEATURES:
        pytest.skip(f"this processor lacks {instructions}")
    results = run(instructions, arguments(is_poisoned))
    assert isinstance(results, list), results
    for number, (ours, theirs) in enumerate(zip(results, plain(*arguments(is_poisoned)), strict=True)):
        np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=2e-5, err_msg=f"result {number}")
        assert np.isnan(ours).any() == is_poisoned


def test_a_call_without_kernels_is_an_error(run):
    assert "needs AVX2 and FMA" in run("none", arguments(False))
    assert "HILO_MAX_ISA is 'sse', but must be none, avx2" in run("sse", arguments(False))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 has kernels")
@pytest.mark.parametrize("name", ["avx2", "avx512"])
def test_wide_instructions_cannot_reach_other_code(name):
    """The linker may use any copy of an inline function, and runs every file's initialisers."""
    (path,) = (BUILD / "src").rglob(f"{name}.cpp.o")
    listing = subprocess.run(
        ["nm", "--defined-only", path], capture_output=True, text=True, check=True
    ).stdout
    symbols = [line.split()[1:] for line in listing.splitlines()]
    assert any(f"{name}_routines" in symbol for _, symbol in symbols)
    assert [symbol for kind, symbol in symbols if kind in "TW" and symbol.startswith("_Z")] == []
    assert [symbol for _, symbol in symbols if symbol.startswith("_GLOBAL__sub_I")] == []
