"""The tree of cuts, the regions that it makes, and the way of a row through it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mr_algos.arrays import Floats, Hashes, Ints, Mask
from mr_algos.cltree.grid import MISSING, MOST_CATEGORIES, OUTSIDE, Cells, Grid
from mr_algos.compiled import inline, kernel
from mr_algos.sampling import mixed

NO_LEAF = -1


class Cut(NamedTuple):
    """Cells below `edge`, or among `categories`, go left. So does `left_share` of the missing numbers."""

    axis: int
    edge: int = 0
    categories: tuple[int, ...] = ()
    left_share: float = 0.0


class Region(NamedTuple):
    """Cells low <= cell < high of each axis, and the `allowed` categories (axes x most categories)."""

    low: Ints
    high: Ints
    allowed: Mask

    @classmethod
    def whole(cls, grid: Grid) -> "Region":
        return cls(np.zeros_like(grid.sizes), grid.sizes, grid.shares > 0)

    def divide(self, cut: Cut) -> tuple["Region", "Region"]:
        if cut.categories:
            left, right = self.allowed.copy(), self.allowed.copy()
            right[cut.axis, list(cut.categories)] = False
            left[cut.axis] &= ~right[cut.axis]
            return Region(self.low, self.high, left), Region(self.low, self.high, right)
        low, high = self.low.copy(), self.high.copy()
        low[cut.axis] = high[cut.axis] = cut.edge
        return Region(self.low, high, self.allowed), Region(low, self.high, self.allowed)

    def width(self, grid: Grid, axis: int) -> float:
        """The region's share of one axis."""
        if grid.categorical[axis]:
            return float(grid.shares[axis, self.allowed[axis]].sum())
        return float(self.high[axis] - self.low[axis]) / grid.axes[axis].size


@dataclass(frozen=True)
class Tree:
    """Nodes in preorder, None for a leaf, and the rows in each leaf. Leaves are numbered left to right."""

    cuts: tuple[Cut | None, ...]
    leaf_rows: tuple[int, ...]

    @cached_property
    def right_child(self) -> list[int]:
        """For each node; its left child is the next node."""
        right, waiting = [0] * len(self.cuts), []
        for node, cut in enumerate(self.cuts):
            if cut is not None:
                waiting.append(node)
            elif waiting:
                right[waiting.pop()] = node + 1
        return right

    @cached_property
    def first_leaf(self) -> list[int]:
        """For each node, the leftmost leaf under it."""
        leaves = np.array([cut is None for cut in self.cuts])
        return list((leaves.cumsum() - leaves).tolist())

    @cached_property
    def node_rows(self) -> list[int]:
        rows = [self.leaf_rows[leaf] for leaf in self.first_leaf]
        for node in reversed(range(len(rows))):
            if self.cuts[node] is not None:
                rows[node] = rows[node + 1] + rows[self.right_child[node]]
        return rows

    def regions(self, grid: Grid) -> list[Region]:
        """The region of each leaf."""
        return self.of_leaves(self.node_regions(grid))

    def of_leaves(self, regions: Sequence[Region]) -> list[Region]:
        """Of the regions of all the nodes, those of the leaves."""
        return [region for region, cut in zip(regions, self.cuts, strict=True) if cut is None]

    def node_regions(self, grid: Grid) -> list[Region]:
        regions, waiting = [], [Region.whole(grid)]
        for cut in self.cuts:
            regions.append(waiting.pop())
            if cut is not None:
                waiting.extend(reversed(regions[-1].divide(cut)))
        return regions

    def graft(self, subtrees: Sequence["Tree"]) -> "Tree":
        """Put one subtree in the place of each leaf."""
        if len(subtrees) != len(self.leaf_rows):
            raise ValueError(f"{len(subtrees)} subtrees for {len(self.leaf_rows)} leaves")
        cuts: list[Cut | None] = []
        for cut, leaf in zip(self.cuts, self.first_leaf, strict=True):
            cuts.extend(subtrees[leaf].cuts if cut is None else [cut])
        return Tree(tuple(cuts), tuple(rows for subtree in subtrees for rows in subtree.leaf_rows))

    def with_counts(self, leaf_rows: Ints) -> "Tree":
        return Tree(self.cuts, tuple(leaf_rows.tolist()))

    def count(self, cells: Cells, hashes: Hashes) -> Ints:
        """How many of these rows reach each leaf."""
        leaves = self.leaves(cells, hashes)
        return np.bincount(leaves[leaves != NO_LEAF], minlength=len(self.leaf_rows))

    def leaves(self, cells: Cells, hashes: Hashes) -> Ints:
        """Each row's leaf, or NO_LEAF for a row beyond the fences."""
        leaves = np.empty(len(cells), np.int64)
        _descend(cells, hashes, *self.tables, leaves)
        return leaves

    @cached_property
    def tables(self) -> tuple[Ints, Floats, Mask]:
        """For kernels: each node's (axis, edge, right child) or (-1, 0, leaf), left share and left categories."""
        nodes, shares = np.zeros((len(self.cuts), 3), np.int64), np.zeros(len(self.cuts))
        categories = np.zeros((len(self.cuts), MOST_CATEGORIES + 2), np.bool_)
        for node, cut in enumerate(self.cuts):
            if cut is None:
                nodes[node] = -1, 0, self.first_leaf[node]
            else:
                nodes[node], shares[node] = (cut.axis, cut.edge, self.right_child[node]), cut.left_share
                if cut.categories:
                    categories[node, list(cut.categories)] = True
        return nodes, shares, categories


@inline
def missing_goes_left(row_hash: np.uint64, depth: int, left_share: float) -> bool:
    """A draw fixed by the row's values and the depth, which keeps counts whole."""
    bits = mixed(row_hash + np.uint64(depth + 1) * np.uint64(0x9E3779B97F4A7C15))
    return float(bits >> np.uint64(11)) < left_share * 2.0**53


@kernel
def _descend(cells: Cells, hashes: Hashes, nodes: Ints, shares: Floats, categories: Mask, leaves: Ints) -> None:
    for row in range(len(cells)):
        outside = False
        for axis in range(cells.shape[1]):
            outside |= cells[row, axis] == OUTSIDE
        node = depth = 0
        while nodes[node, 0] >= 0:
            cell, edge = cells[row, nodes[node, 0]], nodes[node, 1]
            if edge == 0:
                left = categories[node, cell]
            elif cell == MISSING:
                left = missing_goes_left(hashes[row], depth, shares[node])
            else:
                left = cell < edge
            node = node + 1 if left else nodes[node, 2]
            depth += 1
        leaves[row] = NO_LEAF if outside else nodes[node, 2]
