"""Small inputs with results worked by hand."""

from pathlib import Path

import numpy as np
import pytest

SAMPLE = Path(__file__).parents[2] / "sample_data"
AFTER_THREE = "c1:1.6,1.7,2.1,1.5,0.9,3.8\nc2:2.75,3,3.5,4.75,4.25,3.5\nc3:2.8125,2.625,3.0625,2.375,1.9375,2.0625\n"


def column(values):
    return [[value] for value in values]


def centres(result):
    return list(result.summary["centres"].values())


@pytest.mark.parametrize("runner", ["inline", "local"])
@pytest.mark.parametrize("how", [("--max-iter", 3), ("--chain", 3), ("--chain", 2, "--max-iter", 3)])
def test_original_example_after_three_iterations(drive, runner, how):
    result = drive("kmeans", SAMPLE / "points.txt", "--centres", SAMPLE / "centres.txt", *how, "-r", runner)
    assert (result.folder / "centres.txt").read_text() == AFTER_THREE
    assert [result.results.count(name) for name in ("c1", "c2", "c3")] == [10, 5, 15]
    assert result.summary["inertia"] == pytest.approx(276.509375, rel=1e-15)
    assert (result.summary["iterations"], result.summary["converged"]) == (3, False)
    kept = sorted((result.folder / "iterations").iterdir())
    assert [kept[0].read_text(), kept[3].read_text()] == [(SAMPLE / "centres.txt").read_text(), AFTER_THREE]


def test_no_input_runs_three_chained_iterations_as_one_job(drive):
    result = drive("kmeans")
    assert (result.folder / "centres.txt").read_text() == AFTER_THREE
    assert "sample_data/" in result.err
    assert result.summary["passes"] == 3  # the survey, the chain and the labels


@pytest.mark.parametrize("how", [(), ("--chain", 5, "--max-iter", 100), ("--algorithm", "boundary")])
def test_original_example_at_convergence(drive, how):
    summary = drive("kmeans", SAMPLE / "points.txt", "--centres", SAMPLE / "centres.txt", *how).summary
    assert summary["centres"]["c2"] == [3.375, 2.5, 3.875, 3.75, 3.625, 3.5]
    assert summary["sizes"] == {"c1": 9, "c2": 8, "c3": 13}
    assert summary["inertia"] == pytest.approx(255.7489316239316, rel=1e-15)
    assert (summary["iterations"], summary["converged"]) == (1 if "boundary" in how else 7, True)


def test_range_seeds_are_the_midpoints_maxima_and_minima_then_the_quarters(drive):
    result = drive("kmeans", SAMPLE / "points.txt", "--init", "range", "-k", 5, "--max-iter", 0)
    assert centres(result) == [[value] * 6 for value in (2.5, 5, 0, 3.75, 1.25)]


def test_range_seeds_lose_no_centre(drive):
    summary = drive("kmeans", SAMPLE / "points.txt", "--init", "range").summary
    assert list(summary["sizes"]) == ["c1", "c2", "c3"]
    assert all(summary["sizes"].values())


@pytest.mark.parametrize("algorithm", ["lloyd", "boundary"])
def test_empty_cluster_takes_the_farthest_row(drive, write, algorithm):
    # All go to 5, and 11 is farthest from it. Then c1 is 11/3, 10 leaves it, and the means are 0.5 and 10.5.
    rows, seeds = write("rows", column([0, 1, 10, 11])), write("seeds", "c1:5\nc2:100\n")
    result = drive("kmeans", rows, "--centres", seeds, "--algorithm", algorithm)
    assert (centres(result), result.summary["inertia"]) == ([[0.5], [10.5]], 1)
    assert (result.folder / "iterations" / "001.txt").read_text() == f"c1:{11 / 3}\nc2:11\n"


@pytest.mark.parametrize("how", [(), ("--init", "random"), ("--init", "range"), ("--algorithm", "lloyd")])
def test_fewer_distinct_points_than_k(drive, write, how):
    result = drive("kmeans", write("rows", column([2, 2, 2, 7, 7])), "-k", 3, "-q", *how)
    assert "only 2 distinct points" in result.err
    assert (sorted(centres(result)), result.summary["inertia"]) == ([[2], [7]], 0)


def test_k_above_the_row_count_is_refused(drive, write):
    assert "k is 4" in drive("kmeans", write("rows", column([1, 2, 3])), "-k", 4, status=1).err


def test_centres_are_not_means_of_means(drive, write):
    files = write("a", column([0, 1, 2])), write("b", column([9, 20, 22]))
    result = drive("kmeans", *files, "--centres", write("seeds", "c1:0\nc2:22\n"))
    assert (centres(result), result.summary["inertia"]) == ([[3], [21]], 52)


@pytest.mark.parametrize("splits", [1, 2, 4])
def test_sums_are_exact(drive, write, splits):
    assert centres(drive("kmeans", write("rows", column([1e16, 1, -1e16, 1])), "-k", 1, "--splits", splits)) == [[0.5]]


@pytest.mark.parametrize("seed", range(5))
def test_defaults_escape_a_local_optimum(drive, write, seed):
    result = drive("kmeans", write("rows", column([0, 1, 10, 11, 20, 21])), "-k", 3, "--random-seed", seed)
    assert (centres(result), result.summary["inertia"]) == ([[0.5], [10.5], [20.5]], 1.5)


def test_nan_stops_the_run_or_is_skipped(drive, write):
    arguments = write("rows.csv", "0,0\n0,2\nnan,1\n8,0\n8,2\n"), "--centres", write("seeds", "c1:0,0\nc2:8,0\n")
    refused = drive("kmeans", *arguments, status=1)
    assert "rows.csv, line 3" in refused.err
    assert not refused.folder.exists()
    result = drive("kmeans", *arguments, "--skip-bad-rows")
    assert (centres(result), result.summary["inertia"], result.summary["skipped"]) == ([[0, 1], [8, 1]], 4, 1)
    assert result.results == ["c1", "c1", "\\N", "c2", "c2"]


@pytest.mark.parametrize(
    ("files", "rows", "centre", "inertia"),
    [
        ({"a": "x,y\n1,2\n3,4\n5,6\n7,8\n"}, 4, [4, 5], 40),
        ({"part-00000": "x,y\n1,1\n3,3\n", "part-00001": "x,y\n5,5\n11,11\n"}, 4, [5, 5], 112),
        ({"part-00000": "0,0\n2,4\n", "part-00001": "4,8\n", "_SUCCESS": "", ".part-0.crc": b"\0\xff"}, 3, [2, 4], 40),
    ],
)
def test_headers_and_marker_files_are_not_rows(drive, write, files, rows, centre, inertia):
    folder = [write(f"in/{name}", content) for name, content in files.items()][0].parent  # noqa: RUF015
    result = drive("kmeans", folder, "-k", 1, "--splits", 2)
    assert (result.summary["rows"], centres(result), result.summary["inertia"]) == (rows, [centre], inertia)


def test_tie_goes_to_the_lower_numbered_centre(drive, write):
    seeds = write("seeds", "high:2\nlow:0\n")
    assert drive("kmeans", write("rows", column([1])), "--centres", seeds, "--max-iter", 0).results == ["high"]


def test_clusters_are_numbered_largest_first(drive, write):
    result = drive("kmeans", write("rows", column([0, 50, 51, 100, 101, 102])), "-k", 3)
    assert result.results == ["c3", "c2", "c2", "c1", "c1", "c1"]


def test_weights_move_a_centre_and_a_weight_of_zero_does_not(drive, write):
    # (3 * 0 + 1 * 4) / 4 = 1, and the inertia is 3 * 1 + 1 * 9.
    result = drive("kmeans", write("rows", "x,w\n0,3\n4,1\n1000,0\n"), "-k", 1, "--weight", "w")
    assert (centres(result), result.summary["inertia"], result.summary["rows"]) == ([[1]], 12, 3)


@pytest.mark.parametrize(
    ("rows", "cause"), [("x,w\n0,0\n4,0\n", "every weight is 0"), ("x,w\n0,1\n4,-1\n", "negative")]
)
def test_unusable_weights_are_refused(drive, write, rows, cause):
    assert cause in drive("kmeans", write("rows", rows), "-k", 1, "--weight", "w", status=1).err


def test_cosine_centres_have_unit_length_whatever_the_rows_lengths(drive, write):
    result = drive("kmeans", write("rows", "3,4\n30,40\n0.3,0.4\n-5,0\n-1,0\n"), "-k", 2, "--metric", "cosine")
    assert np.allclose(centres(result), [[0.6, 0.8], [-1, 0]], atol=1e-15)
    assert result.summary["inertia"] < 1e-30


def test_label_scores_the_clusters_and_is_no_feature(drive, write):
    # Of 6 pairs, 1 is together in both and 2 are apart in both.
    summary = drive("kmeans", write("rows", "x,y\n0,5\n1,5\n10,5\n11,900\n"), "-k", 2, "--label", "y").summary
    assert (summary["features"], summary["rand_index"], summary["adjusted_rand_index"]) == (["x"], 0.5, 0)


def test_dominant_column_is_named_even_when_quiet_and_scaling_mends_it(drive, write):
    rows = write("rows", [[20, 50000], [60, 52000], [22, 58000], [58, 60000], [21, 55000]], ["age", "income"])
    assert "income holds" in drive("kmeans", rows, "-k", 2, "-q").err
    scaled = drive("kmeans", rows, "-k", 2, "-q", "--scale", "zscore")
    assert (scaled.err, scaled.results) == ("", ["c1", "c2", "c1", "c2", "c1"])
    assert np.allclose(centres(scaled), [[21, 163000 / 3], [59, 56000]])


@pytest.mark.parametrize(
    ("seeds", "options", "status", "cause"),
    [
        ("c1:1,2,3\n", (), 1, "3 value(s), but the input has 2"),
        ("c1:1,2\nc1:3,4\n", (), 1, "c1 stands twice"),
        ("c1:1,2\nc2:3\n", (), 1, "differs in length"),
        ("c1:1,2\nc2:nan,1\n", (), 1, "not a name and numbers"),
        ("1,2\n3,oops\n5,6\n", (), 1, "line 2"),
        ("", (), 1, "no rows"),
        ("{}", (), 1, "not a whole model.json"),
        ("c1:1,2\n", ("-k", 2), 2, "has 1 centres"),
        ("c1:1,2\n", ("--init", "range"), 2, "not both"),
    ],
)
def test_bad_centres_are_refused_with_the_cause(drive, write, seeds, options, status, cause):
    rows = write("rows", "0,0\n1,1\n")
    assert cause in drive("kmeans", rows, "--centres", write("seeds", seeds), *options, status=status).err
