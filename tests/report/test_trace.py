import re

import numpy as np
import pytest

from mr_algos.report.outline import outline


@pytest.fixture
def trace(drive, tmp_path):
    """Run a driver with --trace. Gives each file's text by its name after the pass, having checked them all."""

    def run(*arguments):
        outcome = drive(*arguments, "--trace", tmp_path / "trace")
        assert outcome.lines == drive(*arguments).lines
        files = {file.stem[4:]: file.read_text(encoding="utf-8") for file in sorted(tmp_path.glob("trace/0*"))}
        for text in files.values():
            assert not re.search(r" at 0x|array\(|[0-9a-f]{16}\b(?<![.\d]{17})|\x1b", text)
            assert max(map(len, text.split("\n"))) < 300
            assert len(text) < 100_000
        return files

    return run


def test_sort_plan_shows_the_secondary_sort(trace, write):
    train = write("train.csv", "id,x,label\n1,5,far\n2,1,near\n3,3,middle\n")
    files = trace("knn", write("new.csv", "id,x\nq,0\n"), "--train", train, "-k", 2, "--plan", "sort")
    assert files["MRKnnSort-step1-2-shuffle"].splitlines() == [
        "(query 0)\thead: q",
        "(query 0, distance 1.0, training row at 1)\tnear",
        "(query 0, distance 3.0, training row at 2)\tmiddle",
    ]
    assert files["MRKnnSort-step1-3-reduce"].startswith("q\tmiddle\n")
    assert "secondary sort" in files["MRKnnSort-about"]


def test_map_plan_has_no_shuffle(trace):
    files = trace("knn", "--plan", "map")
    assert files["MRKnnMap-step1-1-map"].startswith("1000\tc1\n1001\tc3\n")
    assert not any("shuffle" in name for name in files)


def test_join_shows_training_rows_ahead_of_queries(trace):
    files = trace("knn", "--plan", "join")
    shuffle = files["MRKnnJoin-step1-2-shuffle"]
    assert shuffle.startswith("(cell 0, ")
    assert shuffle.index("features: 24 x 2") < shuffle.index("features: 6 x 2")
    assert "features: 6 x 2" in files["MRKnnJoin-step1-1-map-task2"]
    assert files["MRKnnJoin-step3-3-reduce"].startswith("1000\tc1\n")


def test_kmeans_shows_seeds_sums_and_moves(trace, write):
    # The seeds are 5 and 10. Their rows sum to 0 + 2 + 7 and 10; then 7 changes sides, and the means are 1 and 8.5.
    files = trace("kmeans", write("rows.csv", "x\n0\n2\n7\n10\n"), "-k", 2, "--init", "range", "--chain", 2)
    assert "lows: [0]\n  highs: [10]" in files["MRSeeds-step1-3-reduce"]
    assert re.search(r"seeds: 2 x 1\s+\[5\]\s+\[10\]", files["MRSeeds-step2-3-reduce"])
    assert re.findall(r"^\(.*", files["MRIterate-step1-2-shuffle"], re.M) == ["(0, 0)\tCensus", "(0, 1)\tRows"]
    assert "sums: [9, 10]" in files["MRIterate-step1-1-map"]
    assert "[8.5]" in files["MRIterate-step2-3-reduce"]


def test_cltree_shows_categories_by_name_and_the_growing(trace, monkeypatch):
    monkeypatch.setattr("mr_algos.cltree.run.SAMPLE_ROWS", 500)
    monkeypatch.setattr("mr_algos.cltree.run.RANGE_ROWS", 200)
    files = trace("cltree")
    assert re.search(r"\[(basic|family|premium), ", files["MRSurvey-step1-1-map"])
    assert "Cut(axis: " in files["MRGrow-step1-3-reduce"]
    assert files["MRLabel-step1-1-map"].endswith("... and 1,451 more\n")  # 1,500 rows and a tally, less 50


def test_long_lines_and_control_characters_are_tamed(trace, write):
    rows = write("rows.csv", [[f"\x1b[2J{'x' * 5000}{n}", n] for n in range(9)], ["id", "x"])
    assert trace("kmeans", rows, "-k", 2)["MRLabel-step1-1-map"].startswith(r"\x1b[2Jxxx")


def test_a_second_trace_replaces_the_first_and_nothing_else(trace, tmp_path):
    trace("kmeans")
    (mine := tmp_path / "trace" / "notes.txt").write_text("mine")
    assert not any("MRIterate" in name for name in trace("knn"))
    assert mine.read_text() == "mine"


def test_outline_of_a_large_value_is_short():
    lines = outline([{"rows": np.ones((10_000, 500))}] * 1000)
    assert len(lines) <= 81
    assert "rows: 10,000 x 500" in lines[2]
    assert lines[3].strip() == "[1, 1, 1, 1, 1, 1, 1, 1, ... 500 in all]"
