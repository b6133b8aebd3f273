"""Seeded random programs give on IREE what they give on XLA. HILO_TEST_EVERYTHING runs ten times as many."""

import os

import pytest
from programs import FAMILIES, Dice
from running import Batch, assert_agree

ROUNDS = 10 if os.environ.get("HILO_TEST_EVERYTHING") else 1
CASES_PER_PROGRAM = 6
LACKING = {"iree:local-sync": (), "iree:vulkan": ("f64", "complex<f64>")}


@pytest.mark.parametrize("round", range(ROUNDS))
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("device", LACKING)
def test_a_family(device, family, round, tmp_path):
    seeds = range(round * CASES_PER_PROGRAM, (round + 1) * CASES_PER_PROGRAM)
    batch = Batch([family(Dice(seed, LACKING[device])) for seed in seeds], tmp_path)
    assert_agree(seeds, batch.run(device), batch.run("xla:cpu"))
