"""Saved models: predict, load_model, next month's run, and going on after an interruption."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mr_algos import DataError, load_model
from mr_algos.kmeans.tracks import Passes

SAMPLE = Path(__file__).parents[2] / "sample_data"
MAY = "id,age,income,plan\na,20,50000,basic\nb,60,52000,plus\nc,22,58000,basic\nd,58,60000,plus\ne,21,,basic\n"
OPTIONS = ("-k", 2, "--scale", "zscore", "--impute", "mean", "--categorical", "plan")


@pytest.fixture
def may(drive, write):
    return drive("kmeans", write("may.csv", MAY), *OPTIONS)


def test_predict_repeats_the_runs_own_lines(drive, write, may):
    again = drive("predict", write("again.csv", MAY), "--model", may.folder / "model.json")
    assert again.lines == may.lines == ["a\tc1", "b\tc2", "c\tc1", "d\tc2", "e\tc1"]
    assert again.summary["inertia"] == may.summary["inertia"]


@pytest.mark.parametrize(
    "june",
    [
        "Plan,note,INCOME,age\nplus,x,55000,61\nnew,y,,19\n",
        "61,55000,plus\n19,,new\n",
        "p,61,55000,plus\nq,19,,new\n",
    ],
)
def test_predict_matches_columns_by_name_or_else_by_place(drive, write, may, june):
    assert drive("predict", write("june.csv", june), "--model", may.folder).results == ["c2", "c1"]


def test_predict_names_a_column_that_is_lacking(drive, write, may):
    assert "income" in drive("predict", write("june.csv", "age,plan\n1,plus\n"), "--model", may.folder, status=1).err


def test_predict_scores_a_label_that_the_model_never_saw(drive, write):
    model = drive("kmeans", write("rows", "0,0\n0,1\n9,9\n"), "-k", 2).folder
    summary = drive("predict", write("new", "7,0,0\n7,1,1\n8,9,8\n"), "--model", model, "--label", 1).summary
    assert summary["adjusted_rand_index"] == 1


def test_loaded_model_predicts_frames_and_arrays(may):
    model = load_model(may.folder / "model.json")
    frame = pd.DataFrame({"plan": ["plus", "basic"], "income": [55000, None], "age": [61, 19], "other": [[], {}]})
    assert model.predict(frame).tolist() == ["c2", "c1"]
    assert model.predict([[61, 55000, "plus"], [19, np.nan, "basic"]]).tolist() == ["c2", "c1"]
    assert model.predict(frame[:0]).tolist() == []


@pytest.mark.parametrize(
    ("rows", "cause"),
    [([[1, 2, 3]], "shape"), ([[1, np.nan]], "y is missing"), ([[1, "two"]], "y is not a number"), ({"x": [1]}, "y")],
)
def test_loaded_model_refuses_bad_rows(drive, write, rows, cause):
    model = load_model(drive("kmeans", write("rows", "x,y\n0,0\n9,9\n"), "-k", 2).folder)
    with pytest.raises(DataError, match=cause):
        model.predict(rows)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 99}, "later release"),
        ({"algorithm": "os"}, "not a whole model"),
        ({"scaled_centres": {"c1": [1]}}, "centres do not match"),
        ({"scaling": []}, "scaling does not match"),
        ({"metric": "hamming"}, "metric"),
        ({"schema": None}, "not a whole model"),
    ],
)
def test_damaged_model_is_refused(drive, write, may, change, cause):
    model = write("model.json", json.dumps(json.loads((may.folder / "model.json").read_text()) | change))
    assert cause in drive("predict", write("june.csv", MAY), "--model", model, status=1).err


def test_next_months_run_keeps_names_columns_and_scaling_and_says_how_far_centres_moved(drive, write):
    # Scaled by May's range of 10, "young" moves from 0 to 0.2. Were the scaling learnt again, it would not.
    seeds = write("seeds", "old:10\nyoung:0\n")
    may = drive("kmeans", write("may", "x,z\n0,1\n10,5\n"), "--features", "x", "--scale", "minmax", "--centres", seeds)
    june = drive("kmeans", write("june", "z,x\n7,2\n0,2\n3,10\n"), "--centres", may.folder / "model.json").summary
    assert (june["centres"], june["moved"]) == ({"old": [10], "young": [2]}, {"old": 0, "young": 0.2})


def test_centres_txt_is_in_the_inputs_units_and_reads_back(drive, write, may):
    text = may.folder / "centres.txt"
    assert np.allclose([float(cell) for cell in text.read_text().split("\n")[1][3:].split(",")], [59, 56000, 0, 1])
    again = drive("kmeans", write("again.csv", MAY), *OPTIONS, "--centres", text)
    assert again.lines == may.lines
    assert max(again.summary["moved"].values()) < 1e-12


def test_interrupted_run_says_how_to_go_on(drive, monkeypatch, tmp_path):
    arguments, run = (SAMPLE / "points.txt", "--centres"), Passes._run

    def stop_after_two(passes, *more):
        if passes.tracks[0].iterations == 2:
            raise KeyboardInterrupt
        return run(passes, *more)

    with monkeypatch.context() as patch:
        patch.setattr(Passes, "_run", stop_after_two)
        patch.setattr("tempfile.tempdir", str(tmp_path))
        stopped = drive("kmeans", *arguments, SAMPLE / "centres.txt", status=130)
    assert not stopped.folder.exists()
    resumed = drive("kmeans", *arguments, *re.search(r"use --centres (.*)", stopped.err)[1].split()).summary
    assert resumed["centres"] == drive("kmeans", *arguments, SAMPLE / "centres.txt").summary["centres"]
    assert resumed["iterations"] == 5
