"""StableHLO's dynamic programs give the same bits after Hilo's pass as after jaxlib's refinement."""

import os
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from jax._src.interpreters import mlir
from jaxlib.mlir import ir
from specializing import run, specialize

FOLDER = Path(os.environ["HILO_TEST_SHARED_DIR"]) / "stablehlo" / "dynamic"
pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason=f"{FOLDER} is absent")

# Every size argument and unknown dimension.
SIZE = 3


def seeded(random, tensor):
    shape = [SIZE if tensor.is_dynamic_dim(axis) else size for axis, size in enumerate(tensor.shape)]
    element = str(tensor.element_type)
    if element == "i1":
        return np.asarray(random.random(shape) < 0.5)
    if element[0] in "iu":
        dtype = element.replace("i", "int")
        return np.asarray(random.integers(0 if element[0] == "u" else -2, 6, shape)).astype(dtype)
    if element.startswith("complex"):
        number = random.normal(size=shape) + 1j * random.normal(size=shape)
        return np.asarray(number, np.complex64 if "f32" in element else np.complex128)
    dtype = ml_dtypes.bfloat16 if element == "bf16" else element.replace("f", "float")
    return np.asarray(random.normal(size=shape)).astype(dtype)


def refined_by_jaxlib(module, main, sizes, arrays):
    """Calls main from a function of static arguments, as JAX calls an export, and refines that."""
    inputs = [str(tensor) for tensor in main.type.inputs]
    results = ", ".join(map(str, main.type.results))
    statics = [ir.RankedTensorType.get(array.shape, mlir.dtype_to_ir_type(array.dtype)) for array in arrays]
    lines = [f"%v{i} = stablehlo.constant dense<{SIZE}> : tensor<i64>" for i in range(sizes)]
    for i, static in enumerate(statics, sizes):
        lines.append(f"%v{i} = stablehlo.convert %a{i} : ({static}) -> {inputs[i]}")
    returned = ", ".join(f"%r{i}" for i in range(len(main.type.results)))
    operands = ", ".join(f"%v{i}" for i in range(len(inputs)))
    lines.append(f"{returned} = func.call @dynamic_main({operands}) : ({', '.join(inputs)}) -> ({results})")
    lines.append(f"return {returned} : {results}")
    parameters = ", ".join(f"%a{i}: {static}" for i, static in enumerate(statics, sizes))
    caller = f"func.func public @main({parameters}) -> ({results}) {{ {' '.join(lines)} }}"
    functions = "\n".join(map(str, module.body)).replace("public @main", "private @dynamic_main")
    return str(mlir.refine_polymorphic_shapes(ir.Module.parse(f"{caller}\n{functions}")))


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.mlir")), ids=lambda path: path.stem)
def test_same_results_as_jaxlib(path):
    with mlir.make_ir_context(), ir.Location.unknown():
        module = ir.Module.parse(path.read_text())
        main = ir.SymbolTable(module.operation)["main"]
        inputs = list(main.type.inputs)
        sizes = next((i for i, tensor in enumerate(inputs) if str(tensor) != "tensor<i64>"), len(inputs))
        random = np.random.default_rng(0)
        arrays = [seeded(random, tensor) for tensor in inputs[sizes:]]
        reference = refined_by_jaxlib(module, main, sizes, arrays)

    actual = run(specialize(path, [f"i64={SIZE}"] * sizes, arrays), arrays)
    for got, wanted in zip(actual, run(reference, arrays), strict=True):
        assert (got.dtype, got.shape) == (wanted.dtype, wanted.shape)
        assert got.tobytes() == wanted.tobytes()
