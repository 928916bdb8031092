"""From a counted tree to a model: which leaves make up each cluster."""

import math

import numpy as np

from mr_algos.arrays import Ints
from mr_algos.cltree.clustering import NOISE, Cluster, Clustering
from mr_algos.cltree.faces import NO_GROUP, fill_basins, group_by_faces
from mr_algos.cltree.grid import MISSING, Cells, Grid, Sample
from mr_algos.cltree.leaves import Leaves
from mr_algos.cltree.likelihood import fit_profiles
from mr_algos.cltree.peaks import group_by_peaks, neighbour_count
from mr_algos.cltree.settings import FEWEST_ROWS, Settings
from mr_algos.cltree.tree import NO_LEAF, Tree

DRAWN_ROWS = 20_000  # the sample's rows that find peaks and fit profiles
# Distances between rows see a cluster only if it is narrow along most axes, which is safe to assume of a
# few axes. They also beat leaves on a small table, whose leaves are coarse, unless even noise fills it.
FEW_AXES = 4
SMALL_TABLE_ROWS, SMALL_TABLE_AXES = 1000, 16
# Categories are as wide as they are common, so noise among them is uneven and has no one level. There, a
# leaf is noise if it is sparser than both the table's average and this share of its cluster's density.
MIXED_FRINGE = 0.1


def find_clusters(grid: Grid, tree: Tree, sample: Sample, settings: Settings, no_noise: bool = False) -> Clustering:
    """Merge the dense leaves of a tree whose counts come from all the rows."""
    if len(tree.leaf_rows) == 1:
        return Clustering(grid, tree, (NOISE,), (), (), sample.table_rows, no_noise)
    leaves, smallest = Leaves(grid, tree), settings.smallest_cluster(sample.table_rows)
    drawn = sample.draw(DRAWN_ROWS)
    cells = grid.cells(sample.rows[drawn])
    row_leaves = tree.leaves(cells, sample.hashes[drawn])
    inside = row_leaves != NO_LEAF
    drawn, cells, row_leaves = drawn[inside], cells[inside], row_leaves[inside]

    smallest_drawn = smallest * min(len(drawn) / leaves.total_rows, 1)
    if _peaks_apply(leaves, len(drawn), smallest_drawn):
        groups = _vote(leaves, cells, row_leaves, smallest_drawn)
    else:
        groups = group_by_faces(leaves, smallest)

    leaf_clusters, clusters = np.full(len(groups), NOISE), []
    for index, core in enumerate(_cores(leaves, groups, smallest, settings.min_rd)):
        rows = int(leaves.rows[core].sum())
        leaf_clusters[core] = index
        density = math.log(rows / leaves.total_rows) - float(np.logaddexp.reduce(leaves.volume[core]))
        clusters.append(Cluster(rows, rows / sample.table_rows, float(f"{math.exp(min(density, 700)):.4g}")))
    profiles = fit_profiles(grid, sample.rows[drawn], cells, leaf_clusters[row_leaves], len(clusters))
    return Clustering(grid, tree, tuple(leaf_clusters.tolist()), tuple(clusters), profiles, sample.table_rows, no_noise)


def _peaks_apply(leaves: Leaves, drawn: int, smallest_drawn: float) -> bool:
    axes = len(leaves.grid.axes)
    is_small = drawn <= SMALL_TABLE_ROWS and axes <= SMALL_TABLE_AXES and not leaves.has_even_noise
    sees_smallest = leaves.total_rows <= DRAWN_ROWS or smallest_drawn >= neighbour_count(drawn)
    # Along one axis the leaves already are the best histogram, and a chance gap would part neighbours.
    has_distances = axes > 1 and drawn >= FEWEST_ROWS and not leaves.grid.categorical.any()
    return has_distances and sees_smallest and (axes <= FEW_AXES or is_small)


def _vote(leaves: Leaves, cells: Cells, row_leaves: Ints, smallest_drawn: float) -> Ints:
    """Give each dense leaf to the hill that holds most of its drawn rows, or failing those, by its faces."""
    # Rows are spread within their cells, and missing numbers within their leaves, so that none coincide.
    spread = np.random.default_rng(0).random(cells.shape)
    low, high = leaves.low[row_leaves], leaves.high[row_leaves]
    points = np.where(cells == MISSING, low + spread * (high - low), cells + spread)
    hills = group_by_peaks(points / points.std(axis=0), smallest_drawn / 2)
    votes = np.zeros((len(leaves.rows), hills.max() + 1), np.int32)
    np.add.at(votes, (row_leaves, hills), 1)
    voted = leaves.dense[votes[leaves.dense].any(axis=1)]
    groups = np.full(len(leaves.rows), NO_GROUP)
    groups[voted] = len(groups) + votes[voted].argmax(axis=1)  # clear of the numbers that new basins take
    fill_basins(leaves, groups)
    return groups


def _cores(leaves: Leaves, groups: Ints, smallest: float, min_rd: float) -> list[Ints]:
    """The leaves of each group that is large enough without its sparse fringe; largest first."""
    cores = []
    for group in np.unique(groups[groups != NO_GROUP]):
        members = leaves.dense[groups[leaves.dense] == group]
        level, _ = leaves.level(members)
        floor = level + math.log(min_rd) if min_rd else -math.inf
        if leaves.grid.categorical.any():
            floor = max(floor, min(0.0, level + math.log(MIXED_FRINGE)))
        core = members[leaves.density[members] >= floor]
        if leaves.rows[core].sum() >= smallest:
            cores.append(core)
    return sorted(cores, key=lambda core: (-leaves.rows[core].sum(), core.min()))
