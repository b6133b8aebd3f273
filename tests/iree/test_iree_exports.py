"""Programs that JAX exported, on IREE, against JAX's own results."""

import os
from pathlib import Path

import pytest

EXPORTS = Path(os.environ["HILO_TEST_SHARED_DIR"]) / "exports"
pytestmark = pytest.mark.skipif(not EXPORTS.exists(), reason=f"{EXPORTS} is absent")

# Those that IREE alone gets wrong or refuses, and one of each thing that the engine adds.
SAMPLE = ["adam_step", "conv_net", "int4", "linalg_eig", "multi_platform", "random_typed_key"]


def cases():
    if not os.environ.get("HILO_TEST_EVERYTHING"):
        return [EXPORTS / "jax-0.10.2" / name for name in SAMPLE]
    return [case for case in sorted(EXPORTS.glob("jax-*/*/")) if "sharded" not in case.name]


def test_every_case_for_one_device_passes_on_the_cpu(hilo):
    printed = hilo("check", *cases(), "--device=iree:local-task", timeout=3600).stdout
    assert printed == f"{len(cases())} passed, 0 failed, 0 skipped\n"


def test_an_export_for_the_cpu_runs_on_vulkan(hilo):
    printed = hilo("check", EXPORTS / "jax-0.10.2/linalg_cholesky", "--device=iree:vulkan").stdout
    assert printed == "1 passed, 0 failed, 0 skipped\n"
