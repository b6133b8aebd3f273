"""Names, functions, platforms and symbolic shapes, on exports that JAX makes here and also runs."""

import json
import os
import re
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import export
from jax._src.interpreters import mlir
from jax._src.lib.mlir import ir
from support.check_output import failures_in

PARAMS = {"w": np.float32([[1, 2], [3, 4]]), "b": np.float32([0.5, -1])}
X = np.float32([[1, 0], [2, -1], [0, 3]])


def model(params, x, unused, *, scale):
    y = jnp.tanh(x @ params["w"] + params["b"]) * scale
    return {"y": y, "total": y.sum()}


EXPECTED = model(PARAMS, X, 0, scale=np.float32(2))


@pytest.fixture
def exported(hilo):
    """Writes model.jax, and the arrays w, b and x."""
    for name, array in (PARAMS | {"x": X}).items():
        np.save(name, array)

    def write(shape="3, 2", **options):
        x = jax.ShapeDtypeStruct(export.symbolic_shape(shape), np.float32)
        made = export.export(jax.jit(model), **options)(PARAMS, x, np.int32(0), scale=np.float32(2))
        Path("model.jax").write_bytes(made.serialize(vjp_order=1))
        return made

    return write


IN_ORDER = ["--input=b.npy", "--input=w.npy", "--input=x.npy", "--input=i32=0", "--input=f32=2"]


def assert_right(hilo, program, *flags, **options):
    hilo("run", program, *flags, "--output", "out.npz", **options)
    results = np.load("out.npz")
    assert list(results) == ["total", "y"]
    for name, array in EXPECTED.items():
        np.testing.assert_allclose(results[name], array, rtol=1e-5)


@pytest.mark.parametrize(
    "flags",
    [
        IN_ORDER,
        ["--set=scale=f32=2", "--input=b.npy", "--set=arg0.w=@w.npy", "--input=x.npy", "--input=i32=0"],
        ["--set=scale=f32=2", "--set=params['w']=w.npy", "--set=params.b=b.npy", "--set=x=x.npy"],
    ],
    ids=["by position", "mixed", "by source name, without the dropped one"],
)
def test_arguments(hilo, exported, flags):
    exported()
    assert_right(hilo, "model.jax", *flags)


def test_a_dropped_argument_keeps_its_position_and_type(hilo, exported):
    exported()
    assert "takes 5 arguments" in hilo.error("run", "model.jax", *IN_ORDER[:3], IN_ORDER[4])
    assert "(arg2): expected i32" in hilo.error("run", "model.jax", *IN_ORDER[:3], *IN_ORDER[4:] * 2)


def test_the_vjp(hilo, exported):
    exported()
    gradient = jax.grad(lambda params: model(params, X, 0, scale=2)["total"])(PARAMS)
    cotangents = ["--input=f32=1", "--input=3x2xf32=0"]
    hilo("run", "model.jax", "--function", "vjp", *IN_ORDER, *cotangents, "--output", "out.npz")
    for found, name in zip(np.load("out.npz").values(), "bw", strict=False):
        np.testing.assert_allclose(found, gradient[name], rtol=1e-4, atol=1e-6)


def test_any_public_function_of_a_module(hilo):
    text = Path("add.mlir").read_text()
    Path("two.mlir").write_text(text + text.replace("@main", "@times").replace(".add", ".multiply"))
    flags = ["--input=2x2xf32=3", "--input=f32=2"]
    hilo("run", "two.mlir", *flags, "--expect=2x2xf32=5")
    hilo("compile", "two.mlir", "--function=times", "-o", "times.hilo")
    hilo("run", "times.hilo", *flags, "--expect=2x2xf32=6")


def test_another_platform_is_refused_unless_the_user_insists(hilo, exported):
    exported(platforms=["tpu"])
    message = hilo.error("run", "model.jax", *IN_ORDER)
    assert "'tpu'" in message and "--ignore-platform" in message
    assert_right(hilo, "model.jax", *IN_ORDER, "--ignore-platform")


def test_symbolic_shapes(hilo, exported):
    exported("3*n, 2")
    assert_right(hilo, "model.jax", *IN_ORDER)
    assert "3*n" in hilo.error("run", "model.jax", "--set=arg1=4x2xf32=1", *IN_ORDER[:2], *IN_ORDER[3:])
    assert "expected (3*n)x2xf32, but got 3xf32" in hilo.error(
        "run", "model.jax", "--set=arg1=3xf32=1", *IN_ORDER[:2], *IN_ORDER[3:]
    )
    assert json.loads(hilo("bench", "model.jax", *IN_ORDER, "--seconds=0", "--json").stdout)["calls"] == 1
    assert "give one --input" in hilo.error("bench", "model.jax")


def test_shapes_multiply_in_a_bundle(hilo):
    spec = jax.ShapeDtypeStruct(export.symbolic_shape("b, t"), np.float32)
    Path("mean.jax").write_bytes(export.export(jax.jit(lambda x: x.mean(1)))(spec).serialize())
    hilo("compile", "mean.jax", "-o", "mean.hilo", "--shape", "b=1, 8", "--shape", "t=2", "--shape=t=3")
    found = json.loads(hilo("inspect", "mean.hilo", "--json").stdout)
    assert [code["signature"] for code in found["executables"]] == [
        f"({b}x{t}xf32) -> ({b}xf32)" for b in (1, 8) for t in (2, 3)
    ]
    for b, compiles in (8, 0), (5, 1):
        hilo("run", "mean.hilo", f"--input={b}x3xf32=7", f"--expect={b}xf32=7", env={"HILO_CACHE_DIR": "own"})
        assert len(list(Path("own").rglob("*.hilo"))) == compiles
    assert "'q'" in hilo.error("compile", "mean.jax", "-o", "bad.hilo", "--shape", "q=1")
    assert "'t'" in hilo.error("compile", "mean.jax", "-o", "bad.hilo", "--shape", "b=1")
    assert not os.path.exists("bad.hilo")
    assert "unless --shape" in hilo("compile", "mean.jax", "-o", "open.hilo").stderr
    hilo("run", "open.hilo", "--input=1x2xf32=1,2", "--expect=1xf32=1.5")


def test_inspect(hilo, exported):
    made = exported(platforms=["cpu", "cuda"])
    found = json.loads(hilo("inspect", "model.jax", "--json").stdout)
    assert (found["format"], found["platforms"]) == ("jax.export", ["cpu", "cuda"])
    assert found["calling_convention"] == made.calling_convention_version
    assert f"StableHLO_v{found['stablehlo_version']}".encode() in made.mlir_module_serialized
    assert [argument["name"] for argument in found["arguments"]] == [
        "arg0.b",
        "arg0.w",
        "arg1",
        "arg2",
        "scale",
    ]
    assert [function["name"] for function in found["functions"]] == ["main", "vjp"]
    assert found["op_counts"]["stablehlo.tanh"] == 1 and not found["goes_to_engine_unchanged"]
    text = hilo("inspect", "model.jax").stdout
    assert re.search(r"arg0.w +2x2xf32 +params\['w'\]\n", text) and re.search(r"arg2 +i32 +\(dropped\)", text)


def test_inspect_names_the_custom_calls_without_a_handler(hilo):
    def calls(x):
        return jax.ffi.ffi_call("my_kernel", x)(x)

    spec = jax.ShapeDtypeStruct(export.symbolic_shape("b"), np.float32)
    unchecked = [export.DisabledSafetyCheck.custom_call("my_kernel")]
    Path("calls.jax").write_bytes(export.export(jax.jit(calls), disabled_checks=unchecked)(spec).serialize())
    found = json.loads(hilo("inspect", "calls.jax", "--json").stdout)["custom_calls"]
    assert {call["target"]: call["has_handler"] for call in found} == {
        "my_kernel": False,
        "shape_assertion": True,
    }
    assert re.search("my_kernel +no handler on xla:cpu", hilo("inspect", "calls.jax").stdout)
    assert "my_kernel" in hilo.error("run", "calls.jax", "--input=2xf32=1")


def test_inspect_says_what_goes_to_the_engine_unchanged(hilo):
    text = Path("add.mlir").read_text()
    Path("other.mlir").write_text(text.replace("stablehlo.add", "mhlo.add"))
    Path("future.mlir").write_text(text.replace("stablehlo.add", "stablehlo.teleport"))
    hilo("run", "other.mlir", "--input=2x2xf32=3", "--input=f32=2", "--expect=2x2xf32=5")
    printed = hilo("inspect", "other.mlir").stdout
    assert "goes to the engine unchanged" in printed and "2 arguments" in printed
    done = hilo("inspect", "future.mlir", status=1)
    assert "goes to the engine unchanged" in done.stdout and "stablehlo.teleport" in done.stderr


def canonical(text):
    with mlir.make_ir_context():
        return ir.Module.parse(text).operation.get_asm(enable_debug_info=False)


def test_convert_writes_the_module_that_jax_reads(hilo, exported):
    made = exported("n, 2")
    hilo("convert", "model.jax", "-o", "model.mlir")
    hilo("convert", "model.jax", "-o", "vjp.mlir", "--function", "vjp")
    assert canonical(Path("model.mlir").read_text()) == canonical(made.mlir_module())
    assert canonical(Path("vjp.mlir").read_text()) == canonical(made.vjp().mlir_module())
    assert hilo("convert", "model.jax", "-o", "/dev/stdout").stdout == Path("model.mlir").read_text()


def test_convert_for_a_stated_release(hilo):
    Path("new.jax").write_bytes(export.export(jax.jit(jnp.tan))(np.float32(1)).serialize())
    for flags, op in ([], "stablehlo.tan"), (["--stablehlo-version=1.0.0"], "chlo.tan"):
        hilo("convert", "new.jax", "-o", "out.mlir", *flags)
        assert f'"{op}"' in Path("out.mlir").read_text()
        hilo("run", "out.mlir", "--input=f32=1", f"--expect=f32={np.tan(1)}")
    Path("f8.mlir").write_text(Path("add.mlir").read_text().replace("f32", "f8E3M4"))
    message = hilo.error("convert", "f8.mlir", "-o", "bad.mlir", "--stablehlo-version=1.0.0")
    assert "came with StableHLO 1.7.0, and cannot be written for StableHLO 1.0.0" in message
    assert "not a version" in hilo.error("convert", "new.jax", "-o", "bad.mlir", "--stablehlo-version", "new")
    assert "end its name in .mlir" in hilo.error("convert", "new.jax", "-o", "bad.mlirbc")
    assert not list(Path().glob("*bad*"))


def test_check_runs_an_export_of_any_platform_and_its_vjp(hilo):
    os.mkdir("case")
    made = export.export(jax.jit(lambda x: x * x), platforms=["tpu"])(np.float32(3))
    Path("case/program.jax").write_bytes(made.serialize(vjp_order=1))
    Path("case/program.mlir").write_text("not used")
    for name, value in {
        "input_0": 3,
        "expected_0": 9,
        "vjp_input_0": 3,
        "vjp_input_1": 1,
        "vjp_expected_0": 6,
    }.items():
        np.save(f"case/{name}", np.float32(value))
    hilo("check", "case")
    np.save("case/vjp_expected_0", np.float32(7))
    [cause] = failures_in(hilo("check", "case", status=1).stdout).values()
    assert cause.strip() == "vjp_expected_0.npy: got 6, expected 7"


def test_a_truncated_export(hilo, exported):
    exported()
    contents = Path("model.jax").read_bytes()
    for length in 10, 100, len(contents) // 2, len(contents) - 8:
        Path("cut.jax").write_bytes(contents[:length])
        assert "truncated" in hilo.error("run", "cut.jax", *IN_ORDER)
