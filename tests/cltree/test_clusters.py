import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NearestNeighbors

from mr_algos.cltree.clustering import NOISE
from mr_algos.cltree.leaves import Leaves
from mr_algos.cltree.model import CltreeModel
from mr_algos.cltree.peaks import _find_neighbours
from mr_algos.cltree.rules import find_rules
from mr_algos.cltree.settings import Settings
from mr_algos.cltree.sql import to_sql
from mr_algos.cltree.tree import Cut, Tree
from mr_algos.records.table import Roles
from mr_algos.schema import Schema
from tests.cltree import shapes


def score(features, truth, **options):
    return adjusted_rand_score(truth, shapes.fit(features, **options)[0].assign(features))


def test_contacts_give_the_share_of_a_face():
    # A 10 x 10 square: leaf 0 is its left half; leaves 1 and 2 are the right half, below and above y = 3.
    grid = shapes.lay_grid(shapes.take_sample(np.array(list(np.ndindex(10, 10)), float)))
    leaves = Leaves(grid, Tree((Cut(0, 5), None, Cut(1, 3), None, None), (50, 30, 20)), 10)
    assert np.exp(leaves.density) == pytest.approx([1, 2, 20 / 35])
    touching, cover, axes = leaves.contacts.of(2)
    assert (touching.tolist(), cover.tolist(), axes.tolist()) == ([0, 1], [1, 1], [0, 1])
    touching, cover, axes = leaves.contacts.of(0)
    assert (touching.tolist(), cover.tolist(), axes.tolist()) == ([1], [0.3], [0])


@pytest.mark.parametrize("categories", [0, 2])
def test_contacts_match_a_search_of_all_pairs(categories):
    features = shapes.blobs(4000, 0, columns=4)[0]
    features[:, :categories] = np.unique(features[:, :categories] // 2, return_inverse=True)[1].reshape(4000, -1)
    model, _ = shapes.fit(features, kinds=["category"] * categories + ["number"] * (4 - categories))
    grid, leaves = model.grid, Leaves(model.grid, model.tree, 10)
    crossed = set()
    for place, leaf in enumerate(leaves.dense):
        others = np.sort(leaves.dense[:place])
        cells = np.minimum(leaves.high[others], leaves.high[leaf]) - np.maximum(leaves.low[others], leaves.low[leaf])
        shared = ((leaves.allowed[others] & leaves.allowed[leaf]) * grid.shares).sum(axis=2)
        overlaps = np.where(grid.categorical, shared, cells / grid.sizes) / leaves.widths[leaf]
        covers = np.where(overlaps == 0, 1, overlaps).prod(axis=1)
        touching = (overlaps >= 0).all(axis=1) & ((overlaps == 0).sum(axis=1) == 1)
        found = leaves.contacts.of(leaf)
        found = found._make(field[found.leaves.argsort()] for field in found)
        assert found.leaves.tolist() == others[touching].tolist()
        assert found.axes.tolist() == overlaps[touching].argmin(axis=1).tolist()
        assert found.covers == pytest.approx(covers[touching])
        crossed.update(found.axes.tolist())
    assert crossed == {0, 1, 2, 3}


def test_neighbours_match_scikit_learn():
    points = np.random.default_rng(0).normal(size=(400, 3))
    points = points[np.argsort(points[:, 0])]
    neighbours = np.empty((400, 9), np.int64)
    _find_neighbours(points, 0, neighbours, np.empty((400, 9)))
    assert (neighbours == NearestNeighbors(n_neighbors=9).fit(points).kneighbors()[1]).all()


@pytest.mark.parametrize("generate", [shapes.crescents, shapes.rings, shapes.ellipses, shapes.blobs])
def test_curved_and_slanted_clusters_are_found(generate):
    assert np.mean([score(*generate(3000, seed)) for seed in range(200, 208)]) >= 0.7


@pytest.mark.parametrize("criterion", ["gain", "ratio"])
def test_subspace_clusters_are_found(criterion):
    assert score(*shapes.subspace(60_000, 200), settings=Settings(criterion)) >= 0.9


@pytest.mark.parametrize("columns", [1, 6, 12])
def test_blobs_are_found_in_any_number_of_columns(columns):
    assert score(*shapes.blobs(3000, 200, columns, clusters=5)) >= 0.9


def test_columns_that_do_not_matter_hide_nothing():
    (features, truth), random = shapes.crescents(3000, 200), np.random.default_rng(0)
    padded = np.column_stack([features, random.random((3000, 6)), random.integers(0, 3, 3000)])
    assert score(padded, truth, kinds=["number"] * 8 + ["category"]) >= 0.9


def test_one_far_apart_column_does_not_drown_the_rest():
    random = np.random.default_rng(0)
    truth = random.integers(0, 4, 3000)
    features = random.normal(size=(3000, 8)) + np.outer(truth % 2, [60] + [0] * 7)
    features[:, 1:4] += 5 * (truth[:, None] // 2)
    assert score(features, truth) >= 0.95


def test_rows_with_missing_numbers_find_their_cluster():
    features, truth = shapes.blobs(4000, 200, columns=5, clusters=4)
    features[np.random.default_rng(0).random(features.shape) < 0.1] = np.nan
    assert score(features, truth) >= 0.9


def test_a_gentle_rise_over_even_noise_is_a_cluster():
    random = np.random.default_rng(0)
    features = np.concatenate([random.random((8000, 2)), 0.3 + 0.3 * random.random((1000, 2))])
    model, _ = shapes.fit(features)
    assert len(model.clusters) == 1
    assert np.mean(model.assign(features[8000:]) == 0) > 0.9 > 0.2 > np.mean(model.assign(features[:8000]) == 0)


def test_no_noise_smooths_the_borders_of_blobs():
    features, truth = shapes.blobs(3000, 200, columns=3)
    model, _ = shapes.fit(features, no_noise=True)
    assert model.profiles_decide
    assert (np.diff(np.bincount(model.assign(features))) <= 0).all()
    stepped = adjusted_rand_score(truth, replace(model, profiles_decide=False).assign(features))
    assert adjusted_rand_score(truth, model.assign(features)) > stepped


def test_mixed_clusters_are_found():
    assert score(*shapes.mixed(20_000, 200), kinds=shapes.MIXED_KINDS) >= 0.9


def test_linked_categories_alone_make_clusters():
    random = np.random.default_rng(0)
    truth = random.integers(0, 4, 5000)
    answers = np.where(random.random((5000, 5)) < 0.9, truth[:, None], random.integers(0, 4, (5000, 5)))
    model = replace(shapes.fit(answers.astype(float), kinds=["category"] * 5)[0], no_noise=True)
    assert adjusted_rand_score(truth, model.assign(answers.astype(float))) >= 0.9


@pytest.mark.skipif(shapes.data_folder() is None, reason="MR_ALGOS_DATA does not name the public sets")
@pytest.mark.parametrize(("sets", "least"), [(shapes.standard_sets, 0.76), (shapes.shape_sets, 0.7)])
def test_public_sets(sets, least):
    assert np.mean([score(features, truth) for _, features, truth in sets(shapes.data_folder())]) >= least


def test_even_noise_has_no_clusters():
    for seed in range(100):
        features, kinds = shapes.even(seed)
        assert shapes.fit(features, kinds=kinds)[0].clusters == ()


@pytest.mark.parametrize("columns", [1, 2, 5, 20])
@pytest.mark.parametrize("rows", [300, 3000])
def test_one_gaussian_is_one_cluster(rows, columns):
    assert len(shapes.fit(np.random.default_rng(0).normal(size=(rows, columns)))[0].clusters) == 1


@pytest.mark.parametrize("features", [np.ones((1, 2)), np.ones((50, 2)), np.full((50, 1), np.nan), np.eye(3)])
def test_a_table_with_nothing_to_cut_says_so(features):
    model, sample = shapes.fit(features)
    assert (replace(model, no_noise=True).assign(features) == NOISE).all()
    assert find_rules(model, sample) == []


@pytest.mark.parametrize("seed", range(40))
def test_awkward_tables_give_a_model_that_can_be_saved(seed):
    random = np.random.default_rng(seed)
    rows = int(random.choice([11, 40, 300, 3000]))
    choices = [
        random.integers(0, 2, rows),
        random.zipf(1.5, rows) % 900,
        random.lognormal(0, 3, rows),
        random.normal(size=rows) * 1e-30,
        random.normal(size=rows).round() + 1e15,
        np.where(random.random(rows) < 0.8, 0, random.random(rows)),
    ]
    picked = random.integers(0, len(choices), random.integers(1, 7))
    features = np.column_stack([choices[choice] for choice in picked]).astype(float)
    features[random.random(features.shape) < random.choice([0, 0.3])] = np.nan
    kinds = ["category" if choice < 2 and seed % 2 else "number" for choice in picked]
    settings = Settings(min_y=random.choice([0, 0.005, 0.3]), min_rd=random.choice([0, 0.01, 1]))
    model, sample = shapes.fit(features, kinds=kinds, settings=settings, sample_size=1000, no_noise=True)
    schema = Schema((), True, Roles(("x",) * len(kinds), tuple(kinds)))
    saved = json.dumps(CltreeModel(schema, model).to_json(), allow_nan=False)
    loaded = CltreeModel.from_json(schema, json.loads(saved)).clustering
    assert loaded == model
    assert (loaded.assign(features) == model.assign(features)).all()
    assert len(find_rules(model, sample)) == len(model.clusters)
    assert to_sql(model).endswith(("END", "END)"))


def test_sizes_are_the_labelled_rows_largest_first():
    features, _ = shapes.subspace(20_000, 0)
    model, _ = shapes.fit(features, sample_size=5000)
    sizes = np.bincount(model.assign(features) + 1)[1:].tolist()
    assert [cluster.rows for cluster in model.clusters] == sizes == sorted(sizes, reverse=True)


def test_no_noise_moves_only_the_noise_rows_of_curved_clusters():
    features, truth = shapes.crescents(3000, 0)
    dense, every = (shapes.fit(features, no_noise=no_noise)[0].assign(features) for no_noise in (False, True))
    assert dense.min() == NOISE < every.min()
    assert adjusted_rand_score(every[dense != NOISE], dense[dense != NOISE]) == 1
    assert adjusted_rand_score(truth, every) > adjusted_rand_score(truth, dense)
