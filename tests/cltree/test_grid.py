import numpy as np
import pytest

from mr_algos.cltree.grid import MISSING, OUTSIDE, Sample
from tests.cltree.shapes import lay_grid, take_sample


def column(values):
    return np.array(values, float)[:, None]


def test_whole_numbers_get_a_cell_each():
    # 0..99 less 5 rows at each end is 5..94, so the fences are about 44.5 further out.
    grid = lay_grid(take_sample(column(range(100))))
    assert (grid.axes[0].size, grid.axes[0].edge(0), grid.axes[0].edge(7)) == (100, -0.5, 6.5)
    cells = grid.cells(column([0, 6.49, 6.5, 99, -30, 130, -41, 141, np.inf, np.nan]))
    assert cells[:, 0].tolist() == [0, 6, 7, 99, 0, 99, OUTSIDE, OUTSIDE, OUTSIDE, MISSING]


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-9, 0), (1e20, 0), (1, 1.7e9), (1e-3, -41.15)])
def test_a_cell_starts_exactly_at_its_edge(scale, shift):
    grid = lay_grid(take_sample(column(np.random.default_rng(0).random(5000) * scale + shift)))
    cells = np.arange(1, grid.axes[0].size)
    edges = grid.axes[0].edge(cells)
    assert (grid.cells(column(edges))[:, 0] == cells).all()
    assert (grid.cells(column(np.nextafter(edges, -np.inf)))[:, 0] == cells - 1).all()


def test_one_wild_value_does_not_stretch_the_axis():
    assert lay_grid(take_sample(column([*range(100), 1e12]))).axes[0].size == 100


def test_missing_and_unseen_categories_have_cells_of_their_own():
    grid = lay_grid(take_sample(column([7] * 5 + [3] * 3 + [np.nan] * 2)), kinds=["category"])
    assert grid.axes[0].texts == ("v3", "v7")
    assert grid.axes[0].shares[:3] == (0.3, 0.5, 0.2)
    assert grid.cells(column([3, 7, np.nan, 5, 1, 9]))[:, 0].tolist() == [0, 1, 2, 3, 3, 3]


def test_constant_empty_and_id_columns_are_ignored():
    ids = np.arange(100.0)
    features = np.column_stack([ids, ids, np.ones(100), np.ones(100), ids * np.nan])
    kinds = ["number", "category", "number", "category", "number"]
    assert lay_grid(take_sample(features), kinds=kinds).ignored == ("x2", "x3", "x4", "x5")


def test_rows_are_drawn_in_proportion_to_their_copies():
    sample = Sample(column([0, 1, 2]), np.arange(3, dtype=np.uint64), np.array([4, 2, 2]), 8)
    assert sample.draw(100).tolist() == [0, 0, 0, 0, 1, 1, 2, 2]
    assert sample.draw(4).tolist() == [0, 0, 1, 2]
