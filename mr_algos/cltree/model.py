"""CLTree's model.json."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from mr_algos.arrays import Floats
from mr_algos.cltree.clustering import NOISE, Cluster, Clustering, cluster_name
from mr_algos.cltree.grid import MOST_CATEGORIES, MOST_CELLS, Axis, CategoryAxis, Grid, NumberAxis
from mr_algos.cltree.likelihood import Profile
from mr_algos.cltree.settings import DEEPEST
from mr_algos.cltree.tree import Cut, Tree
from mr_algos.models import Assigned, Model
from mr_algos.schema import Schema


@dataclass(frozen=True)
class CltreeModel(Model):
    """A clustering, with the columns that it reads. The last of its names is noise."""

    algorithm = "cltree"
    clustering: Clustering

    @property
    def names(self) -> Sequence[str]:
        return [*map(cluster_name, range(len(self.clustering.clusters))), cluster_name(NOISE)]

    @property
    def takes_gaps(self) -> bool:
        return True

    def assign(self, features: Floats) -> Assigned:
        clusters = self.clustering.assign(features)
        return Assigned(np.where(clusters == NOISE, len(self.clustering.clusters), clusters))

    def to_json(self) -> dict[str, Any]:
        found = self.clustering
        return {
            "axes": [asdict(axis) for axis in found.grid.axes],
            "ignored": found.grid.ignored,
            "cuts": found.tree.cuts,
            "leaf_rows": found.tree.leaf_rows,
            "leaf_clusters": found.leaf_clusters,
            "clusters": [cluster._asdict() for cluster in found.clusters],
            "profiles": [profile._asdict() for profile in found.profiles],
            "table_rows": found.table_rows,
            "no_noise": found.no_noise,
            "gappy_axes": found.gappy_axes,
            "profiles_decide": found.profiles_decide,
        }

    @classmethod
    def from_json(cls, schema: Schema, content: Mapping[str, Any]) -> Self:
        """Kernels do not check their indexes, so an edited file is checked before it can reach them."""
        saved = _frozen(dict(content))
        grid = Grid(tuple(_read_axis(axis, len(schema.roles.features)) for axis in saved["axes"]), saved["ignored"])
        cuts = tuple(None if cut is None else _read_cut(grid, *cut) for cut in saved["cuts"])
        tree = Tree(cuts, tuple(map(int, saved["leaf_rows"])))
        _check_shape(tree)
        clusters = tuple(Cluster(**cluster) for cluster in saved["clusters"])
        profiles = tuple(_read_profile(grid, **profile) for profile in saved["profiles"])
        owners = tuple(map(int, saved["leaf_clusters"]))
        _check(len(owners) == len(tree.leaf_rows), "the leaves do not match the cuts")
        _check(NOISE <= min(owners) <= max(owners) < len(clusters), "a cluster is lacking")
        _check(not clusters or len(profiles) == len(clusters) + 1, "a profile is lacking")
        gappy = tuple(map(int, saved["gappy_axes"]))
        _check(all(axis in range(len(grid.axes)) for axis in gappy), "an axis is lacking")
        ways = bool(saved["no_noise"]), gappy, bool(saved["profiles_decide"] and clusters and saved["no_noise"])
        return cls(schema, Clustering(grid, tree, owners, clusters, profiles, saved["table_rows"], *ways))


def _check(holds: bool, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def _frozen(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _frozen(item) for key, item in value.items()}
    return tuple(_frozen(item) for item in value) if isinstance(value, list) else value


def _are_numbers(*values: Any) -> bool:
    return all(isinstance(value, int | float) for value in values)


def _read_axis(saved: dict[str, Any], features: int) -> Axis:
    axis = CategoryAxis(**saved) if "codes" in saved else NumberAxis(**saved)
    if isinstance(axis, CategoryAxis):
        sound = len(axis.codes) == len(axis.texts) == axis.size - 2 <= MOST_CATEGORIES
        sound = sound and _are_numbers(*axis.codes, *axis.shares)
    else:
        sound = 0 < axis.size <= MOST_CELLS + 1 and axis.step > 0 and axis.scale > 0
        sound = sound and _are_numbers(axis.origin, axis.low_fence, axis.high_fence)
    _check(sound and axis.position in range(features), f"the axis of {axis.name} is damaged")
    return axis


def _read_cut(grid: Grid, axis: int, edge: int, categories: tuple[int, ...], left_share: float) -> Cut:
    _check(axis in range(len(grid.axes)), "a cut has no axis")
    cells = categories if grid.categorical[axis] else (edge,)
    sound = grid.categorical[axis] == (edge == 0) == bool(categories)
    _check(sound and all(cell in range(grid.sizes[axis]) for cell in cells), "a cut does not match its axis")
    return Cut(int(axis), int(edge), tuple(map(int, categories)), float(left_share))


def _read_profile(grid: Grid, cost: float, terms: tuple[tuple[float, ...], ...]) -> Profile:
    wanted = np.where(grid.categorical, grid.sizes, 3).tolist()
    _check(list(map(len, terms)) == wanted, "a profile does not match the axes")
    return Profile(float(cost), tuple(tuple(map(float, own)) for own in terms))


def _check_shape(tree: Tree) -> None:
    depths = [0]  # of the nodes still to come
    for cut in tree.cuts:
        _check(bool(depths) and depths[-1] <= DEEPEST, "the cuts do not form a tree")
        depth = depths.pop()
        depths += [depth + 1] * 2 if cut else []
    _check(not depths, "the cuts do not form a tree")
    _check(tree.cuts.count(None) == len(tree.leaf_rows), "the leaves do not match the cuts")
