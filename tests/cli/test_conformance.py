"""StableHLO's own self-checking programs: a seeded sample, or all of them if HILO_TEST_EVERYTHING is set."""

import os
import random
from pathlib import Path

import pytest
from support.check_output import failures_in

TESTDATA = Path(os.environ["HILO_TEST_SHARED_DIR"]) / "stablehlo" / "testdata"
SAMPLE_SIZE = 150


def expected_failures():
    """By file: where it fails, and the words that the cause must hold."""
    lines = (Path(__file__).parents[1] / "expected_failures").read_text().splitlines()
    rows = [
        [field.strip() for field in line.split("|")] for line in lines if line and not line.startswith("#")
    ]
    return {name: (where, words) for name, where, words, _reason in rows}


@pytest.mark.skipif(not TESTDATA.exists(), reason=f"{TESTDATA} is absent")
def test_exactly_the_listed_programs_fail(hilo):
    expected = expected_failures()
    names = sorted(path.name for path in TESTDATA.glob("*.mlir"))
    if not os.environ.get("HILO_TEST_EVERYTHING"):
        names = sorted({*random.Random(1).sample(names, SAMPLE_SIZE), *expected})
    printed = hilo("check", *names, cwd=TESTDATA, status=1, timeout=3600).stdout
    failures = failures_in(printed)
    assert {name: cause for name, cause in failures.items() if name not in expected} == {}
    for name, (where, words) in expected.items():
        assert name in failures or where == "by processor", f"{name} passes: take it out of expected_failures"
        assert words in failures.get(name, words), f"{name} fails for another reason"
    assert printed.endswith(f"\n{len(names) - len(failures)} passed, {len(failures)} failed, 0 skipped\n")
