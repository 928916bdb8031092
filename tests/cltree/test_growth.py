import pickle

import numpy as np
import pytest

from mr_algos.cltree.growth import plan_tree
from mr_algos.cltree.settings import Settings
from mr_algos.cltree.tree import Cut, Tree
from mr_algos.sampling import hash_rows
from tests.cltree import shapes


def test_grafting_numbers_leaves_left_to_right():
    top, stump = Tree((Cut(0, 5), None, None), (0, 0)), Tree((Cut(1, 2), None, None), (3, 4))
    tree = top.graft([stump, Tree((None,), (9,))])
    assert tree.node_rows == [16, 7, 3, 4, 9]
    cells = np.array([[4, 1], [4, 2], [5, 0]], np.uint16)
    assert tree.leaves(cells, np.zeros(3, np.uint64)).tolist() == [0, 1, 2]


@pytest.mark.parametrize(("sample_size", "cap"), [(50_000, 10**6), (2000, 10**6), (2000, 200)])
def test_counts_come_from_all_rows_whatever_their_order_and_splits(sample_size, cap):
    features, _ = shapes.mixed(12_000, 0)
    features = np.concatenate([features, features[:3000]])
    models = [
        shapes.fit(
            np.random.default_rng(splits).permutation(features),
            kinds=shapes.MIXED_KINDS, sample_size=sample_size, splits=splits, cap=cap,
        )[0]
        for splits in (1, 7)
    ]  # fmt: skip
    assert models[0] == models[1]
    grid, tree = models[0].grid, models[0].tree
    assert tree.count(grid.cells(features), hash_rows(features, 0)).tolist() == list(tree.leaf_rows)
    assert sum(tree.leaf_rows) == len(features)


def test_each_leaf_counts_the_rows_in_its_region():
    features, _ = shapes.blobs(3000, 0, columns=3)
    model, _ = shapes.fit(features, sample_size=1000)
    cells = model.grid.cells(features)
    inside = [((cells >= low) & (cells < high)).all(axis=1) for low, high, _ in model.tree.regions(model.grid)]
    assert np.sum(inside, axis=1).tolist() == list(model.tree.leaf_rows)


def test_a_capped_range_receives_about_its_cap():
    features, _ = shapes.subspace(30_000, 0)
    sample = shapes.take_sample(features, 5000)
    grid = shapes.lay_grid(sample)
    plan = pickle.loads(pickle.dumps(plan_tree(grid, sample, Settings(), 500, 0)))
    received = [len(hashes) for _, _, hashes in plan.route(features)]
    assert plan.needs_count
    assert 400 < max(received) < 700
    assert list(plan.route(features[:0])) == []


def test_depth_is_limited():
    model, _ = shapes.fit(shapes.blobs(3000, 0)[0], settings=Settings(max_depth=2), sample_size=500)
    assert len(model.tree.leaf_rows) == 4


def test_a_diagonal_is_cut_though_each_column_is_even():
    along = np.arange(500.0)
    assert len(shapes.fit(np.column_stack([along, along]))[0].tree.leaf_rows) > 8
