"""Narrow element types against ml_dtypes, for every bit pattern and every rounding boundary."""

import ml_dtypes
import numpy as np
import pytest
from support.arrays import DTYPES

NARROW_FLOATS = [name for name, dtype in DTYPES.items() if "f" in name and dtype.itemsize <= 2]
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def every_value(name):
    dtype = DTYPES[name]
    return np.arange(2 ** ml_dtypes.finfo(dtype).bits).astype(f"u{dtype.itemsize}").view(dtype)


def assert_cast_agrees(tool, array, source, target):
    np.save("in.npy", array)
    tool("in.npy", "out.npy", wanted=source, cast=target)
    got = np.load("out.npy").view(DTYPES[target]).astype(np.float64)
    expected = array.astype(DTYPES[target]).astype(np.float64)
    same = np.where(np.isnan(expected), np.isnan(got), got.view(np.uint64) == expected.view(np.uint64))
    assert same.all(), f"{array[~same]} gave {got[~same]}, not {expected[~same]}"


@pytest.mark.parametrize("name", NARROW_FLOATS)
def test_every_bit_pattern_decodes(tool, name):
    assert_cast_agrees(tool, every_value(name), name, "f64")


@pytest.mark.parametrize("name", NARROW_FLOATS)
def test_every_value_and_tie_encodes(tool, name):
    values = every_value(name).astype(np.float64)
    steps = np.unique(abs(values[np.isfinite(values)]))
    steps = np.concatenate([[0], steps, [2 * steps[-1] - steps[-2], 2 * steps[-1], np.inf, np.nan]])
    ties = ((steps[1:] + steps[:-1]) / 2).astype(np.float32)
    points = np.concatenate([steps, ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf)]).astype(
        np.float32
    )
    assert_cast_agrees(tool, np.concatenate([points, -points]), "f32", name)


@pytest.mark.parametrize("name", ["i2", "i4", "ui2", "ui4"])
def test_narrow_integers_wrap(tool, name):
    wide = np.arange(-20, 20, dtype=np.int32)
    assert_cast_agrees(tool, wide.astype(DTYPES[name]), name, "i32")
    assert_cast_agrees(tool, wide, "i32", name)
    assert np.load("out.npy").tobytes() == wide.astype(DTYPES[name]).tobytes()
