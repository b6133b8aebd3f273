"""jaxlib as the referee: Hilo must find in bytecode the module that jaxlib finds, locations included."""

import io
import os
import re
import subprocess
from itertools import zip_longest
from pathlib import Path

import pytest
from jax._src.export.serialization_generated import Exported
from jax._src.interpreters import mlir
from jax._src.lib import _jax
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

SHARED = Path(os.environ["HILO_TEST_SHARED_DIR"])
TOOL = Path(os.environ["HILO_TEST_BUILD_DIR"]) / "tests" / "ir_reprint"
PROGRAMS = Path(__file__).parent / "programs"
# The first has version 0 of MLIR's format, and the next four have 1, 3, 4 and 6.
TARGETS = ["0.9.0", "0.10.0", "0.12.0", "0.14.0", "0.15.0", "1.0.0", "1.8.0", stablehlo.get_current_version()]

needs_shared = pytest.mark.skipif(not SHARED.exists(), reason=f"{SHARED} is absent")


@pytest.fixture(autouse=True)
def context():
    with mlir.make_ir_context() as made:
        made.allow_unregistered_dialects = True
        yield made


def generic(module, locations=False):
    """Without the lists of empty dictionaries that some functions have in place of no attributes."""
    text = module.operation.get_asm(print_generic_op_form=True, enable_debug_info=locations)
    return re.sub(r"(arg|res)_attrs = \[(\{\}(, )?)*\], ", "", text)


def deserialised(artifact):
    return stablehlo.deserialize_portable_artifact(ir.Context.current, artifact)


def portable(module, target):
    return _jax.mlir.serialize_portable_artifact(plain(module), target, True)


def plain(module, version=None):
    out = io.BytesIO()
    module.operation.write_bytecode(out, version)
    return out.getvalue()


def printed_by_hilo(folder, files):
    """What Hilo prints for each of `files`, which maps a name to bytes."""
    paths = [folder / str(index) for index in range(len(files))]
    for path, contents in zip(paths, files.values(), strict=True):
        path.write_bytes(contents)
    subprocess.run(
        [TOOL, "1.22.0", folder], input="\n".join(map(str, paths)), text=True, check=True, timeout=600
    )
    errors = {name: path.with_suffix(".error") for name, path in zip(files, paths, strict=True)}
    assert not {name: error.read_text() for name, error in errors.items() if error.exists()}
    return {name: path.with_suffix(".mlir").read_text() for name, path in zip(files, paths, strict=True)}


def without_aliases(text):
    """Names each location by its contents, since readers may differ in which equal ones they share."""
    names = {}

    def renamed(part):
        return re.sub(r"#loc\d*", lambda alias: names[alias[0]], part)

    definition = re.compile(r"^(#loc\d*) = (.*)\n", re.MULTILINE)
    for alias, contents in definition.findall(text):
        names[alias] = f"#{hash(renamed(contents)):x}"
    return renamed(definition.sub("", text))


def require_same(found, wanted, name):
    """Shows the first lines that differ; pytest's own comparison of two long texts takes minutes."""
    lines = zip_longest(without_aliases(found).splitlines(), without_aliases(wanted).splitlines())
    for number, (line, wanted_line) in enumerate(lines, 1):
        assert line == wanted_line, f"{name}, line {number}"


def check(folder, cases):
    """`cases` maps a name to bytecode and the module that it holds."""
    texts = {name: generic(module, locations=True).encode() for name, (_, module) in cases.items()}
    from_text = printed_by_hilo(folder, texts)
    from_bytecode = printed_by_hilo(folder, {name: bytecode for name, (bytecode, _) in cases.items()})
    for name, (_, module) in cases.items():
        require_same(generic(ir.Module.parse(from_bytecode[name])), generic(module), name)
        # jaxlib's parser makes up the locations that a text lacks, so only this comparison has them.
        require_same(from_bytecode[name], from_text[name], f"{name}, against the text reader")


def readable(artifacts):
    cases = {}
    for name, artifact in artifacts.items():
        try:
            cases[name] = artifact, deserialised(artifact)
        except (ValueError, ir.MLIRError):
            continue  # It has an op that is newer than this jaxlib.
    return cases


def exported_modules():
    """By the folder of each case."""
    paths = sorted(SHARED.glob("exports/*/*/program.jax"))
    return {
        path.parent: Exported.GetRootAs(path.read_bytes()).MlirModuleSerializedAsNumpy().tobytes()
        for path in paths
    }


@needs_shared
def test_every_op_of_every_release(tmp_path):
    cases = readable({path: path.read_bytes() for path in SHARED.glob("stablehlo/bytecode/every_op.*")})
    assert len(cases) >= 9
    check(tmp_path, cases)


@needs_shared
def test_exports(tmp_path):
    bare = {path: path.read_bytes() for path in SHARED.glob("exports/*/*/program.mlirbc")}
    cases = readable(exported_modules())
    assert len(bare) >= 24 and len(cases) >= 44
    check(tmp_path, cases | {path: (artifact, deserialised(artifact)) for path, artifact in bare.items()})


@needs_shared
def test_exports_match_the_text_that_their_own_release_printed(tmp_path):
    modules = {
        case: module for case, module in exported_modules().items() if (case / "program.mlir").exists()
    }
    assert any(b"custom_call_v2" in module for module in modules.values())
    from_text = printed_by_hilo(tmp_path, {case: (case / "program.mlir").read_bytes() for case in modules})
    for case, found in printed_by_hilo(tmp_path, modules).items():
        require_same(generic(ir.Module.parse(found)), generic(ir.Module.parse(from_text[case])), case)


@needs_shared
@pytest.mark.parametrize("target", TARGETS)
def test_a_sample_of_the_test_data(tmp_path, target):
    paths = sorted([*SHARED.glob("stablehlo/testdata/*.mlir"), *SHARED.glob("stablehlo/dynamic/*.mlir")])
    sample = paths[TARGETS.index(target) :: 32]
    cases = {}
    for path in sample:
        try:
            artifact = portable(ir.Module.parse(path.read_text()), target)
        except _jax.JaxRuntimeError:
            continue  # The target lacks one of its ops or types.
        cases[path] = artifact, deserialised(artifact)
    assert len(cases) > 0.8 * len(sample)
    check(tmp_path, cases)


@needs_shared
@pytest.mark.parametrize("version", range(7))
def test_every_op_as_plain_bytecode(tmp_path, version):
    module = deserialised((SHARED / "stablehlo/bytecode/every_op.1_15_0.mlirbc").read_bytes())
    check(tmp_path, {"every op": (plain(module, version), module)})


@pytest.mark.parametrize("name", ["attributes", "other_dialects", "shardy", "shardy_collectives"])
def test_plain_bytecode(tmp_path, name):
    module = ir.Module.parse((PROGRAMS / f"{name}.mlir").read_text())
    check(tmp_path, {name: (plain(module), module)})


def test_shardy_in_a_portable_artifact(tmp_path):
    artifact = portable(ir.Module.parse((PROGRAMS / "shardy.mlir").read_text()), TARGETS[-1])
    check(tmp_path, {"shardy": (artifact, deserialised(artifact))})


def test_an_array_of_floats_keeps_its_values(tmp_path):
    module = ir.Module.parse("module attributes {test.scales = array<f32: 1.5, -0.1, 0x7FC00001>} {}")
    printed = printed_by_hilo(tmp_path, {"floats": plain(module)})["floats"]
    assert generic(ir.Module.parse(printed)) == generic(module)


def test_a_resource_becomes_a_constant(tmp_path):
    def program(value):
        return f"""func.func @main() -> tensor<3xi16> {{
          %0 = stablehlo.constant {value} : tensor<3xi16>
          return %0 : tensor<3xi16>
        }}"""

    blobs = '{-# dialect_resources: {builtin: {weights: "0x40000000010002000300"}} #-}'
    texts = [program("dense_resource<weights>") + blobs, program("dense<[1, 2, 3]>")]
    found, wanted = printed_by_hilo(tmp_path, {text: plain(ir.Module.parse(text)) for text in texts}).values()
    assert "stablehlo.constant" in found and found == wanted
