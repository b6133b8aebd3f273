"""What Hilo prints is the module that it read, with jaxlib's MLIR as the referee."""

import os
import subprocess
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax._src.interpreters import mlir
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo
from support.arrays import DTYPES, sample

PROGRAMS = Path(__file__).parent / "programs"
SHARED = Path(os.environ["HILO_TEST_SHARED_DIR"])


@pytest.fixture
def reprint(tmp_path):
    """Gives Hilo's text for each file or text, written for the StableHLO of jaxlib unless told otherwise."""

    def run(programs, version=None):
        paths = [tmp_path / f"in{n}" if isinstance(p, str) else p for n, p in enumerate(programs)]
        for path, program in zip(paths, programs, strict=True):
            if isinstance(program, str):
                path.write_text(program)
        tool = Path(os.environ["HILO_TEST_BUILD_DIR"]) / "tests" / "ir_reprint"
        command = [tool, version or stablehlo.get_current_version(), tmp_path]
        subprocess.run(command, input="\n".join(map(str, paths)), text=True, check=True, timeout=600)
        assert not {str(paths[int(error.stem)]): error.read_text() for error in tmp_path.glob("*.error")}
        return [(tmp_path / f"{n}.mlir").read_text() for n in range(len(paths))]

    return run


@pytest.fixture(scope="module")
def canonical():
    """Gives jaxlib's own text for a module."""
    context = mlir.make_ir_context()
    context.allow_unregistered_dialects = True

    def run(text, locations=False):
        module = ir.Module.parse(text, context)
        return module.operation.get_asm(
            print_generic_op_form=True, enable_debug_info=locations, use_local_scope=True
        )

    return run


@pytest.mark.parametrize("folder", ["stablehlo/testdata", "stablehlo/dynamic", "exports"])
def test_every_shared_text(reprint, canonical, folder):
    if not (SHARED / folder).is_dir():
        pytest.skip(f"{SHARED / folder} is absent")
    paths = sorted((SHARED / folder).rglob("*.mlir"))
    assert paths
    pairs = zip(paths, reprint(paths), strict=True)
    assert not [str(path) for path, text in pairs if canonical(text) != canonical(path.read_text())]


@pytest.mark.parametrize("name", ["attributes", "custom_forms", "locations", "shardy", "unreduced"])
def test_every_form_custom_and_generic(reprint, canonical, name):
    original = (PROGRAMS / f"{name}.mlir").read_text()
    generic = canonical(original)
    assert [canonical(text) for text in reprint([original, generic])] == [generic, generic]


def test_locations_are_kept(reprint, canonical):
    original = (PROGRAMS / "locations.mlir").read_text()
    assert canonical(reprint([original])[0], locations=True) == canonical(original, locations=True)


def test_a_program_straight_from_jax_keeps_its_locations(reprint, canonical):
    def model(weights, x):
        steps = jax.lax.scan(lambda h, w: (jnp.tanh(h @ w), h.argmax()), x, weights["layers"])[1]
        return jnp.sort(steps), jax.lax.top_k(jax.scipy.special.erf(x), 2), jnp.cumsum(x)

    original = (
        jax.jit(model).lower({"layers": np.ones((3, 4, 4), "f")}, np.ones(4, "f")).as_text(debug_info=True)
    )
    printed = reprint([original])[0]
    assert canonical(printed) == canonical(original)

    def places(text):
        """The location of each op that has one of its own, rather than its place in this text."""
        found = []
        module = ir.Module.parse(text, mlir.make_ir_context())
        module.operation.walk(lambda op: found.append(str(op.location)) or ir.WalkResult.ADVANCE)
        return [place for place in found if place != "loc(unknown)" and not place.startswith('loc("-"')]

    assert len(places(original)) > 20
    assert places(printed) == places(original)


def constant_of(elements, type_name):
    return f"func.func @main() {{ %0 = stablehlo.constant dense<{elements}> : tensor<{type_name}> return }}"


def test_constants_of_every_type_keep_their_bits(reprint, canonical):
    """Short constants are printed as numbers and long ones as hex, and both must be read back."""
    originals = [
        constant_of(f'"0x{sample(name, (count,)).tobytes().hex()}"', f"{count}x{name}")
        for name in DTYPES
        for count in (9, 64, 100, 333)
    ]
    originals.append(constant_of(f'"0x{sample("i1", (70001,)).tobytes().hex()}"', "70001xi1"))
    expected = [canonical(text) for text in originals]
    assert [canonical(text) for text in reprint(originals)] == expected
    assert [canonical(text) for text in reprint(expected)] == expected


def test_floats_of_any_bits_survive_as_decimals(reprint, canonical):
    rng = np.random.default_rng(3)
    originals = [
        constant_of(f'"0x{bits.hex()}"', f"64x{name}")
        for name, dtype in DTYPES.items()
        if name.startswith(("f8", "f16", "bf", "f32", "f64"))
        for bits in (
            [bytes(range(start, start + 64)) for start in range(0, 256, 64)]
            if dtype.itemsize == 1
            else [rng.bytes(64 * dtype.itemsize) for _ in range(100)]
        )
    ]
    expected = [canonical(text) for text in originals]
    assert [canonical(text) for text in reprint(originals)] == expected
    assert [canonical(text) for text in reprint(expected)] == expected
