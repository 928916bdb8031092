"""CLTree from file to result."""

import json
import sqlite3
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score, rand_score

from mr_algos.cltree import run
from mr_algos.cltree.summary import NO_STRUCTURE
from mr_algos.errors import DataError
from mr_algos.models import load_model
from tests.cltree import shapes

ROOT = Path(__file__).parents[2]
CUSTOMERS = ROOT / "sample_data" / "customers.csv"
FILES = ("model.json", "rules.txt", "rules.sql", "tree.dot")


@pytest.fixture
def mixed_file(tmp_path):
    """9,000 rows, of which some repeat, with text, missing cells and a label."""
    features, truth = shapes.mixed(7000, 0)
    frame = pd.DataFrame(features, columns=shapes.MIXED_NAMES).assign(label=truth)
    for name in shapes.MIXED_NAMES[:3]:
        frame[name] = name + frame[name].astype(int).astype(str)
    pd.concat([frame, frame[:2000]]).to_csv(tmp_path / "mixed.csv", index=False)
    return tmp_path / "mixed.csv"


def written(outcome):
    return outcome.lines, [(outcome.folder / name).read_text(encoding="utf-8") for name in FILES]


def test_with_no_input_it_finds_the_examples_three_kinds(drive):
    outcome = drive("cltree")
    assert "sample_data/" in outcome.err
    assert (outcome.summary["clusters"], outcome.summary["passes"]) == (3, 2)
    assert "2023-06-01 <= joined" in outcome.summary["rules"]["c3"]["rule"]
    assert (outcome.folder / "rules.txt").read_text() in outcome.err


@pytest.mark.parametrize(("sample", "cap", "passes"), [(50_000, 10**6, 2), (2000, 10**6, 3), (2000, 300, 4)])
def test_splits_and_memory_do_not_change_the_result(drive, mixed_file, monkeypatch, sample, cap, passes):
    monkeypatch.setattr(run, "SAMPLE_ROWS", sample)
    monkeypatch.setattr(run, "RANGE_ROWS", cap)
    one = drive("cltree", mixed_file, "--splits", 1)
    assert (one.summary["passes"], one.summary["clusters"]) == (passes, 4)
    assert sum(json.loads((one.folder / "model.json").read_text())["leaf_rows"]) == 9000
    assert written(drive("cltree", mixed_file, "--splits", 7, "--memory", 1)) == written(one)


def test_the_local_runner_gives_the_same_result(drive, mixed_file, monkeypatch):
    monkeypatch.setattr(run, "SAMPLE_ROWS", 2000)
    monkeypatch.setattr(run, "RANGE_ROWS", 300)
    options = mixed_file, "--random-seed", 5, "--criterion", "ratio"
    assert written(drive("cltree", *options, "-r", "local", "--splits", 2)) == written(drive("cltree", *options))


@pytest.mark.parametrize("job", ["mr_grow", "mr_count"])
def test_a_job_runs_by_itself(drive, job):
    command = [sys.executable, "-m", f"mr_algos.cltree.{job}", CUSTOMERS]
    printed = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    assert printed.splitlines() == drive("cltree", CUSTOMERS).lines


@pytest.mark.parametrize("options", [[], ["--no-noise"]])
def test_the_summary_describes_the_lines(drive, mixed_file, options):
    outcome, truth = drive("cltree", mixed_file, *options), pd.read_csv(mixed_file).label
    summary, sizes = outcome.summary, Counter(outcome.results)
    assert sizes.pop("noise", 0) == summary["noise"]
    assert (summary["noise"] == 0) == bool(options)
    assert {name: found["rows"] for name, found in summary["rules"].items()} == sizes
    assert summary["rand_index"] == pytest.approx(rand_score(truth, outcome.results))
    assert summary["adjusted_rand_index"] == pytest.approx(adjusted_rand_score(truth, outcome.results))
    right = pd.crosstab(np.array(outcome.results), truth).max(axis=1).sum()
    assert summary["train_error"] == pytest.approx(1 - right / len(truth))


@pytest.mark.parametrize("options", [[], ["--no-noise"]])
def test_the_saved_model_and_sql_repeat_the_labels(drive, options):
    outcome, frame = drive("cltree", CUSTOMERS, "--sql", "sqlite", *options), pd.read_csv(CUSTOMERS)
    assert load_model(outcome.folder).predict(frame).tolist() == outcome.results
    database = sqlite3.connect(":memory:")
    frame.to_sql("customers", database)
    query = f"SELECT {(outcome.folder / 'rules.sql').read_text()} FROM customers ORDER BY id"
    assert [label for (label,) in database.execute(query)] == outcome.results
    database.close()


def test_text_is_a_category_and_never_the_label(drive, write):
    rows = [("ab"[row % 2], "xy"[row % 2], row % 7) for row in range(200)]
    outcome = drive("cltree", write("t.csv", rows, ["kind", "place", "day"]))
    assert "rand_index" not in outcome.summary
    assert adjusted_rand_score([row[0] for row in rows], outcome.results) == 1


def test_codes_can_be_marked_as_categories(drive, write):
    random = np.random.default_rng(0)
    codes = random.choice([10, 20, 30, 40], 2000)
    rows = zip(codes, random.uniform(0, 1, 2000) + 5 * np.isin(codes, (10, 30)), strict=True)
    outcome = drive("cltree", write("t.csv", list(rows), ["shop", "x"]), "--categorical", "shop")
    assert adjusted_rand_score(np.isin(codes, (10, 30)), outcome.results) > 0.99


@pytest.mark.parametrize("rows", [np.random.default_rng(0).random((500, 3)), np.ones((20, 2)), [[1, 2]]])
def test_no_structure_is_said_in_words(drive, write, rows):
    outcome = drive("cltree", write("t.csv", rows))
    assert NO_STRUCTURE in outcome.err
    assert set(outcome.results) == {"noise"}
    assert load_model(outcome.folder).predict(rows).tolist() == outcome.results


def test_a_skipped_row_keeps_its_line(drive, write):
    path = write("t.csv", CUSTOMERS.read_text() + "1501,basic,Faro,old,1,1,2020-01-01,other\n")
    assert "line 1502" in drive("cltree", path, status=1).err
    assert drive("cltree", path, "--skip-bad-rows").lines == [*drive("cltree", CUSTOMERS).lines, "1501\t\\N"]


@pytest.mark.parametrize(
    "wrong", ["--criterion=gini", "--max-depth=0", "--min-y=5", "--min-y=nan", "--min-rd=-1%", "--min-rd=x", "--sql=a"]
)
def test_a_wrong_option_is_named(drive, wrong):
    assert wrong.split("=")[0] in drive("cltree", CUSTOMERS, wrong, status=2).err


def test_min_y_drops_smaller_clusters(drive):
    assert drive("cltree", CUSTOMERS, "--min-y", "25%").summary["clusters"] == 2


def test_too_many_features_are_refused(drive, write):
    wide = write("t.csv", np.random.default_rng(0).random((3, run.MOST_FEATURES + 1)))
    assert "--features" in drive("cltree", wide, status=1).err


@pytest.mark.parametrize(
    "damage",
    [
        lambda saved: saved["cuts"].pop(),
        lambda saved: saved["cuts"].append(None),
        lambda saved: saved["cuts"][0].__setitem__(0, 99),
        lambda saved: saved["cuts"].__setitem__(0, [0, 0, [999], 0]),
        lambda saved: saved["leaf_rows"].pop(),
        lambda saved: saved["leaf_clusters"].__setitem__(0, -7),
        lambda saved: saved["clusters"].clear(),
        lambda saved: saved["profiles"][0]["terms"].pop(),
        lambda saved: saved["axes"][0]["shares"].pop(),
        lambda saved: saved["axes"][-1].update(position=6),
        lambda saved: saved["axes"][-1].update(origin="a"),
    ],
)
def test_a_damaged_model_is_refused(drive, damage):
    path = drive("cltree", CUSTOMERS).folder / "model.json"
    saved = json.loads(path.read_text())
    damage(saved)
    path.write_text(json.dumps(saved))
    with pytest.raises(DataError, match="not a whole model"):
        load_model(path)
