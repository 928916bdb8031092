"""Small cases worked by hand, and the original's example."""

import os
import subprocess
import sys

import numpy as np
import pytest

ORIGINAL = ["1000\tc1", "1001\tc3", "1003\tc1", "1004\tc1", "1005\tc3", "1006\tc2"]


@pytest.fixture(params=["map", "sort", "join"])
def classify(request, drive, write):
    def run(train, query, *options, status=0):
        parts = train if isinstance(train, tuple) else (train,)
        files = [write(f"train/part-{n}", part.replace(" ", "\n")) for n, part in enumerate(parts)]
        arguments = [write("query", f"{query}\n"), "--train", files[0].parent, "--plan", request.param]
        return drive("knn", *arguments, *options, status=status)

    return run


@pytest.mark.parametrize("runner", ["inline", "local"])
@pytest.mark.parametrize("plan", ["map", "sort"])
@pytest.mark.parametrize("k", [6, 4])
def test_original_example(drive, runner, plan, k):
    assert drive("knn", "-k", k, "--plan", plan, "-r", runner, folder=False).lines == ORIGINAL


def test_original_example_uses_the_secondary_sort(drive):
    outcome = drive("knn")
    assert "sample_data" in outcome.err
    assert outcome.summary["plan"] == "sort"


def test_job_runs_by_itself():
    command = [sys.executable, "-m", "mr_algos.knn.mr_sort", "sample_data/R.txt", "--train", "sample_data/S.txt"]
    assert subprocess.check_output(command, text=True).splitlines() == ORIGINAL


def test_original_distances(drive):
    cells = drive("knn", "--result", "neighbours", "-k", 4).lines[4].split("\t")
    assert cells[0] == "1005"
    assert cells[1::2] == ["303", "307", "304", "306"]
    assert cells[2::2] == ["2.596150997149434", "2.801785145224379", "2.8442925306655775", "3.0999999999999996"]


@pytest.mark.parametrize(
    ("train", "query", "k", "label"),
    [
        pytest.param("1,b 2,a 9,b", 0, 2, "a", id="smallest label wins a vote tie"),
        pytest.param("1,pear 2,fig 3,plum 4,apple", 0, 4, "apple", id="four-way tie"),
        pytest.param(("1,a 2,b -2,b", "2,a -2,a"), 0, 3, "b", id="earlier rows win across parts"),
        pytest.param("1700000000,a 1700000010,b", 1700000009, 1, "b", id="large offset"),
        pytest.param("16777216,a 16777217,b", 16777217, 1, "b", id="beyond single precision"),
        pytest.param(("0,a", "1,a", "5,b"), 4, 3, "a", id="a row in each file"),
        pytest.param("9,a 10,b 100,c", 0, 1, "a", id="distances sort as numbers"),
    ],
)
def test_hand_worked(classify, train, query, k, label):
    for splits in (1, 5):
        assert classify(train, query, "-k", k, "--splits", splits).results == [label]


@pytest.mark.parametrize("hash_seed", ["1", "2"])
def test_vote_tie_does_not_follow_hash_order(write, hash_seed):
    files = write("query", "0\n"), "--train", write("train", "1,pear\n2,fig\n3,plum\n4,apple\n")
    command = [sys.executable, "-m", "drivers.knn", *files, "-k", "4", "--plan", "sort", "-q"]
    assert subprocess.check_output(command, env=os.environ | {"PYTHONHASHSEED": hash_seed}) == b"0\tapple\n"


@pytest.mark.parametrize(("train", "fault"), [("1e50,a -2e50,b", "overflow"), ("1e-30,a 3e-31,b", "underflow")])
def test_a_power_that_would_make_rows_tie_is_refused(classify, train, fault):
    options = "-k", 1, "--metric", "minkowski", "--p", 20
    assert f"distances {fault} at --p 20" in classify(train, 0, *options, status=1).err
    assert classify("0,a 1,b", 0, *options).results == ["a"]


def test_smallest_k_wins_a_tie_and_balance_is_the_default_measure(classify):
    # k = 1 gets b and one a of three right; k = 3 and k = 4 always say a.
    train, queries = "0,a 1,a 2,a 10,b", "0,a\n9,a\n9,a\n10,b"
    assert classify(train, queries, "-k", "1,3,4").summary["k"] == 1
    assert classify(train, queries, "-k", "1,3,4", "--select", "accuracy").summary["k"] == 3


def test_mean_chooses_k_by_rmse(classify):
    # The estimates are 10, 15 and 40, for a true 16.
    outcome = classify("1,10 2,20 3,90", "0,16", "--label", 2, "--result", "mean", "-k", "1-3")
    assert [scores["rmse"] for scores in outcome.summary["by_k"]] == [6, 1, 24]
    assert outcome.results == ["15"]


def test_mean_of_text_is_refused(classify):
    assert "needs numbers" in classify("1,a 2,b", 0, "-k", 1, "--result", "mean", status=1).err


@pytest.mark.parametrize("plan", ["map", "sort", "join"])
@pytest.mark.parametrize("side", ["queries", "train"])
@pytest.mark.parametrize("row", [",1,a", "1x,1,a", "nan,1,a", "1"])
def test_bad_row_is_named_and_nothing_is_written(drive, write, plan, side, row):
    good = "x,y,label\n" + "0,0,a\n" * 8
    queries, train = (write(name, good + f"{row}\n" * (name == side)) for name in ("queries", "train"))
    outcome = drive("knn", queries, "--train", train, "-k", 1, "--plan", plan, status=1)
    assert f"{side}, line 10: " in outcome.err
    assert not outcome.folder.exists()


@pytest.mark.parametrize(
    "options",
    [
        "-k 0",
        "-k 1-3 --result neighbours",
        "--max-distance 1",
        "--vote distance --result neighbours",
        "--ties nearest --result mean",
        "--balance --result mean",
        "--p 3",
        "--plan fast",
    ],
)
def test_options_that_make_no_sense_are_refused(drive, options):
    assert options.split()[0].strip("-") in drive("knn", *options.split(), status=2).err.splitlines()[-1]


def test_numeric_labels_tie_by_value(classify):
    assert classify("1,10 2,9 7,10", 0, "-k", 2, "--label", 2).results == ["9"]


def test_nearest_can_break_a_vote_tie(classify):
    assert classify("1,b 2,a 9,b", 0, "-k", 2, "--ties", "nearest").results == ["b"]


def test_only_exact_matches_vote_by_distance(classify):
    assert classify("5,b 5.1,a 4.9,a", 5, "-k", 3, "--vote", "distance").results == ["b"]


def test_balance_lifts_a_rare_class(classify):
    # a has 2 of its 4 rows among the neighbours, b its only one.
    assert classify("1,a 2,a 3,b 8,a 9,a", 0, "-k", 3, "--balance").results == ["b"]


def test_k_above_the_row_count_names_both(classify):
    outcome = classify("0,a 1,a 5,b", 4, "-k", 5, status=1)
    assert "k is 5" in outcome.err
    assert "only 3 rows" in outcome.err
    assert not outcome.folder.exists()


def test_zero_row_is_at_cosine_distance_one(classify):
    options = "--metric", "cosine", "--result", "neighbours", "-k", 3, "--keep", "none"
    cells = classify("0,0,z 1,0,a 0,1,b", "3,4", *options).lines[0].split("\t")
    assert cells[::2] == ["3", "2", "1"]
    assert list(map(float, cells[1::2])) == pytest.approx([0.2, 0.4, 1])


@pytest.mark.parametrize(("scale", "label"), [("none", "old"), ("zscore", "young"), ("minmax", "young")])
def test_scaling(classify, scale, label):
    train = "20,50000,young 60,52000,old 22,58000,young 58,60000,old"
    outcome = classify(train, "21,52500", "-k", 1, "--scale", scale, "-q")
    assert outcome.results == [label]
    assert ("of the variance" in outcome.err) == (scale == "none")


def test_many_rows_and_queries(drive, write):
    rows = np.arange(50_000)
    train, queries = write("train", np.c_[rows, rows % 3]), write("queries", rows[:, None] + 0.25)
    outcome = drive("knn", queries, "--train", train, "--label", 2, "-k", 1, "--memory", 20)
    assert outcome.results == [str(row % 3) for row in rows]


@pytest.mark.parametrize("plan", ["map", "sort", "join"])
def test_near_duplicates(drive, write, plan):
    train = write("train", "id,x\na,0\nb,0.5\nc,9\nd,0\n")
    options = "--leave-one-out", "--result", "neighbours", "-k", 2, "--max-distance", 0.5, "--plan", plan
    assert drive("knn", "--train", train, *options, "--splits", 3).lines == [
        "a\td\t0\tb\t0.5",
        "b\ta\t0.5\td\t0.5",
        "c\t\\N\t\\N\t\\N\t\\N",
        "d\ta\t0\tb\t0.5",
    ]


@pytest.mark.parametrize("plan", ["map", "sort", "join"])
def test_a_group_is_left_out_whole(drive, write, plan):
    train = write("train", "x,patient,label\n0,p,a\n1,p,a\n3,q,b\n9,r,a\n")
    options = "--train", train, "--leave-one-out", "--group", "patient", "--plan", plan
    assert drive("knn", *options, "-k", 1).results == ["b", "b", "a", "b"]
    assert "leaving out a group" in drive("knn", *options, "-k", 3, status=1).err


@pytest.mark.parametrize("plan", ["map", "sort", "join"])
def test_skipped_rows_keep_their_lines(drive, write, plan):
    train = write("train", "x,label\n0,a\nx1,a\n9,b\n")
    queries = write("queries", "id,x,label\np,1,a\nq,,a\nr,8,a\ns,7,?\n")
    outcome = drive("knn", queries, "--train", train, "-k", 1, "--skip-bad-rows", "--plan", plan)
    assert outcome.lines == ["p\ta", "q\t\\N", "r\tb", "s\tb"]
    assert [outcome.summary[name] for name in ("rows", "skipped", "scored", "correct")] == [3, 1, 2, 1]
    listed = (outcome.folder / "skipped/part-00000").read_text().splitlines()
    assert sorted(line.split("\t")[1] for line in listed) == ["q,,a", "x1,a"]


@pytest.mark.parametrize("plan", ["map", "sort", "join"])
def test_a_part_may_hold_only_skipped_rows(drive, write, plan):
    for side, good in (("train", "0,a\n1,a\n9,b\n"), ("queries", "1,a\n8,b\n")):
        write(f"{side}/1", f"x,label\n{good}")
        folder = write(f"{side}/2", "x,label\nnan,a\n").parent.parent
    options = "--train", folder / "train", "-k", 1, "--skip-bad-rows", "--plan", plan, "--splits", 4
    assert drive("knn", folder / "queries", *options).results == ["a", "b", "\\N"]


PUBLISHED = {
    "optdigits": (65, [1761, 1750, 1758, 1754, 1759, 1757, 1755, 1755, 1756, 1753, 1759]),
    "pendigits": (17, [3419, 3406, 3421, 3416, 3414, 3413, 3412, 3412, 3409, 3410, 3405]),
}


@pytest.mark.parametrize("name", PUBLISHED)
def test_published_uci_counts(drive, public_data, name):
    label, counts = PUBLISHED[name]
    files = public_data / f"knn/{name}.tes", "--train", public_data / f"knn/{name}.tra.gz", "--label", label
    assert [drive("knn", *files, "-k", k).summary["correct"] for k in range(1, 12)] == counts
    summary = drive("knn", *files, "-k", "1-11", "--select", "accuracy").summary
    assert [scores["correct"] for scores in summary["by_k"]] == counts
    assert (summary["k"], summary["correct"]) == (counts.index(max(counts)) + 1, max(counts))
