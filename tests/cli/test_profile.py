"""hilo bench --profile and --trace."""

import json
import os
import re
from collections import Counter
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

BRIEFLY = ("--seconds", "0.05")


@pytest.fixture
def factorings(hilo):
    """A program with three LAPACK calls in a loop, and one of another size."""

    def factor(small, large):
        def turn(_, x):
            return jnp.linalg.cholesky(x @ x.T + jnp.eye(3))

        return jax.lax.fori_loop(0, 3, turn, small), jnp.linalg.cholesky(large)

    Path("factor.jax").write_bytes(jax.export.export(jax.jit(factor))(jnp.eye(3), jnp.eye(5)).serialize())
    return "factor.jax"


def test_the_profile_counts_host_calls_by_target_and_types(hilo, factorings):
    profile = json.loads(hilo("bench", factorings, *BRIEFLY, "--profile", "--json").stdout)["profile"]
    rows = profile["host_calls"]
    assert {(row["name"], row["types"]): row["count"] for row in rows} == {
        ("lapack_spotrf_ffi", "3x3xf32 -> 3x3xf32, i32"): 3,
        ("lapack_spotrf_ffi", "5x5xf32 -> 5x5xf32, i32"): 1,
    }
    times = [row["time_ns"] for row in rows]
    assert times == sorted(times, reverse=True)
    assert max(times) - 1 <= profile["mean_ns"] - profile["engine_ns"] <= sum(times) + 1
    assert 0 < sum(row["engine_before_ns"] for row in rows) < profile["engine_ns"]

    printed = hilo("bench", factorings, *BRIEFLY, "--profile").stdout
    assert re.search(r"%  .* 3  .*lapack_spotrf_ffi +3x3xf32 ->", printed)


def test_a_program_with_no_host_call_is_all_the_engines(hilo):
    assert re.search(r"100\.0% .*\(engine\)\n$", hilo("bench", "add.mlir", *BRIEFLY, "--profile").stdout)
    assert "profile" not in json.loads(hilo("bench", "add.mlir", *BRIEFLY, "--json").stdout)


def test_the_trace_has_start_up_and_calls(hilo, factorings, tmp_path):
    awkward_name = os.fsdecode(b'"\\\n\xff.jax')
    os.rename(factorings, awkward_name)
    hilo(
        "bench", awkward_name, *BRIEFLY, "--trace", "t.json", env={"HILO_CACHE_DIR": str(tmp_path / "empty")}
    )
    events = json.loads(Path("t.json").read_text())["traceEvents"]
    counts = Counter(event["cat"] for event in events)
    assert counts["compile"] > 0 and counts["transfer"] == 2 and counts["host call"] == 4 * counts["run"]
    assert [event["ts"] for event in events] == sorted(event["ts"] for event in events)
    runs = [event for event in events if event["cat"] == "run"]
    assert {run["name"] for run in runs} == {'"\\\n\ufffd.jax'} and 2 <= len(runs) <= 101
    for event in events:
        if event["cat"] == "host call":
            assert any(run["ts"] <= event["ts"] <= run["ts"] + run["dur"] for run in runs)


def test_the_trace_shows_weights_being_prepared_and_a_bundle_being_loaded(hilo):
    weights = {"w": np.ones((3, 4), np.float32)}
    np.savez("w.npz", **weights)
    exported = jax.export.export(jax.jit(lambda weights, x: x + jnp.exp(weights["w"].T)))
    Path("add.jax").write_bytes(exported(weights, jnp.ones((4, 3))).serialize())
    hilo("compile", "add.jax", "--weights", "w.npz", "-o", "add.hilo")

    def traced(*arguments):
        hilo("bench", *arguments, "--seconds", "0", "--trace", "t.json")
        return {(each["cat"], each["name"]) for each in json.loads(Path("t.json").read_text())["traceEvents"]}

    both = {("compile", "read program"), ("compile", "load code"), ("prepare", "weights")}
    assert traced("add.jax", "--weights", "w.npz") > both | {("compile", "rewrite")}
    assert both < traced("add.hilo")


def test_a_trace_that_cannot_be_written_keeps_the_figures(hilo):
    done = hilo("bench", "add.mlir", *BRIEFLY, "--trace", "absent/t.json", status=1)
    assert "median" in done.stdout and "absent/t.json" in done.stderr
