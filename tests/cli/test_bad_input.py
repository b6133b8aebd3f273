"""Each mistake gets a message with its cause, the promised exit status, and no output file."""

import os
import random
import shutil
from pathlib import Path

import numpy as np
import pytest

RUN = ["run", "add.mlir", "--input", "2x2xf32=1", "--input", "f32=2"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "a command is needed"),
        (["rum"], "unknown command 'rum'"),
        (["run"], "PROGRAM is required"),
        (["cache"], "one of: info, clear"),
        (["compile", "add.mlir"], "--output is required"),
        ([*RUN, "--frobnicate"], "unknown flag '--frobnicate'"),
        ([*RUN, "x.npy"], "unexpected argument 'x.npy'"),
        ([*RUN, "--input"], "--input"),
        ([*RUN, "--rtol", "-1"], "not negative"),
        ([*RUN, "--atol", "0,1"], "'0,1'"),
        ([*RUN, "--xla-option", "fast"], "KEY=VALUE"),
        ([*RUN, "--set", "x.npy"], "NAME=ARRAY"),
        ([*RUN, "--set", "x=f32=one"], "'one'"),
        (["compile", "add.mlir", "-o", "a.hilo", "--shape", "8"], "NAME=SIZE"),
        (["compile", "add.mlir", "-o", "a.hilo", "--shape", "b=1,,8"], "'' is not a size"),
        (["compile", "add.mlir", "-o", "a.hilo", "--shape", "b=1,t=8"], "'t=8' is not a size"),
        ([*RUN, "--expect", "2x2xf32=1,2,3"], "takes 4 values"),
        ([*RUN, "--input", "2xq32=1"], "not a type"),
        ([*RUN, "--input", "f32=one"], "'one'"),
        ([*RUN, "--input", "i8=300"], "'300'"),
        ([*RUN, "--input", "i32=1.5"], "'1.5'"),
        ([*RUN, "--input", "1,2,3"], "literal"),
        (["run", "absent.mlir", "--input", "f32="], "literal"),
    ],
)
def test_a_malformed_command_line_is_status_2(hilo, arguments, words):
    assert words in hilo.error(*arguments, status=2)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["run", "absent.mlir"], "'absent.mlir': No such file"),
        (["run", "."], "Is a directory"),
        (["run", "/dev/zero"], "not a file"),
        (RUN[:4], "takes 2 arguments (arg0: 2x2xf32, arg1: f32), but got 1 input"),
        (RUN[:2], "but got 0 inputs; give one --input for each, or bind some with --weights"),
        ([*RUN, "--input", "f32=3"], "but got 3 inputs"),
        ([*RUN[:5], "absent.npy"], "'absent.npy': No such file"),
        ([*RUN[:5], "i32=2"], "argument 1 (arg1): expected f32, but got i32"),
        ([*RUN[:5], "1xf32=2"], "argument 1 (arg1): expected f32, but got 1xf32"),
        ([*RUN[:5], "100000x100000x1000xf32=2"], "expected f32, but got 100000x100000x1000xf32"),
        ([*RUN, "--expect", "f32=1", "--expect", "f32=1"], "has 1 result"),
        ([*RUN, "--output", "second.npy"], "2 output files"),
        ([*RUN, "--function", "other"], "no public function 'other'"),
        ([*RUN[:4], "--set", "rate=f32=1"], "'rate'"),
        ([*RUN[:2], "--set", "arg1=f32=1"], "--set leaves open 1 argument (arg0: 2x2xf32), but got 0 inputs"),
        ([*RUN[:2], "--set", "arg1=f32=1", "--set", "arg1=f32=2"], "set twice"),
        ([*RUN, "--device", "gpu"], "write one like xla:cpu"),
        ([*RUN, "--device", "xla:cpu:99"], "99"),
        ([*RUN, "--device", "xla:cpu?devices=0"], "'devices'"),
        ([*RUN, "--device", "xla:cpu?cpu_device_count=1.5"], "cpu_device_count"),
        ([*RUN, "--device", "pjrt:add.mlir"], "add.mlir"),
        ([*RUN, "--xla-option", "no_such_option=1"], "no_such_option"),
        ([*RUN, "--xla-option", "xla_cpu_prefer_vector_width=wide"], "xla_cpu_prefer_vector_width"),
    ],
)
def test_a_failed_run_is_status_1_and_writes_nothing(hilo, arguments, words):
    assert words in hilo.error(*arguments, "--output", "out.npy")
    assert os.listdir() == ["add.mlir"]


def test_an_output_that_cannot_be_written(hilo):
    assert "end its name in .npy" in hilo.error(*RUN, "--output", "out.csv")
    assert "No such file" in hilo.error(*RUN, "--output", "absent/out.npy")
    assert "end its name in .hilo" in hilo.error("compile", "add.mlir", "-o", "out.bin")
    assert os.listdir() == ["add.mlir"]


def test_bad_array_files(hilo):
    np.save("double.npy", 2.0)
    assert "got f64 from 'double.npy'; nothing is cast" in hilo.error(*RUN[:5], "double.npy")
    np.save("pickled.npy", np.array([{}], object))
    assert "pickled" in hilo.error(*RUN[:5], "pickled.npy")
    np.save("short.npy", np.zeros((2, 2), np.float32))
    os.truncate("short.npy", os.path.getsize("short.npy") - 1)
    assert "takes 16 bytes, but only 15 follow" in hilo.error(*RUN[:3], "short.npy", *RUN[4:])
    np.savez("two.npz", a=1, b=2)
    assert "holds 2 arrays" in hilo.error(*RUN[:5], "two.npz")
    assert "not StableHLO" in hilo.error("run", "double.npy")


def test_a_parse_error_has_its_line_and_column(hilo):
    Path("bad.mlir").write_text(Path("add.mlir").read_text().replace("%x, %wide", "%x, %typo"))
    assert "line 3, column 28" in hilo.error("run", "bad.mlir", *RUN[2:])


def test_a_call_of_a_function_with_no_body(hilo):
    Path("bodiless.mlir").write_text("""
        func.func private @elsewhere() -> tensor<f32>
        func.func @main() -> tensor<f32> {
          %0 = call @elsewhere() : () -> tensor<f32>
          return %0 : tensor<f32>
        }""")
    assert "calls 'elsewhere', which has no body" in hilo.error("run", "bodiless.mlir")


def test_a_recursive_function_is_an_error_and_not_a_crash(hilo):
    Path("loop.mlir").write_text("""
        func.func @main(%x: tensor<f32>) -> tensor<f32> {
          %y = call @again(%x) : (tensor<f32>) -> tensor<f32>
          return %y : tensor<f32>
        }
        func.func private @again(%x: tensor<f32>) -> tensor<f32> {
          %y = call @again(%x) : (tensor<f32>) -> tensor<f32>
          return %y : tensor<f32>
        }""")
    assert "recurs" in hilo.error("run", "loop.mlir", "--input", "f32=1")


def test_a_result_that_no_machine_can_hold(hilo):
    Path("huge.mlir").write_text("""
        func.func @main(%x: tensor<f32>) -> tensor<10000000x10000000xf32> {
          %y = stablehlo.broadcast_in_dim %x, dims = [] : (tensor<f32>) -> tensor<10000000x10000000xf32>
          return %y : tensor<10000000x10000000xf32>
        }""")
    assert "memory" in hilo.error("run", "huge.mlir", "--input", "f32=1").lower()


def test_a_truncated_or_altered_bundle(hilo):
    hilo("compile", "add.mlir", "-o", "add.hilo")
    bundle = Path("add.hilo").read_bytes()
    rng = random.Random(1)
    for _ in range(20):
        altered = bytearray(bundle)
        altered[rng.randrange(len(bundle))] ^= 1 << rng.randrange(8)
        for contents in altered, bundle[: rng.randrange(16, len(bundle))]:
            Path("bad.hilo").write_bytes(contents)
            assert "reading 'bad.hilo'" in hilo.error("run", "bad.hilo", *RUN[2:])


def test_an_unknown_flag_in_xla_flags_is_named(hilo):
    message = hilo.error(*RUN, env={"XLA_FLAGS": "--xla_no_such_flag=1"})
    assert "XLA_FLAGS" in message and "--xla_no_such_flag" in message


def test_a_missing_engine_says_where_hilo_looked_and_how_to_install_it(hilo, tmp_path):
    build = hilo.path.parents[1]
    shutil.copytree(build / "lib", "moved/lib", symlinks=True, ignore=shutil.ignore_patterns("engines"))
    os.mkdir("moved/bin")
    hilo.path = shutil.copy(hilo.path, "moved/bin")
    bare = {"PATH": "/no/programs", "HOME": str(tmp_path), "HILO_ENGINES_DIR": "/no/engines"}
    for arguments in RUN, ["devices"]:
        message = hilo.error(*arguments, env=bare)
        assert all(words in message for words in ["/no/engines", "moved/lib", "hilo engines install xla-cpu"])
    assert "FAILED" in hilo("doctor", status=1, env=bare).stdout
    hilo(*RUN, env=bare | {"HILO_ENGINES_DIR": str(build / "lib" / "hilo" / "engines")})
