"""The sentence similarity example, from its export script to its scores."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from similarity_cases import QUERY, SCORES, printed_scores


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("minilm")
    script = Path(os.environ["HILO_TEST_SOURCE_DIR"]) / "examples/similarity/export_minilm.py"
    subprocess.run([sys.executable, script, folder], check=True, timeout=600)
    yield folder
    (folder / "model.safetensors").unlink()  # pytest keeps its last few folders.


@pytest.mark.parametrize("count", [2, len(SCORES)], ids=["short", "padded and cut"])
def test_scores_are_those_of_transformers(example, folder, count):
    scores = printed_scores(example("similarity", folder, QUERY, *list(SCORES)[:count]))
    assert scores == pytest.approx(list(SCORES.values())[:count], abs=3e-5)


def test_bad_input_is_named(example, folder):
    assert "usage" in example("similarity", folder, QUERY, status=2)
    assert "absent" in example("similarity", folder / "absent", QUERY, QUERY, status=1)
    assert "not UTF-8" in example("similarity", folder, QUERY, b"caf\xe9", status=1)
