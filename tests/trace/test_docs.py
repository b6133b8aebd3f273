"""The tables of docs/operations.md say what the library does."""

import os
from pathlib import Path

import numpy as np
from cases import op
from support.arrays import DTYPES

PAGE = Path(os.environ["HILO_TEST_SOURCE_DIR"]) / "docs" / "operations.md"
SPELLINGS = {"bool": "i1", "c64": "complex<f32>", "c128": "complex<f64>"}


def first_table(heading):
    """Its rows of cells, with the header first."""
    paragraphs = PAGE.read_text().split(f"\n## {heading}\n")[1].split("\n\n")
    header, _, *rows = next(each for each in paragraphs if each.startswith("|")).splitlines()
    return [[cell.strip(" `").replace("**", "") for cell in row.split("|")[1:-1]] for row in (header, *rows)]


def test_the_list_of_operations(tool):
    listed = [
        [name.strip("`"), *rest] for names, *rest in first_table("By name")[1:] for name in names.split(", ")
    ]
    assert sorted(listed) == tool.ask(None)


def test_the_table_of_promotion(tool):
    def empty(name):
        return np.zeros(0, DTYPES[SPELLINGS.get(name, name.replace("u", "ui"))])

    (_, *columns), *rows = first_table("Promotion")
    tool.check(
        op("concatenate", empty(first), empty(second)).gives(empty(result))
        for first, *results in rows
        for second, result in zip(columns, results, strict=True)
    )
