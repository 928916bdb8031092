"""Generated tables with known clusters, and the passes of the jobs composed in memory.

A generator returns (features, truth), with -1 as the truth of a noise row.
"""

import os
from pathlib import Path

import numpy as np

from mr_algos.cltree.clusters import find_clusters
from mr_algos.cltree.grid import Sample, build_grid
from mr_algos.cltree.growth import Rows, combined, plan_tree
from mr_algos.cltree.settings import Settings
from mr_algos.sampling import hash_rows

DEFAULTS = Settings()
MIXED_NAMES = ["plan", "city", "sex", "age", "spend", "hour"]
MIXED_KINDS = ["category"] * 3 + ["number"] * 3
TEXTS = {float(code): f"v{code}" for code in range(1000)}
SHAPE_SETS = [
    "atom",
    "chameleon_t4_8k",
    "compound",
    "engytime",
    "hepta",
    "jain",
    "lsun",
    "target",
    "twodiamonds",
    "wingnut",
]


def take_sample(features, size=50_000):
    hashes, first, copies = np.unique(hash_rows(features, 0), return_index=True, return_counts=True)
    return Sample(features[first[:size]], hashes[:size], copies[:size], len(features))


def grow(features, grid, sample, settings=DEFAULTS, splits=1, cap=10**6):
    """The counted tree. Each loop over `blocks` stands for the mappers of one pass."""
    plan = plan_tree(grid, sample, settings, cap, 0)
    if plan.is_complete:
        return plan.top
    blocks, shuffle = np.array_split(features, splits), {}
    for block in blocks:
        for index, cells, hashes in plan.route(block):
            shuffle.setdefault(index, []).append(Rows(cells, hashes, np.ones(len(hashes), np.int64)))
    tree = plan.graft({index: plan.grow_range(index, combined(parts, cap)) for index, parts in shuffle.items()})
    return tree.with_counts(sum(tree.count(*plan.encode(block)) for block in blocks)) if plan.needs_count else tree


def lay_grid(sample, names=None, kinds=None, texts=TEXTS, settings=DEFAULTS):
    columns = sample.rows.shape[1]
    names = names or [f"x{column + 1}" for column in range(columns)]
    return build_grid(sample, names, kinds or ["number"] * columns, texts, settings)


def fit(features, names=None, kinds=None, texts=TEXTS, settings=DEFAULTS, sample_size=50_000, no_noise=False, **passes):
    """(model, sample) for a table."""
    sample = take_sample(features, sample_size)
    grid = lay_grid(sample, names, kinds, texts, settings)
    return find_clusters(grid, grow(features, grid, sample, settings, **passes), sample, settings, no_noise), sample


def _turn(points, angle):
    return points @ np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])


def crescents(rows, seed):
    """Two interlocking half circles, at a random angle."""
    random = np.random.default_rng(seed)
    truth, along = random.integers(0, 2, rows), random.uniform(0, np.pi, rows)
    points = np.column_stack([np.cos(along), np.sin(along)])
    points[truth == 1] = (1, 0.5) - points[truth == 1]
    points += random.normal(0, random.uniform(0.04, 0.09), points.shape)
    return _turn(points, random.uniform(0, np.pi)), truth


def rings(rows, seed):
    """Two or three thin rings round one centre."""
    random = np.random.default_rng(seed)
    truth, along = random.integers(0, 2 + seed % 2, rows), random.uniform(0, 2 * np.pi, rows)
    radius = 1 + truth + random.normal(0, random.uniform(0.05, 0.12), rows)
    return np.column_stack([radius * np.cos(along), radius * np.sin(along)]), truth


def ellipses(rows, seed):
    """Three long Gaussians side by side, slanted by 20 to 70 degrees."""
    random = np.random.default_rng(seed)
    truth = random.integers(0, 3, rows)
    points = random.normal(size=(rows, 2)) * (random.uniform(4, 7), 1)
    points += np.column_stack([random.uniform(-4, 4, 3), np.arange(3) * random.uniform(6, 8)])[truth]
    return _turn(points, np.radians(random.uniform(20, 70))), truth


def blobs(rows, seed, columns=2, clusters=8):
    """Round Gaussians of unequal size, their centres at least 4.5 standard deviations apart."""
    random = np.random.default_rng(seed)
    centres, side = [], 7 * clusters ** (1 / columns)
    while len(centres) < clusters:
        centre = random.uniform(0, side, columns)
        if all(np.linalg.norm(centre - other) > 4.5 for other in centres):
            centres.append(centre)
    weights = random.uniform(1, 3, clusters)
    truth = random.choice(clusters, rows, p=weights / weights.sum())
    return np.array(centres)[truth] + random.normal(size=(rows, columns)), truth


def subspace(rows, seed, columns=20, clusters=5, gaussian=False):
    """Clusters that are narrow in 3 to 5 columns and even over 0..100 in the rest, with 10% noise."""
    random = np.random.default_rng(seed)
    weights = random.uniform(1, 2, clusters)
    truth = random.choice(clusters + 1, rows, p=np.append(0.1, 0.9 * weights / weights.sum())) - 1
    features = 100 * random.random((rows, columns))
    for cluster in range(clusters):
        narrow = random.choice(columns, random.integers(3, 6), replace=False)
        shape = np.count_nonzero(truth == cluster), len(narrow)
        offsets = random.normal(0, 0.5, shape) if gaussian else random.uniform(-1, 1, shape)
        centre, reach = random.uniform(15, 85, len(narrow)), random.uniform(3, 8, len(narrow))
        features[np.ix_(truth == cluster, narrow)] = centre + reach * offsets
    return features.round(4), truth


def mixed(rows, seed):
    """Four kinds of customer in MIXED_NAMES, with 10% noise and 2% of the ages missing."""
    random = np.random.default_rng(seed)
    truth = random.choice(5, rows, p=[0.1, 0.3, 0.25, 0.2, 0.15]) - 1
    anyone = [(0, 4), (0, 12), (0, 2), (18, 81), (0, 100_000), (0, 24)]
    customers = [
        {0: (0, 1), 3: (20, 31), 4: (10_000, 25_000)},
        {0: (1, 2), 1: (1, 3), 3: (20, 31)},
        {1: (5, 8), 4: (70_000, 85_000), 5: (8, 12)},
        {0: (2, 4), 1: (9, 10), 5: (18, 23)},
        {},
    ]
    limits = np.array([[kind.get(column, anyone[column]) for column in range(6)] for kind in customers])
    features = random.integers(limits[truth, :, 0], limits[truth, :, 1]) / (1, 1, 1, 1, 100, 1)
    features[random.random(rows) < 0.02, 3] = np.nan
    return features, truth


def even(seed):
    """A table with no structure, as (features, kinds): real numbers, whole numbers or with categories."""
    random = np.random.default_rng(seed)
    rows, columns = (100, 300, 1000, 10_000)[seed % 4], (1, 2, 3, 5, 20)[seed % 5]
    features, kinds = random.uniform(0, 50, (rows, columns)), ["number"] * columns
    if seed % 3 == 1:
        features = np.floor(features)
    if seed % 3 == 2:
        categories = random.choice(3, rows, p=[0.7, 0.2, 0.1]), random.integers(0, 30, rows)
        features, kinds = np.column_stack([features, *categories]), [*kinds, "category", "category"]
    return features, kinds


def data_folder():
    return Path(os.environ["MR_ALGOS_DATA"]) if os.environ.get("MR_ALGOS_DATA") else None


def standard_sets(folder):
    """(name, features, truth) for ten sets of blobs and three small UCI tables."""
    for name in ["s1", "s2", "s3", "s4", "a3", "unbalance", "birch1", "r15", "d31", "aggregation"]:
        stem = folder / "clusters" / name
        if name.startswith("s"):
            features = np.loadtxt(f"{stem}.txt", delimiter=",", skiprows=1)
        else:
            features = np.loadtxt(f"{stem}.data.gz")
        yield name, features, np.loadtxt(f"{stem}.labels0.gz", int)
    for name, file, delimiter, label in [
        ("iris", "iris.data", ",", 4),
        ("wine", "wine.data", ",", 0),
        ("seeds", "seeds_dataset.txt", None, 7),
    ]:
        lines = (folder / "as-saved" / file).read_text().strip().splitlines()
        table = np.array([line.split(delimiter) for line in lines])
        features = np.ascontiguousarray(np.delete(table, label, axis=1), float)
        yield name, features, np.unique(table[:, label], return_inverse=True)[1]


def shape_sets(folder):
    for name in SHAPE_SETS:
        stem = folder / "shapes" / name
        yield name, np.loadtxt(f"{stem}.data.gz"), np.loadtxt(f"{stem}.labels0.gz", int) - 1


def writing_sets(folder):
    """Three UCI tables of written digits and letters, whose classes overlap."""
    for name, file, label in [
        ("pendigits", "pendigits.tes", -1),
        ("optdigits", "optdigits.tes", -1),
        ("letter", "letter-recognition.data.gz", 0),
    ]:
        table = np.loadtxt(folder / "knn" / file, str, delimiter=",")
        features = np.ascontiguousarray(np.delete(table, label, axis=1), float)
        yield name, features, np.unique(table[:, label], return_inverse=True)[1]
