"""Modules in IREE's own format, to and from IREE's own tools."""

import json
import struct
import subprocess
import zipfile
from pathlib import Path

import jax
import numpy as np
import pytest

LIBRARY = """
util.global private mutable @total = dense<0> : tensor<i32>
func.func @scale(%x: tensor<2xui8>, %by: tensor<2xui8>) -> tensor<2xui8> {
  %y = stablehlo.multiply %x, %by : tensor<2xui8>
  return %y : tensor<2xui8>
}
func.func @twice(%x: tensor<?x2xf32>) -> tensor<?x2xf32> {
  %y = stablehlo.concatenate %x, %x, dim = 0 : (tensor<?x2xf32>, tensor<?x2xf32>) -> tensor<?x2xf32>
  return %y : tensor<?x2xf32>
}
func.func @count(%step: tensor<i32>) -> tensor<i32> {
  %old = util.global.load @total : tensor<i32>
  %new = stablehlo.add %old, %step : tensor<i32>
  util.global.store %new, @total : tensor<i32>
  return %new : tensor<i32>
}
func.func @scalar(%x: i32) -> i32 { return %x : i32 }
"""

TWO_FUNCTIONS = """
func.func private @helper(%x: tensor<2xf64>) -> tensor<2xf64> {
  %y = stablehlo.multiply %x, %x : tensor<2xf64>
  return %y : tensor<2xf64>
}
func.func @main(%x: tensor<2xf64>) -> tensor<2xf64> {
  %y = call @helper(%x) : (tensor<2xf64>) -> tensor<2xf64>
  return %y : tensor<2xf64>
}
func.func @cube(%x: tensor<2xf64>) -> tensor<2xf64> {
  %y = call @helper(%x) : (tensor<2xf64>) -> tensor<2xf64>
  %z = stablehlo.multiply %x, %y : tensor<2xf64>
  return %z : tensor<2xf64>
}
"""


@pytest.fixture(scope="module")
def library(wheels, tmp_path_factory):
    """Made by iree-compile alone, with no zip around it, so that a test can alter it."""
    path = tmp_path_factory.mktemp("vmfb") / "library.vmfb"
    flags = ["--iree-hal-target-backends=llvm-cpu", "--iree-vm-emit-polyglot-zip=false", "-", "-o", path]
    compiler = wheels / "compiler/_mlir_libs/iree-compile"
    subprocess.run(
        [compiler, "--iree-llvmcpu-target-cpu=generic", *flags], input=LIBRARY.encode(), check=True
    )
    return path


def run_module(wheels, *flags):
    command = [wheels / "_runtime_libs/iree-run-module", "--device=local-sync", *flags]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_any_function_of_iree_compiles_module_runs(hilo, library):
    hilo("run", library, "--function=scale", "--input=2xi8=3,100", "--input=2xi8=2", "--expect=2xui8=6,200")
    hilo("run", library, "--function=count", "--input=i32=5", "--expect=i32=5")
    hilo("run", library, "--function=twice", "--input=1x2xf32=1,2", "--expect=2x2xf32=1,2,1,2")
    hilo("run", library, "--function=twice", "--input=3x2xf32=7", "--expect=6x2xf32=7")


def test_what_cannot_be_called_is_named(hilo, library):
    assert "scale" in hilo.error("run", library)
    assert "no public function 'other'" in hilo.error("run", library, "--function=other")
    assert "'i32'" in hilo.error("run", library, "--function=scalar", "--input=i32=1")
    assert "3" in hilo.error("run", library, "--function=twice", "--input=1x3xf32=1")


@pytest.mark.parametrize(("major", "age"), [(15, "an older"), (18, "a newer")])
def test_a_module_of_another_release_is_refused(hilo, library, major, age):
    file = bytearray(library.read_bytes())
    table = 4 + struct.unpack_from("<I", file, 4)[0]
    fields = table - struct.unpack_from("<i", file, table)[0]
    version = table + struct.unpack_from("<H", file, fields + 4 + 2 * 13)[0]
    struct.pack_into("<I", file, version, major << 16)
    Path("other.vmfb").write_bytes(file)
    assert f"compiled by {age} release of IREE" in hilo.error("run", "other.vmfb", "--function=count")


@pytest.mark.parametrize("item", [b"", b"x", b"%input0", b"%input0:"])
def test_an_argument_that_is_recorded_with_no_type_is_damage(hilo, library, item):
    recorded = b"%input0: tensor<i32>"
    Path("other.vmfb").write_bytes(library.read_bytes().replace(recorded, item.ljust(len(recorded))))
    assert "types is damaged" in hilo.error("run", "other.vmfb", "--function=count", "--input=i32=1")


def test_iree_run_module_runs_each_function_of_ours(hilo, wheels):
    Path("two.mlir").write_text(TWO_FUNCTIONS)
    hilo("compile", "two.mlir", "-o", "two.vmfb", "--iree-flag", "--iree-opt-level=O1")
    for function, expected in ("main", "4 9"), ("cube", "8 27"):
        printed = run_module(wheels, "--module=two.vmfb", f"--function={function}", "--input=2xf64=2,3")
        assert f"2xf64={expected}" in printed
    described = json.loads(hilo("inspect", "two.vmfb", "--json").stdout)
    assert [function["name"] for function in described["functions"]] == ["main", "cube"]


def test_an_export_stands_alone_with_its_weights_at_one_shape(hilo, wheels):
    weights = {"w": np.arange(6, dtype=np.float32).reshape(3, 2), "unused": np.ones(1, np.float32)}
    x = np.linspace(-1, 1, 12, dtype=np.float32).reshape(4, 3)
    model = jax.jit(lambda weights, x: jax.nn.relu(x @ weights["w"]))
    rows = jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, 3"), np.float32)
    Path("model.jax").write_bytes(
        jax.export.export(model, platforms=["tpu", "cpu"])(weights, rows).serialize()
    )
    np.savez("weights.npz", **weights)
    np.save("x.npy", x)

    compile = ["compile", "model.jax", "--weights=weights.npz", "-o", "model.vmfb"]
    assert "one size" in hilo.error(*compile, "--shape=b=1,4")
    hilo(*compile, "--shape=b=4")
    run_module(wheels, "--module=model.vmfb", "--function=main", "--input=@x.npy", "--output=@y.npy")
    np.testing.assert_allclose(np.load("y.npy"), model(weights, x), rtol=1e-6, atol=1e-6)


def is_elf_for(machine):
    return lambda code: b"\x7fELF" in code and code[code.index(b"\x7fELF") + 18] == machine


@pytest.mark.parametrize(
    ("target", "is_its_code"),
    [
        ("aarch64", is_elf_for(183)),
        ("riscv64", is_elf_for(243)),
        ("wasm32", lambda code: code.startswith(b"\0asm")),
        ("metal", lambda code: b"#include <metal_stdlib>" in code),
        ("vulkan:rdna3", lambda code: struct.pack("<I", 0x07230203) in code),
        ("cuda:sm_86", lambda code: b".target sm_86" in code),
        ("hip", lambda code: is_elf_for(224)(code) and b"gfx942" in code),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_target_gets_its_own_kind_of_code(hilo, target, is_its_code):
    hilo("compile", "add.mlir", "-o", "add.vmfb", "--target", target)
    with zipfile.ZipFile("add.vmfb") as module:
        assert any(is_its_code(module.read(name)) for name in module.namelist())


def test_a_wrong_target_writes_nothing(hilo):
    assert "riscv64" in hilo.error("compile", "add.mlir", "-o", "add.vmfb", "--target=abacus")
    assert "abacus" in hilo.error("compile", "add.mlir", "-o", "add.vmfb", "--target=hip:abacus")
    assert "abacus" in hilo.error("compile", "add.mlir", "-o", "add.vmfb", "--target=aarch64:abacus")
    assert ".vmfb" in hilo.error("compile", "add.mlir", "-o", "add.hilo", "--target=cuda")
    assert "--target" in hilo.error("compile", "add.mlir", "-o", "add.vmfb", "--device=xla:cpu")
    assert not list(Path().glob("add.[vh]*"))
