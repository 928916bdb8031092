"""A finished CLTree: all that is needed to give a row its cluster."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mr_algos.arrays import Floats, Ints
from mr_algos.cltree.grid import MISSING, Grid
from mr_algos.cltree.likelihood import Profile, likeliest
from mr_algos.cltree.tree import NO_LEAF, Cut, Tree
from mr_algos.models import numbered_name

NOISE = -1


def cluster_name(cluster: int) -> str:
    return "noise" if cluster == NOISE else numbered_name(cluster)


class Cluster(NamedTuple):
    """The rows in a cluster's leaves, their share of the table, and their density over its average."""

    rows: int
    share: float
    density: float


@dataclass(frozen=True)
class Clustering:
    """`clusters` are largest first. There is a profile for each, and a last one for noise.

    The tree labels a row, unless the row lacks a number along one of the `gappy_axes`: then the profiles do.
    With `no_noise`, the clusters' profiles also take every row that would be noise, and with `profiles_decide`
    they take all rows.
    """

    grid: Grid
    tree: Tree
    leaf_clusters: tuple[int, ...]
    clusters: tuple[Cluster, ...]
    profiles: tuple[Profile, ...]
    table_rows: int
    no_noise: bool = False
    gappy_axes: tuple[int, ...] = ()
    profiles_decide: bool = False

    @cached_property
    def decisions(self) -> tuple[Tree, tuple[int, ...]]:
        """The tree that labels rows, and the cluster of each of its leaves.

        It lacks the cuts that decide nothing, and sends a missing number to the side with more rows.
        """
        tree, rows = self.tree, self.tree.node_rows
        cuts: list[Cut | None] = []
        leaves: list[tuple[int, int]] = []

        def copy(node: int) -> None:
            cut, right = tree.cuts[node], tree.right_child[node]
            if cut is None:
                cuts.append(None)
                leaves.append((rows[node], self.leaf_clusters[tree.first_leaf[node]]))
                return
            start = len(cuts)
            cuts.append(cut._replace(left_share=float(rows[node + 1] >= rows[right])))
            copy(node + 1)
            copy(right)
            if len(cuts) == start + 3 and leaves[-1][1] == leaves[-2][1]:
                cuts[start:], leaves[-2:] = [None], [(rows[node], leaves[-1][1])]

        copy(0)
        leaf_rows, clusters = zip(*leaves, strict=True)
        return Tree(tuple(cuts), leaf_rows), clusters

    @property
    def candidates(self) -> tuple[Profile, ...]:
        """The profiles that may win a row."""
        return self.profiles[:-1] if self.no_noise else self.profiles

    def assign(self, features: Floats) -> Ints:
        """Each row's cluster, or NOISE. With no clusters, every row is noise even under `no_noise`."""
        if self.profiles_decide:
            return likeliest(self.grid, self.candidates, features)
        (tree, leaf_clusters), cells = self.decisions, self.grid.cells(features)
        leaves = tree.leaves(cells, np.zeros(len(features), np.uint64))
        clusters: Ints = np.array([*leaf_clusters, NOISE], np.int64)[leaves]  # NO_LEAF picks the last
        undecided = (cells[:, list(self.gappy_axes)] == MISSING).any(axis=1) & (leaves != NO_LEAF)
        if self.no_noise:
            undecided |= clusters == NOISE
        if self.clusters and undecided.any():
            chosen = likeliest(self.grid, self.candidates, features[undecided])
            clusters[undecided] = np.where(chosen == len(self.clusters), NOISE, chosen)
        return clusters
