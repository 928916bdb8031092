"""Files that releases have written must open in every later one. Add to tests/stored/; never rewrite it."""

import json
from pathlib import Path

import pytest

from mr_algos import load_model

STORED = Path(__file__).parent / "stored"
ROWS = STORED / "rows.csv"


@pytest.mark.parametrize("folder", sorted(STORED.glob("*-format-*")), ids=lambda folder: folder.name)
def test_a_stored_model_opens_whole_and_gives_its_old_answers(drive, folder):
    assert drive("predict", ROWS, "--model", folder).lines == (folder / "lines.txt").read_text().splitlines()
    assert json.loads(json.dumps(load_model(folder).saved())) == json.loads((folder / "model.json").read_text())


def test_stored_centres_read_back_exactly(drive):
    folder = STORED / "kmeans-format-1"
    options = "--categorical", "plan", "--impute", "mean", "--max-iter", 0
    assert drive("kmeans", ROWS, "--centres", folder / "centres.txt", *options).summary["centres"] == {
        name: [float(cell) for cell in cells.split(",")]
        for name, cells in (line.split(":") for line in (folder / "centres.txt").read_text().splitlines())
    }
