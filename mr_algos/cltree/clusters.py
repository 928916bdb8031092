"""From a counted tree to clusters."""

import math
from dataclasses import replace

import numpy as np

from mr_algos.arrays import Floats, Ints, Mask
from mr_algos.cltree.clustering import NOISE, Cluster, Clustering
from mr_algos.cltree.faces import NO_GROUP
from mr_algos.cltree.grid import MISSING, Cells, Grid, Sample
from mr_algos.cltree.grouping import group_leaves
from mr_algos.cltree.leaves import Leaves
from mr_algos.cltree.likelihood import fit_profiles, likeliest, mean_log_density
from mr_algos.cltree.settings import Settings
from mr_algos.cltree.tree import NO_LEAF, Tree

DRAWN_ROWS = 50_000  # the sample's rows that find peaks and fit profiles
# Categories are as wide as they are common, so noise among them is uneven and has no one level. There, a
# leaf is noise if it is sparser than both the table's average and this share of its cluster's density.
MIXED_FRINGE = 0.1
PROFILE_ROUNDS = 5


def find_clusters(grid: Grid, tree: Tree, sample: Sample, settings: Settings, no_noise: bool = False) -> Clustering:
    """Merge the dense leaves of a tree whose counts come from all the rows."""
    if len(tree.leaf_rows) == 1:
        return Clustering(grid, tree, (NOISE,), (), (), sample.table_rows, no_noise)
    smallest = settings.smallest_cluster(sample.table_rows)
    leaves = Leaves(grid, tree, smallest)
    drawn = sample.draw(DRAWN_ROWS)
    cells = grid.cells(sample.rows[drawn])
    row_leaves = tree.leaves(cells, sample.hashes[drawn])
    has_gaps = (cells == MISSING).any(axis=0)
    inside = (row_leaves != NO_LEAF) & (cells != MISSING).any(axis=1)  # empty rows are alike, and all in one leaf
    features, cells, row_leaves = sample.rows[drawn[inside]], cells[inside], row_leaves[inside]

    axes = leaves.telling_axes(smallest)
    groups = group_leaves(leaves, axes, cells, row_leaves, smallest)
    cores = _cores(leaves, axes, groups, smallest, settings.min_rd)
    gappy = tuple(np.flatnonzero(axes & has_gaps).tolist())

    def clustering(cores: list[Ints]) -> Clustering:
        owners = np.full(len(groups), NOISE)
        for index, core in enumerate(cores):
            owners[core] = index
        clusters = tuple(_measured(leaves, core, sample.table_rows) for core in cores)
        profiles = fit_profiles(grid, features, cells, owners[row_leaves], len(cores))
        return Clustering(grid, tree, tuple(owners.tolist()), clusters, profiles, sample.table_rows, False, gappy)

    found = clustering(cores)
    if gappy:
        # Missing numbers went to both sides of each cut, and can pile up where no whole row lies.
        sizes = _sizes(found, features) * leaves.total_rows / max(len(features), 1)
        found = clustering([core for core, size in zip(cores, sizes, strict=True) if size >= smallest])
    found = replace(found, no_noise=no_noise)
    clustered = np.array(found.leaf_clusters)[row_leaves] != NOISE
    if no_noise and clustered.any() and _profiles_fit(found, leaves, features[clustered]):
        found = _settled(found, features, cells)
    return _largest_first(found, sample.rows[drawn]) if gappy or no_noise else found


def _sizes(found: Clustering, features: Floats) -> Ints:
    return np.bincount(found.assign(features) + 1, minlength=len(found.clusters) + 1)[1:]


def _largest_first(found: Clustering, features: Floats) -> Clustering:
    """Renumber the clusters by the rows that they are given, where the leaves' counts do not tell."""
    order = np.argsort(-_sizes(found, features), kind="stable").tolist()
    numbers = {NOISE: NOISE} | {old: new for new, old in enumerate(order)}
    return replace(
        found,
        leaf_clusters=tuple(numbers[cluster] for cluster in found.leaf_clusters),
        clusters=tuple(found.clusters[old] for old in order),
        profiles=tuple(found.profiles[old] for old in [*order, -1]),
    )


def _measured(leaves: Leaves, core: Ints, table_rows: int) -> Cluster:
    rows = int(leaves.rows[core].sum())
    density = math.log(rows / leaves.total_rows) - float(np.logaddexp.reduce(leaves.volume[core]))
    return Cluster(rows, rows / table_rows, float(f"{math.exp(min(density, 700)):.4g}"))


def _cores(leaves: Leaves, axes: Mask, groups: Ints, smallest: float, min_rd: float) -> list[Ints]:
    """The leaves of each group that is large enough without its sparse fringe; largest first."""
    cores = []
    for group in np.unique(groups[groups != NO_GROUP]):
        members = leaves.dense[groups[leaves.dense] == group]
        level, _ = leaves.level(members)
        floor = level + math.log(min_rd) if min_rd else -math.inf
        if leaves.grid.categorical[axes].any():
            floor = max(floor, min(0.0, level + math.log(MIXED_FRINGE)))
        core = members[leaves.density[members] >= floor]
        if leaves.rows[core].sum() >= smallest:
            cores.append(core)
    return sorted(cores, key=lambda core: (-leaves.rows[core].sum(), core.min()))


def _profiles_fit(found: Clustering, leaves: Leaves, features: Floats) -> bool:
    """Whether the profiles describe the clusters' rows as well as the leaves do: true of blobs, not of curves.

    Each leaf is charged what chance could have won it, as its cut was.
    """
    used = (np.array(found.leaf_clusters) != NOISE) & (leaves.rows > 0)
    rows = int(leaves.rows[used].sum())
    price = used.sum() * math.log(len(found.grid.axes) * rows)
    by_leaves = ((leaves.rows[used] * leaves.density[used]).sum() - price) / rows + math.log(leaves.total_rows / rows)
    return bool(mean_log_density(found.grid, found.candidates, features) >= by_leaves)


def _settled(found: Clustering, features: Floats, cells: Cells) -> Clustering:
    """Refit the profiles to the rows that they win, for as long as each keeps some."""
    grid, count = found.grid, len(found.clusters)
    profiles = found.profiles
    for _ in range(PROFILE_ROUNDS + 1):
        owners = likeliest(grid, profiles[:-1], features)
        if len(np.unique(owners)) < count:
            break
        found = replace(found, profiles=profiles, profiles_decide=True)
        profiles = fit_profiles(grid, features, cells, owners, count)
    return found
