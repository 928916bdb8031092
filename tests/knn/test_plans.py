"""The plans against scikit-learn and each other, and the secondary sort itself."""

import numpy as np
import pytest
from sklearn import metrics, model_selection, neighbors

from mr_algos.knn import keys
from mr_algos.knn.mr_sort import MRKnnSort
from mr_algos.knn.search import Search

METRICS = ["euclidean", "manhattan", "chebyshev", "minkowski", "cosine"]


@pytest.fixture
def data(write):
    generator = np.random.default_rng(1)
    rows = generator.normal(size=(3120, 6))
    labels = (rows[:, 0] + generator.normal(size=len(rows))).round().clip(-1, 2).astype(int) + 1
    cells = [[*row, label] for row, label in zip(rows.tolist(), labels, strict=True)]
    header = [*"abcdef", "label"]
    files = write("queries", cells[3000:], header), "--train", write("train", cells[:3000], header)
    return files, rows[:3000], labels[:3000], rows[3000:], labels[3000:]


@pytest.mark.parametrize("plan", ["map", "sort", "join"])
@pytest.mark.parametrize("metric", METRICS)
def test_every_result_agrees_with_scikit_learn(drive, data, metric, plan):
    files, train, labels, queries, _ = data
    power = ["--p", 3] if metric == "minkowski" else []

    def ours(*options):
        common = "-k", 7, "--metric", metric, *power, "--plan", plan, "--memory", 1, "--keep", "none"
        return np.array([line.split("\t") for line in drive("knn", *files, *common, *options).lines], float)

    for vote in ("uniform", "distance"):
        settings = {"n_neighbors": 7, "weights": vote, "metric": metric, "p": 3}
        peer = neighbors.KNeighborsClassifier(**settings).fit(train, labels)
        assert np.array_equal(ours("--vote", vote)[:, 0], peer.predict(queries))
        assert ours("--vote", vote, "--result", "probabilities") == pytest.approx(peer.predict_proba(queries))
        means = neighbors.KNeighborsRegressor(**settings).fit(train, labels).predict(queries)
        assert ours("--vote", vote, "--result", "mean")[:, 0] == pytest.approx(means)
    distances, rows = peer.kneighbors(queries)
    listed = ours("--result", "neighbours")
    assert np.array_equal(listed[:, ::2], rows + 1)
    assert listed[:, 1::2] == pytest.approx(distances)


def test_scores_agree_with_scikit_learn(drive, data):
    files, *_, truth = data
    outcome = drive("knn", *files)
    given, summary = list(map(int, outcome.results)), outcome.summary
    assert summary["balanced_accuracy"] == pytest.approx(metrics.balanced_accuracy_score(truth, given))
    assert summary["baseline_accuracy"] == np.bincount(truth).max() / len(truth)
    matrix = [[summary["confusion"][label].get(other, 0) for other in "0123"] for label in "0123"]
    assert matrix == metrics.confusion_matrix(truth, given).tolist()
    precision = [found["precision"] for found in summary["classes"].values()]
    assert precision == pytest.approx(metrics.precision_score(truth, given, average=None))

    outcome = drive("knn", *files, "--result", "mean")
    means = list(map(float, outcome.results))
    assert outcome.summary["rmse"] == pytest.approx(metrics.root_mean_squared_error(truth, means))
    assert outcome.summary["r2"] == pytest.approx(metrics.r2_score(truth, means))


@pytest.mark.parametrize("plan", ["map", "sort", "join"])
def test_unlabelled_queries_get_the_best_k_by_leave_one_out(drive, write, data, plan):
    _, train, labels, queries, _ = data
    train, labels = train[:80], labels[:80]
    files = (write("new", queries, list("abcdef")), "--train", write("few", np.c_[train, labels], list("abcdefy")))
    outcome = drive("knn", *files, "-k", "1-4", "--select", "accuracy", "--plan", plan, "--splits", 3)
    peers = [neighbors.KNeighborsClassifier(k) for k in range(1, 5)]
    scores = [model_selection.cross_val_score(p, train, labels, cv=model_selection.LeaveOneOut()).sum() for p in peers]
    assert [found["correct"] for found in outcome.summary["by_k"]] == scores
    best = peers[np.argmax(scores)].fit(train, labels)
    assert list(map(float, outcome.results)) == best.predict(queries).tolist()


@pytest.mark.parametrize(
    ("train_rows", "query_rows", "plan"), [(100, 9000, "map"), (30_000, 50, "sort"), (30_000, 9000, "join")]
)
def test_auto_chooses_by_memory_and_the_lines_stay_the_same(drive, write, train_rows, query_rows, plan):
    generator = np.random.default_rng(2)
    rows = generator.integers(40, size=(train_rows + query_rows, 3))
    rows[generator.random(len(rows)) < 0.6, :2] = 7  # more copies of one row than a cell holds
    files = (write("queries", rows[train_rows:, :2]), "--train", write("train", rows[:train_rows]), "--label", 3)
    outcome = drive("knn", *files, "--memory", 1)
    assert outcome.summary["plan"] == plan
    assert f"Plan {plan}:" in outcome.err
    assert outcome.lines == drive("knn", *files, "--plan", "map").lines


def test_a_range_of_k_searches_each_query_once(drive, write, monkeypatch):
    rows = np.random.default_rng(3).integers(50, size=(20_300, 3))
    files = write("queries", rows[300:]), "--train", write("train", rows[:300]), "--label", 3
    searched, search = [], Search.neighbours
    monkeypatch.setattr(Search, "neighbours", lambda self, rows, _: searched.append(len(rows[0])) or search(self, rows))
    outcome = drive("knn", *files, "-k", "1-5", "--memory", 12)
    assert sum(searched) == 20_000
    assert outcome.lines == drive("knn", *files, "-k", outcome.summary["k"]).lines


def test_join_runs_in_subprocesses(drive, data):
    options = *data[0], "--result", "neighbours", "--memory", 1
    assert drive("knn", *options, "--plan", "join", "-r", "local").lines == drive("knn", *options).lines


def test_sort_reducer_receives_several_mappers_neighbours_nearest_first(drive, monkeypatch):
    received, vote = [], MRKnnSort.vote

    def spy(job, query, values):
        values = list(values)
        received.append([keys.decode(query + b"\t" + value)[1] for value in values])
        return vote(job, query, iter(values))

    monkeypatch.setattr(MRKnnSort, "vote", spy)
    drive("knn", "-k", 4, "--splits", 3)
    assert len(received) == 6
    for values in received:
        neighbours = values[3:]  # after a head from each mapper
        assert len(neighbours) == 3 * 4
        assert neighbours == sorted(neighbours)


def test_sort_reducer_trusts_the_order_that_it_is_given(drive, monkeypatch):
    vote = MRKnnSort.vote

    def furthest_first(job, query, values):
        values = list(values)
        return vote(job, query, iter(values[:3] + values[:2:-1]))

    monkeypatch.setattr(MRKnnSort, "vote", furthest_first)
    # 1006 lies by c2. A reducer that sorted would still say so.
    assert drive("knn", "-k", 4, "--splits", 3).results[-1] != "c2"
