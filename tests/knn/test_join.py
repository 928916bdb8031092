"""The `join` plan on data that is hard to divide."""

import numpy as np
import pytest

from mr_algos.distances import Metric
from mr_algos.knn.join import Cell, choose_pivots
from mr_algos.knn.search import Rows, Search
from mr_algos.nearest import nearest_centres

SHAPES = {
    "even": lambda generator, rows: generator.random((rows, 3)),
    "long tails": lambda generator, rows: generator.lognormal(sigma=6, size=(rows, 3)),
    "one dense spot": lambda generator, rows: (
        generator.normal(size=(rows, 3)) * np.where(generator.random((rows, 1)) < 0.9, 1e-6, 1e3)
    ),
    "nothing to prune": lambda generator, rows: generator.normal(size=(rows, 24)),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_no_cell_gets_much_over_twice_its_share(shape):
    rows = SHAPES[shape](np.random.default_rng(0), 60_000)
    pivots = choose_pivots(rows[:2000], 30)
    assert len(pivots) <= 60
    assert np.bincount(nearest_centres(rows, pivots).centres).max() < 2.2 * len(rows) / 30


def joined(drive, write, rows, train_rows, *options):
    """Check that `join` in a megabyte writes `map`'s lines, and return its summary."""
    labels = np.arange(train_rows) % 7
    train = write("train", np.c_[rows[:train_rows], labels])
    arguments = write("queries", rows[train_rows:]), "--train", train, "--label", rows.shape[1] + 1, *options
    outcome = drive("knn", *arguments, "--plan", "join", "--memory", 1)
    assert outcome.lines == drive("knn", *arguments, "--plan", "map").lines
    return outcome.summary


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("options", ["--metric chebyshev", "--metric manhattan --vote distance", "--result mean"])
def test_join_equals_map(drive, write, shape, options):
    joined(drive, write, SHAPES[shape](np.random.default_rng(1), 7000).round(8), 6000, *options.split())


def test_few_columns_shuffle_under_three_times_the_rows(drive, write):
    summary = joined(drive, write, SHAPES["even"](np.random.default_rng(2), 40_000), 20_000)
    assert 40_000 < summary["shuffled_rows"] < 3 * 40_000


def test_spare_copies_are_not_shuffled(drive, write):
    generator = np.random.default_rng(3)
    rows = generator.random((60_200, 2))
    rows[generator.random(len(rows)) < 0.95] = 0.5
    assert joined(drive, write, rows, 60_000, "--result", "neighbours")["shuffled_rows"] < 10_000


def test_an_overfull_cell_is_searched_from_disk():
    features = np.random.default_rng(4).integers(4, size=(1000, 2)).astype(float)
    rows = Rows(features, np.arange(1000), np.arange(1000, dtype=np.int32) % 3)
    with Cell(150, Metric(), 80, np.int32, 10) as cell:
        for start in range(0, 1000, 50):
            cell.add(rows.take(slice(start, start + 50)))
        found = cell.neighbours(rows.take(slice(10)))
    for field, expected in zip(found, Search(rows, Metric(), 80, 10).neighbours(rows.take(slice(10))), strict=True):
        assert np.array_equal(field, expected)
