"""K-Means beside published sums, scikit-learn and a plain Lloyd loop."""

from fractions import Fraction

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score

from mr_algos.kmeans import mr_iterate, sizes

# Fränti's benchmark: k, and the inertia that Lloyd reaches from the true centres or the class means.
PUBLISHED = {
    "s1.txt": (15, 8.917650e12),
    "s2.txt": (15, 1.327932e13),
    "s3.txt": (15, 1.688960e13),
    "s4.txt": (15, 1.570557e13),
    "a3.data.gz": (50, 2.893742e10),
    "unbalance.data.gz": (8, 2.144921e11),
    "birch1.data.gz": (100, 9.277286e13),
    "r15.data.gz": (15, 1.086190e2),
    "d31.data.gz": (31, 3.393316e3),
    "aggregation.data.gz": (7, 1.123449e4),
}
METRICS = [("euclidean", {}), ("cityblock", {}), ("chebyshev", {}), ("minkowski", {"p": 3}), ("cosine", {})]


def blobs(rows, columns, groups, seed, spread=2.0):
    random = np.random.default_rng(seed)
    middles = spread * random.standard_normal((groups, columns))
    return (middles[random.integers(groups, size=rows)] + random.standard_normal((rows, columns))).round(3)


def centres(result):
    return np.array(list(result.summary["centres"].values()))


def clusters(result):
    return np.array([int(name[1:]) - 1 for name in result.results])


def metric_flags(name, extra):
    return ["--metric", name.replace("cityblock", "manhattan"), *(["--p", extra["p"]] if extra else [])]


@pytest.fixture
def small_holdings(monkeypatch):
    """Let a few thousand rows be more than the sample and the rows kept near a boundary."""
    monkeypatch.setattr(sizes, "sample_rows", lambda k, columns: 600)
    monkeypatch.setattr(sizes, "edge_rows", lambda rows, k, columns, sets: rows // 10)


@pytest.mark.parametrize("name", ["s1", "s2", "s3", "s4"])
def test_true_centres_give_the_published_sums(drive, public_data, name):
    folder = public_data / "clusters"
    summary = drive("kmeans", folder / f"{name}.txt", "--centres", folder / f"{name}-cb.txt").summary
    assert summary["inertia"] == pytest.approx(PUBLISHED[f"{name}.txt"][1], rel=4e-7)


@pytest.mark.parametrize("name", PUBLISHED)
def test_defaults_come_within_half_a_percent_of_the_published_sums(drive, public_data, name):
    k, inertia = PUBLISHED[name]
    assert drive("kmeans", public_data / "clusters" / name, "-k", k).summary["inertia"] <= 1.005 * inertia


@pytest.mark.parametrize("weighted", [False, True])
def test_lloyd_agrees_with_scikit_learn(drive, write, weighted):
    rows = blobs(2000, 5, 8, seed=1)
    weights = np.random.default_rng(1).random(2000).round(2) if weighted else None
    table = write("rows", np.column_stack([rows, weights]) if weighted else rows)
    result = drive("kmeans", table, "--centres", write("seeds", rows[:6]), *["--weight", 6] * weighted)
    peer = KMeans(6, init=rows[:6], tol=0).fit(rows, sample_weight=weights)
    assert np.allclose(centres(result), peer.cluster_centers_, rtol=1e-12)
    assert (clusters(result) == peer.labels_).all()
    assert result.summary["inertia"] == pytest.approx(peer.inertia_, rel=1e-12)


def test_converged_centres_are_the_correctly_rounded_means_of_their_rows(drive, write):
    rows = np.repeat(blobs(400, 3, 5, seed=2) + 1e9, [1, 3] * 200, axis=0)
    result = drive("kmeans", write("rows", rows), "--centres", write("seeds", rows[:12:3]), "--algorithm", "boundary")
    for cluster, centre in enumerate(centres(result)):
        members = rows[clusters(result) == cluster]
        assert centre.tolist() == [float(sum(map(Fraction, values)) / len(members)) for values in members.T]


def test_a_whole_weight_equals_that_many_copies(drive, write):
    rows, copies = blobs(300, 2, 4, seed=3), np.random.default_rng(3).integers(1, 5, 300)
    seeds = write("seeds", rows[:4])
    weighted = drive("kmeans", write("weighted", np.column_stack([rows, copies])), "--centres", seeds, "--weight", 3)
    repeated = drive("kmeans", write("repeated", np.repeat(rows, copies, axis=0)), "--centres", seeds)
    assert weighted.summary["centres"] == repeated.summary["centres"]


@pytest.mark.parametrize("algorithm", ["lloyd", "boundary"])
@pytest.mark.parametrize(("name", "extra"), METRICS)
def test_labels_and_inertia_belong_to_the_final_centres(drive, write, small_holdings, name, extra, algorithm):
    rows = blobs(3000, 4, 6, seed=4)
    result = drive("kmeans", write("rows", rows), "-k", 7, "--algorithm", algorithm, *metric_flags(name, extra))
    distances = cdist(rows, centres(result), name, **extra)
    assert (clusters(result) == distances.argmin(axis=1)).all()
    inertia = (distances.min(axis=1) ** (1 if name == "cosine" else 2)).sum()
    assert result.summary["inertia"] == pytest.approx(inertia, rel=1e-9)
    assert result.summary["iterations"] < 100


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("metric", ["manhattan", "chebyshev", "cosine"])
def test_every_metric_ends_on_rows_full_of_ties(drive, write, metric, seed):
    rows = np.random.default_rng(seed).integers(0, 4, (60, 3))
    summary = drive("kmeans", write("rows", rows), "-k", 9, "--metric", metric, "--init", "range").summary
    assert summary["iterations"] < 100


def test_boundary_passes_never_raise_the_inertia_and_reach_lloyds(drive, write, small_holdings):
    rows = blobs(20_000, 6, 20, seed=5, spread=0.8)
    arguments = write("rows", rows), "--centres", write("seeds", rows[:10])
    lloyd, boundary = (drive("kmeans", *arguments, "--algorithm", name).summary for name in ("lloyd", "boundary"))
    assert boundary["inertia_by_iteration"] == sorted(boundary["inertia_by_iteration"], reverse=True)
    assert boundary["inertia"] < 1.005 * lloyd["inertia"]
    assert 3 * boundary["passes"] < lloyd["passes"]


@pytest.mark.parametrize("algorithm", ["boundary", "lloyd"])
def test_a_distant_group_that_the_sample_lacks_gets_its_own_cluster(drive, write, small_holdings, algorithm):
    rows = np.vstack([blobs(60_000, 3, 8, seed=6), blobs(5, 3, 1, seed=7) + 200])
    summary = drive("kmeans", write("rows", rows), "-k", 6, "--algorithm", algorithm).summary
    assert summary["sizes"]["c6"] == 5
    assert summary["passes"] <= summary["iterations"] + 5  # rivals that lose must not breed more


@pytest.mark.parametrize("options", [("-k", 6), ("-k", "3-5", "--scale", "zscore"), ("-k", 4, "--weight", 5)])
def test_row_order_splits_and_memory_change_nothing(drive, write, small_holdings, options):
    rows = np.abs(blobs(8000, 5, 9, seed=8).round(0))
    plain, shuffled = write("plain", rows), write("shuffled", np.random.default_rng(0).permutation(rows))
    runs = [(plain, "--splits", 1), (plain, "--splits", 7, "--memory", 1), (shuffled, "--splits", 3)]
    results = [drive("kmeans", *run, *options) for run in runs]
    assert len({(result.folder / "model.json").read_text() for result in results}) == 1
    assert len({result.summary["inertia"] for result in results}) == 1
    assert results[0].lines == results[1].lines


def test_local_runner_gives_the_same_bits(drive, write):
    table = write("rows", blobs(120_000, 3, 9, seed=9))
    inline, local = (drive("kmeans", table, "-k", 5, *how) for how in [(), ("-r", "local", "--splits", 3)])
    assert (inline.folder / "centres.txt").read_text() == (local.folder / "centres.txt").read_text()
    assert inline.lines == local.lines


def test_a_range_of_k_keeps_the_best_silhouette_in_shared_passes(drive, write):
    rows = blobs(900, 3, 5, seed=10, spread=12)
    table = write("rows", rows)
    result = drive("kmeans", table, "-k", "1-9")
    by_k = {found["k"]: found for found in result.summary["by_k"]}
    assert (list(by_k), by_k[1]["silhouette"]) == (list(range(1, 10)), None)
    assert result.summary["clusters"] == max(range(2, 10), key=lambda k: by_k[k]["silhouette"]) == 5
    assert by_k[5]["silhouette"] == pytest.approx(silhouette_score(rows, clusters(result)))
    assert by_k[5]["inertia"] == result.summary["inertia"]
    assert by_k[1]["inertia"] == pytest.approx(rows.var(axis=0).sum() * len(rows))
    assert result.summary["passes"] == 4


def test_chained_steps_with_several_groups_of_rows_equal_plain_passes(drive, write, monkeypatch):
    monkeypatch.setattr(mr_iterate, "_BYTES_PER_GROUP", 10_000)
    rows = blobs(3000, 3, 9, seed=11, spread=1)
    arguments = write("rows", rows), "--centres", write("seeds", rows[:5]), "--splits", 7, "--max-iter", 6
    plain, chained = drive("kmeans", *arguments), drive("kmeans", *arguments, "--chain", 4, "--memory", 1)
    assert (chained.summary["centres"], chained.lines) == (plain.summary["centres"], plain.lines)
    assert (chained.summary["passes"], plain.summary["passes"]) == (4, 8)


def test_boundary_with_no_tolerance_ends_where_no_row_changes_cluster(drive, write, small_holdings):
    rows = blobs(6000, 3, 12, seed=12, spread=1)
    result = drive("kmeans", write("rows", rows), "-k", 6, "--tol", 0)
    means = [rows[clusters(result) == cluster].mean(axis=0) for cluster in range(6)]
    assert result.summary["converged"]
    assert np.allclose(centres(result), means, rtol=0, atol=1e-12)
