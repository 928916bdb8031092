"""A finished CLTree: all that is needed to give a row its cluster."""

from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mr_algos.arrays import Floats, Ints
from mr_algos.cltree.grid import CategoryAxis, Grid, NumberAxis
from mr_algos.cltree.profiles import Profile, likeliest
from mr_algos.cltree.tree import Cut, Tree
from mr_algos.errors import DataError

NOISE = -1


def cluster_name(cluster: int) -> str:
    return "noise" if cluster == NOISE else f"c{cluster + 1}"


class Cluster(NamedTuple):
    """The rows in a cluster's leaves, their share of the table, and their density over its average."""

    rows: int
    share: float
    density: float


@dataclass(frozen=True)
class Model:
    """`clusters` are largest first. With `no_noise`, a row outside them all goes to the likeliest."""

    grid: Grid
    tree: Tree
    leaf_clusters: tuple[int, ...]
    clusters: tuple[Cluster, ...]
    profiles: tuple[Profile, ...]
    table_rows: int
    no_noise: bool = False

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

    def assign(self, features: Floats) -> Ints:
        """Each row's cluster, or NOISE. With no clusters, every row is noise even under `no_noise`."""
        clusters = self.assign_dense(features)
        if self.no_noise and self.clusters:
            strays = clusters == NOISE
            clusters[strays] = likeliest(self.grid, self.profiles, features[strays])
        return clusters

    def assign_dense(self, features: Floats) -> Ints:
        """The cluster whose leaves hold each row, or NOISE."""
        tree, leaf_clusters = self.decisions
        leaves = tree.leaves(self.grid.cells(features), np.zeros(len(features), np.uint64))
        return np.array([*leaf_clusters, NOISE], np.int64)[leaves]  # NO_LEAF picks the last

    def to_dict(self) -> dict[str, Any]:
        """The model as values that `json.dumps` accepts."""
        return {
            "axes": [asdict(axis) for axis in self.grid.axes],
            "ignored": self.grid.ignored,
            "cuts": self.tree.cuts,
            "leaf_rows": self.tree.leaf_rows,
            "leaf_clusters": self.leaf_clusters,
            "clusters": [cluster._asdict() for cluster in self.clusters],
            "profiles": [profile._asdict() for profile in self.profiles],
            "table_rows": self.table_rows,
            "no_noise": self.no_noise,
        }

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Model":
        try:
            axes = [
                (CategoryAxis if "codes" in axis else NumberAxis)(**_frozen(axis)) for axis in saved["axes"]
            ]
            cuts = tuple(None if cut is None else Cut(*cut) for cut in _frozen(saved["cuts"]))
            model = cls(
                Grid(tuple(axes), tuple(saved["ignored"])),
                Tree(cuts, tuple(saved["leaf_rows"])),
                tuple(saved["leaf_clusters"]),
                tuple(Cluster(**cluster) for cluster in saved["clusters"]),
                tuple(Profile(**_frozen(profile)) for profile in saved["profiles"]),
                saved["table_rows"],
                saved["no_noise"],
            )
            model._check()
        except (KeyError, TypeError, ValueError) as error:
            raise DataError(f"the CLTree model is damaged ({error!r}); train it again") from error
        return model

    def _check(self) -> None:
        """Kernels do not check their indices, so an edited file must not reach them."""
        cuts = self.tree.cuts
        unfilled = 1 + np.cumsum([-1 if cut is None else 1 for cut in cuts])
        if not cuts or unfilled[-1] != 0 or not unfilled[:-1].all():
            raise ValueError("the cuts do not form a tree")
        if not cuts.count(None) == len(self.tree.leaf_rows) == len(self.leaf_clusters):
            raise ValueError("the leaves do not match the cuts")
        if len(self.profiles) != len(self.clusters) or max(self.leaf_clusters) >= len(self.clusters):
            raise ValueError("the clusters do not match the leaves")
        for cut in filter(None, cuts):
            if not 0 <= cut.axis < len(self.grid.axes) or self.grid.categorical[cut.axis] != (cut.edge == 0):
                raise ValueError("a cut does not match its axis")


def _frozen(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _frozen(item) for key, item in value.items()}
    return tuple(_frozen(item) for item in value) if isinstance(value, list | tuple) else value
