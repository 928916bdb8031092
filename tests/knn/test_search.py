"""The search against a float64 brute force, on data made to trip it."""

import os
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pytest

from mr_algos.distances import Metric
from mr_algos.knn.choice import suits_tree
from mr_algos.knn.lists import NO_ROW
from mr_algos.knn.search import Rows, Search, Sweep, search_for

KINDS = ["clustered", "grid", "duplicates", "offset", "outliers", "tiny", "far groups", "flat"]


def awkward(generator, kind, rows, columns):
    normal = generator.normal(size=(rows, columns))
    groups = generator.normal(size=(7, columns))[generator.integers(7, size=rows)]
    return {
        "clustered": lambda: normal + 4 * groups,
        "grid": lambda: generator.integers(3, size=(rows, columns)) * 0.1,
        "duplicates": lambda: groups,
        "offset": lambda: 1e15 + (3 * normal).round(),
        "outliers": lambda: normal * np.where(generator.random((rows, 1)) < 0.01, 1e60, 1),
        "tiny": lambda: normal * 1e-161,
        "far groups": lambda: normal + 1e9 * groups,
        "flat": lambda: generator.normal(size=(rows, 3)).round(1) @ generator.normal(size=(3, columns)),
    }[kind]()


def brute_force(train, queries, k, p=2):
    costs = np.zeros((len(queries), len(train)))
    for column in range(train.shape[1]):
        size = np.abs(queries[:, column, None] - train[:, column])
        term = size * size if p == 2 else size * size * size if p == 3 else size if p == np.inf else size**p
        costs = np.maximum(costs, term) if p == np.inf else costs + term
    order = np.argsort(costs, axis=1, kind="stable")[:, :k]
    return order, np.take_along_axis(costs, order, axis=1)


def search(train, queries, k, expected_queries, p=2):
    rows = Rows(train, np.arange(len(train)), np.zeros(len(train), np.int32))
    return Search(rows, Metric("minkowski", p), k, expected_queries).neighbours(Rows(queries, np.arange(len(queries))))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("columns", [1, 2, 4, 9, 33, 150, 800])
def test_search_equals_brute_force(kind, columns):
    generator = np.random.default_rng([columns, KINDS.index(kind)])
    train, queries = np.split(awkward(generator, kind, 2130, columns), [2100])
    k = int(generator.integers(1, 40))
    rows, costs = brute_force(train, queries, k)
    for expected_queries in (1, 90, 1900, 5000):  # no index; one cell; cells or a projection; the tree if it suits
        found = search(train, queries, k, expected_queries)
        assert np.array_equal(found.positions, rows)
        assert np.array_equal(found.costs, costs)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("p", [1, 3, np.inf])
def test_other_norms_equal_brute_force(kind, p):
    for columns in (2, 12):
        train, queries = np.split(awkward(np.random.default_rng(columns), kind, 2200, columns), [2100])
        expected = brute_force(train, queries, 7, p)[0]
        for expected_queries in (1900, 5000):
            assert np.array_equal(search(train, queries, 7, expected_queries, p).positions, expected)


def test_more_columns_get_a_tree_only_where_it_can_prune():
    generator, norm = np.random.default_rng(0), Metric().norm
    noise, ratings = generator.normal(size=(30_000, 12)), generator.integers(5, size=(30_000, 8)).astype(float)
    unlike_units = noise * 10.0 ** (np.arange(12) / 2)
    assert suits_tree(unlike_units, norm, 10_000) and suits_tree(ratings, norm, 10_000)
    assert not suits_tree(noise, norm, 10_000)
    assert not suits_tree(unlike_units, norm, 3000)  # too few to repay the building


@pytest.mark.parametrize("kind", ["clustered", "grid", "duplicates"])
@pytest.mark.parametrize(("rows", "columns"), [(200, 3), (2500, 3), (200, 20), (2500, 20)])
def test_own_group_is_never_met(kind, rows, columns):
    generator = np.random.default_rng(rows + columns)
    train, positions = awkward(generator, kind, rows, columns), np.arange(rows)
    order, _ = brute_force(train, train[:90], rows)
    crowded = np.where(positions % 20 == 0, positions, 1)  # on 200 rows, this group's lists come up short
    for groups, k in ((positions, 3), (generator.integers(5, size=rows), 70), (crowded, 12)):
        expected = [[*line[groups[line] != groups[query]], *[NO_ROW] * k][:k] for query, line in enumerate(order)]
        both = Rows(train, positions, np.zeros(rows, np.int32), groups)
        for expected_queries in (1, 5000):
            found = Search(both, Metric(), k, expected_queries).neighbours(both.take(slice(90)))
            assert found.positions.tolist() == expected


def test_few_queries_sweep_the_parts():
    train, queries = np.split(awkward(np.random.default_rng(0), "grid", 9020, 6), [9000])
    rows = Rows(train, np.arange(9000), np.zeros(9000, np.int32))
    parts = [rows.take(slice(*ends)) for ends in pairwise([0, 2, 2, *range(500, 9001, 500)])]
    sweep = search_for(parts, Metric(), 5, len(queries))
    assert isinstance(sweep, Sweep)
    assert np.array_equal(sweep.neighbours(Rows(queries, np.arange(20))).positions, brute_force(train, queries, 5)[0])


def test_plainest_processor_gives_the_same_lists():
    """Without AVX-512 the lanes are half as wide, as on ARM, and here nothing is fused."""
    chosen = "test_search_equals_brute_force and (grid or offset) and (4- or 150-)"
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__, "-k", chosen]
    variables = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    assert "4 passed" in subprocess.check_output(command, env=variables, text=True)


@pytest.mark.parametrize("p", [1.5, 7.5])
def test_fractional_powers_equal_brute_force(p):
    train, queries = np.split(awkward(np.random.default_rng(0), "clustered", 2200, 12), [2100])
    assert np.array_equal(search(train, queries, 7, 5000, p).positions, brute_force(train, queries, 7, p)[0])


@pytest.mark.parametrize("random_seed", range(16))
def test_every_plan_and_split_equals_brute_force(drive, write, random_seed):
    generator = np.random.default_rng(random_seed)
    columns = [1, 2, 7, 40, 800][random_seed % 5]
    rows = min(60_000 // columns, 12_000)
    train, queries = np.split(awkward(generator, KINDS[random_seed % 8], rows + 150, columns), [rows])
    header = [f"x{column}" for column in range(columns)]
    files = write("queries", queries, header), "--train", write("train", train, header)
    expected = brute_force(train, queries, 5)[0] + 1
    for plan in ("map", "sort", "join"):
        options = "--plan", plan, "--splits", generator.integers(1, 9), "--memory", 1, "--keep", "none"
        lines = drive("knn", *files, "-k", 5, "--result", "neighbours", *options).lines
        assert [list(map(int, line.split("\t")[::2])) for line in lines] == expected.tolist()
