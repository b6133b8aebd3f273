"""hilo check: its rules of comparison, what it finds in folders, and files that crash or hang."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support.arrays import DTYPES
from support.check_output import failures_in
from support.processes import children_of, cpu_seconds, wait_until

ENDLESS = """
func.func @main() {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %never = stablehlo.while(%x = %zero) : tensor<f32>
  cond {
    %go = stablehlo.compare EQ, %x, %x : (tensor<f32>, tensor<f32>) -> tensor<i1>
    stablehlo.return %go : tensor<i1>
  } do {
    %next = stablehlo.cosine %x : tensor<f32>
    stablehlo.return %next : tensor<f32>
  }
  check.expect_eq %never, %zero : tensor<f32>
  return
}"""


def constant(array):
    name = next(name for name, dtype in DTYPES.items() if dtype == array.dtype)
    return f'dense<"0x{array.tobytes().hex()}"> : tensor<{array.size}x{name}>', f"tensor<{array.size}x{name}>"


def self_checking(check, actual, expected):
    """A program in the form of StableHLO's testdata, which computes `actual` by reversing its input."""
    (given, tensor), (wanted, _) = constant(actual[::-1]), constant(expected)
    if check.startswith("@"):
        check = (
            f"stablehlo.custom_call {check}(%2, %1) {{has_side_effect = true}} : ({tensor}, {tensor}) -> ()"
        )
    return f"""
        func.func public @main() -> {tensor} {{
          %0 = call @inputs() : () -> {tensor}
          %1 = call @expected() : () -> {tensor}
          %2 = stablehlo.reverse %0, dims = [0] : {tensor}
          {check.replace("TENSOR", tensor).replace("WANTED", wanted)}
          return %2 : {tensor}
        }}
        func.func private @inputs() -> {tensor} {{
          %0 = stablehlo.constant {given}
          return %0 : {tensor}
        }}
        func.func private @expected() -> {tensor} {{
          %0 = stablehlo.constant {wanted}
          return %0 : {tensor}
        }}"""


def steps_up(array, count):
    for _ in range(count):
        array = np.nextafter(array, array.dtype.type(np.inf))
    return array


def f32(*values):
    return np.float32(values)


GOOD = self_checking("@check.expect_eq", f32(1, 2), f32(1, 2))
EQ, CLOSE, ALMOST = "@check.expect_eq", "@check.expect_close", "@check.expect_almost_eq"
TWO = "(%2, %1) {} : (TENSOR, TENSOR) -> ()"
VERDICT = "%3 = stablehlo.custom_call @check.eq(%2, %1) : (TENSOR, TENSOR) -> tensor<i1>"
AT_LEAST_TWO = '"check.expect_close"' + TWO.format(
    "{min_ulp_difference = 2 : ui64, max_ulp_difference = 5 : ui64}"
)
# A check, the actual and the expected value, and a part of the failure's message or None for a pass.
COMPARISONS = [
    (EQ, f32(0, np.inf), f32(-0.0, np.inf), None),
    (EQ, f32(1, np.nan), f32(1, np.nan), "at [1], got nan, expected nan"),
    (EQ, f32(0, 0), f32(0, 1e-45), "off by 1 ULP"),
    (EQ, np.int64([2**62, 1]), np.int64([2**62 + 1, 1]), "1 of 2 elements differs"),
    (ALMOST, np.uint8([1, 2]), np.uint8([1, 3]), "got 2, expected 3"),
    (ALMOST, f32(np.nan, 1, 1e6), f32(np.nan, 1.0009, 1e6), None),
    (ALMOST, f32(1, 1e6), f32(1.0011, 1e6 + 1), "2 of 2 elements are not within 0.001; worst at [1]"),
    (ALMOST, np.complex64([0]), np.complex64([0.0009 + 0.0009j]), None),
    (CLOSE, np.complex64([1e6 + 1j]), np.complex64([1e6 + 1.001j]), "1 of 1 element is not within 3 ULP"),
    (CLOSE, f32(np.nan, -np.inf), f32(np.nan, -np.inf), None),
    (CLOSE, f32(np.finfo("f4").max), f32(np.inf), "expected inf"),
    (CLOSE, f32(np.nan), f32(1), "got nan"),
    ("check.expect_eq_const %2, WANTED", f32(1, 2), f32(1, 2), None),
    ("check.expect_eq_const %2, WANTED", f32(1, 2), f32(2, 1), "check.expect_eq_const at line 6"),
    ("check.expect_almost_eq_const %2, WANTED", f32(1), f32(1.0002), "not within 0.0001"),
    ('"check.expect_almost_eq"' + TWO.format("{tolerance = 0.5 : f64}"), f32(1), f32(1.4), None),
    ('"check.expect_close"' + TWO.format(""), f32(1), steps_up(f32(1), 2), "not within 1 ULP"),
    (AT_LEAST_TWO, f32(1), steps_up(f32(1), 5), None),
    (AT_LEAST_TWO, f32(1), steps_up(f32(1), 1), "not 2 to 5 ULP away"),
    ("check.expect_eq %2, %0 : TENSOR", f32(1, 2, 1), f32(0, 0, 0), None),
    ("check.expect_eq %0, %2 : TENSOR", f32(1, 2, 3), f32(0, 0, 0), "got 3, expected 1"),
    (VERDICT, f32(1), f32(1.00005), None),
    (VERDICT, f32(1), f32(1.0002), "not within 0.0001"),
    ("@check.expect_luck", f32(1), f32(1), "'check.expect_luck' is not a check"),
]
for dtype in DTYPES["bf16"], DTYPES["f16"], DTYPES["f32"], DTYPES["f64"]:
    # Across zero, across a power of two, and among negative numbers.
    starts = -steps_up(np.array([0, -2, 100], dtype), 1)
    COMPARISONS.append((CLOSE, starts, steps_up(starts, 3), None))
    COMPARISONS.append((CLOSE, starts, steps_up(starts, 4), "3 of 3 elements are not within 3 ULP"))


def test_the_rules_of_comparison(hilo):
    os.mkdir("all")
    for i, (check, actual, expected, _) in enumerate(COMPARISONS):
        Path(f"all/{i}.mlir").write_text(self_checking(check, actual, expected))
    printed = hilo("check", "all", status=1).stdout
    failures = failures_in(printed)
    for i, (*comparison, words) in enumerate(COMPARISONS):
        cause = failures.get(f"all/{i}.mlir")
        assert cause is None if words is None else words in cause, (comparison, cause)
    assert printed.endswith(
        f"\n{len(COMPARISONS) - len(failures)} passed, {len(failures)} failed, 0 skipped\n"
    )


def test_inputs_reach_the_engine_as_arguments_and_expected_values_not_at_all(hilo):
    Path("good.mlir").write_text(self_checking(ALMOST, f32(12345, 2), f32(12345, 2.0005)))
    hilo("check", "good.mlir", env={"XLA_FLAGS": "--xla_dump_to=dump"})
    [compiled] = [file.read_text() for file in Path("dump").glob("*cpu_after_optimizations.txt")]
    assert "parameter(0)" in compiled and "reverse(" in compiled and "12345" not in compiled


def test_checks_inside_calls_run_and_those_inside_branches_are_refused(hilo):
    program = """
        func.func private @expect_two(%x: tensor<i32>) {
          check.expect_eq_const %x, dense<2> : tensor<i32>
          return
        }
        func.func @main() {
          %one = stablehlo.constant dense<1> : tensor<i32>
          %two = stablehlo.add %one, %one : tensor<i32>
          call @expect_two(%two) : (tensor<i32>) -> ()
          MORE
          return
        }"""
    call = "func.call @expect_two(%one) : (tensor<i32>) -> ()"
    branch = f'%r = "stablehlo.case"(%one) ({{ {call}\n stablehlo.return %one : tensor<i32> }})'
    for name, more in {
        "once": "",
        "twice": call,
        "branch": branch + " : (tensor<i32>) -> tensor<i32>",
    }.items():
        Path(name).write_text(program.replace("MORE", more))
    failures = failures_in(hilo("check", "once", "twice", "branch", status=1).stdout)
    assert list(failures) == ["twice", "branch"]
    assert "got 1, expected 2" in failures["twice"] and "inside stablehlo.case" in failures["branch"]


def test_files_that_cannot_pass(hilo):
    Path("good.mlir").write_text(GOOD)
    Path("unused.mlir").write_text(
        GOOD.replace("public @main", "private @other") + "func.func @main() { return }"
    )
    Path("cut.mlir").write_text(GOOD[:200])
    printed = hilo("check", ".", "good.mlir", "absent.mlir", status=1).stdout
    failures = failures_in(printed)
    assert "no check ran" in failures["./add.mlir"] and "no check ran" in failures["./unused.mlir"]
    assert "line 5" in failures["./cut.mlir"] and "No such file" in failures["absent.mlir"]
    assert printed.endswith("\n1 passed, 4 failed, 0 skipped\n")


def test_status_is_0_only_if_something_passed(hilo):
    os.makedirs("tree/deep")
    os.symlink("..", "tree/deep/loop")
    assert hilo("check", "tree", status=1).stdout == "0 passed, 0 failed, 0 skipped\n"
    Path("tree/deep/good.mlir").write_text(GOOD)
    assert hilo("check", "tree").stdout == "1 passed, 0 failed, 0 skipped\n"
    assert "xla:cpu:99" in hilo.error("check", "tree", "--device", "xla:cpu:99")
    assert "PATH is required" in hilo.error("check", status=2)


def test_a_hang_costs_one_file(hilo):
    Path("endless.mlir").write_text(ENDLESS)
    printed = hilo("check", "endless.mlir", "--time-limit", "0.5", status=1).stdout
    assert "time limit of 0.5 s" in failures_in(printed)["endless.mlir"]


def test_a_crash_costs_one_file(hilo):
    Path("endless.mlir").write_text(ENDLESS)
    Path("good.mlir").write_text(GOOD)
    command = subprocess.Popen(
        [hilo.path, "check", "endless.mlir", "good.mlir"], stdout=subprocess.PIPE, text=True
    )
    wait_until(lambda: children_of(command.pid))
    [runner] = children_of(command.pid)
    wait_until(lambda: any(cpu_seconds(child) > 1 for child in children_of(runner)))
    os.kill(max(children_of(runner), key=cpu_seconds), signal.SIGABRT)
    printed, _ = command.communicate(timeout=300)
    assert "crashed (Aborted)" in failures_in(printed)["endless.mlir"]
    assert command.returncode == 1 and printed.endswith("\n1 passed, 1 failed, 0 skipped\n")


@pytest.fixture
def case(hilo):
    os.mkdir("case")
    shutil.copy("add.mlir", "case/program.mlir")
    for name, array in {"input_0": np.eye(2), "input_1": 1, "expected_0": np.eye(2) + 1}.items():
        np.save(f"case/{name}.npy", np.float32(array))


@pytest.mark.usefixtures("case")
def test_a_case_folder(hilo):
    assert (
        hilo("check", "case").stdout
        == hilo("check", "case/program.mlir").stdout
        == "1 passed, 0 failed, 0 skipped\n"
    )
    np.save("case/expected_0.npy", np.float32([[2, 1], [1, 2.001]]))
    assert "expected_0.npy: 1 of 4 elements differs" in hilo("check", "case", status=1).stdout
    os.remove("case/input_1.npy")
    assert "1 input_N.npy file for 2 arguments" in hilo("check", "case", status=1).stdout
    os.remove("case/expected_0.npy")
    assert "no check ran" in hilo("check", "case", status=1).stdout


@pytest.mark.usefixtures("case")
def test_a_case_for_more_devices_than_there_are_is_skipped(hilo):
    text = Path("add.mlir").read_text()
    Path("case/program.mlir").write_text(f"module attributes {{mhlo.num_partitions = 4096 : i32}} {{{text}}}")
    printed = hilo("check", "case", status=1).stdout
    assert "needs 4096 devices" in printed and printed.endswith("\n0 passed, 0 failed, 1 skipped\n")
