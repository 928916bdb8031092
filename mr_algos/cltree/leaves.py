"""The geometry of a counted tree's leaves: how dense each is, and which touch."""

import math

import numpy as np

from mr_algos.arrays import Floats, Ints, Mask
from mr_algos.cltree.grid import Grid
from mr_algos.cltree.histograms import log_ratio
from mr_algos.cltree.tree import Region, Tree
from mr_algos.compiled import kernel

# Noise is even if the density of three quarters of the space is within BACKGROUND_SPREAD times that of
# its sparsest tenth. A leaf must then be BACKGROUND_MARGIN times as dense as the median to stand out.
BACKGROUND_SPREAD = 8.0
BACKGROUND_MARGIN = 4.0
SPARSEST = 0.05  # of the table's average density; anything sparser is noise


class Leaves:
    """Arrays with one entry a leaf. `density` is a logarithm, and 0 is the average of the whole table.

    `dense` lists the leaves that stand out from the noise, densest first.
    """

    def __init__(self, grid: Grid, tree: Tree, smallest: float) -> None:
        self.grid, self.tree, self.rows = grid, tree, np.array(tree.leaf_rows, np.int64)
        self.total_rows = max(sum(tree.leaf_rows), 1)
        self.low, self.high, self.allowed = (np.array(part) for part in zip(*tree.regions(grid), strict=True))
        category_widths = np.einsum("lac,ac->la", self.allowed, grid.shares)
        self.widths = np.where(grid.categorical, category_widths, (self.high - self.low) / grid.sizes)
        self.volume = np.log(self.widths).sum(axis=1)
        with np.errstate(divide="ignore"):
            self.density = np.log(self.rows / self.total_rows) - self.volume

        order = np.argsort(-self.density, kind="stable")
        space = np.exp(self.volume[order] - self.volume.max()).cumsum()
        high, middle, low = self.density[order[np.searchsorted(space, space[-1] * np.array([0.25, 0.5, 0.9]))]]
        floor = math.log(SPARSEST)
        if high < low + math.log(BACKGROUND_SPREAD):
            floor = max(floor, middle + math.log(BACKGROUND_MARGIN))
            if self.rows[self.density >= floor].sum() < smallest:  # the tree has found a rise, but only a gentle one
                floor = 0.0
        self.dense: Ints = order[self.density[order] >= floor]
        self._order, self._ranks = order, np.argsort(order)
        self._waiting, self._near = np.empty((len(tree.cuts), 2), np.int64), np.empty(len(order), np.int64)

    def telling_axes(self, least: float) -> Mask:
        """The axes whose cuts, beyond what chance gives, have a G of at least `least` in all."""
        grid, tree = self.grid, self.tree
        gains, waiting = np.zeros(len(grid.axes)), [Region.whole(grid)]
        for node, cut in enumerate(tree.cuts):
            region = waiting.pop()
            if cut is not None:
                left, right = region.divide(cut)
                waiting += right, left
                rows, left_rows = tree.node_rows[node : node + 2]
                share = left.width(grid, cut.axis) / region.width(grid, cut.axis)
                g = 2 * (log_ratio(left_rows, rows * share) + log_ratio(rows - left_rows, rows * (1 - share)))
                gains[cut.axis] += max(g - 2 * math.log(len(gains) * max(rows, 1)), 0)
        return gains >= least

    def level(self, members: Ints) -> tuple[float, int]:
        """The density and the rows of the denser half of some leaves, which are given densest first."""
        passed = self.rows[members].cumsum()
        half = int(np.searchsorted(passed, passed[-1] / 2))
        volume = np.logaddexp.reduce(self.volume[members[: half + 1]])
        return float(np.log(passed[half] / self.total_rows) - volume), int(passed[half])

    def contacts(self, leaf: int) -> tuple[Ints, Floats, Ints]:
        """The denser leaves that touch a leaf, the share of its face that each covers, and the axis crossed.

        Two leaves touch if they abut along one axis and overlap along the rest. Disjoint sets abut.
        """
        near = _find_near(leaf, self.tree.tables[0], self.low, self.high, self._ranks, self._waiting, self._near)
        others = self._order[np.sort(self._near[:near])]
        grid, found = self.grid, np.empty((2, len(others)), np.int64)
        cover = np.empty(len(others))
        regions = self.low, self.high, self.allowed, self.widths
        count = _find_contacts(leaf, others, *regions, grid.categorical, grid.shares, found, cover)
        return found[0, :count], cover[:count], found[1, :count]


@kernel
def _find_near(leaf: int, nodes: Ints, low: Ints, high: Ints, ranks: Ints, waiting: Ints, near: Ints) -> int:
    """List the ranks of the denser leaves that at most one cut on a number parts from this one, at its face."""
    count, held = 0, 1
    waiting[0, 0] = waiting[0, 1] = 0  # a node, and how many faces were crossed to reach it
    while held:
        held -= 1
        node, crossed = waiting[held, 0], waiting[held, 1]
        axis, edge, right = nodes[node, 0], nodes[node, 1], nodes[node, 2]
        if axis < 0:
            if ranks[right] < ranks[leaf]:
                near[count] = ranks[right]
                count += 1
            continue
        for child, reach in ((node + 1, edge - low[leaf, axis]), (right, high[leaf, axis] - edge)):
            if edge == 0 or reach > 0 or (reach == 0 and crossed == 0):
                waiting[held, 0], waiting[held, 1] = child, crossed + int(edge != 0 and reach == 0)
                held += 1
    return count


@kernel
def _find_contacts(
    leaf: int, others: Ints, low: Ints, high: Ints, allowed: Mask, widths: Floats,
    categorical: Mask, shares: Floats, found: Ints, cover: Floats,
) -> int:  # fmt: skip
    count = 0
    for other in others:
        covered, crossed = 1.0, -1
        for axis in range(len(categorical)):
            start, end = max(low[leaf, axis], low[other, axis]), min(high[leaf, axis], high[other, axis])
            overlap = (end - start) / (high[leaf, axis] - low[leaf, axis])
            if categorical[axis]:
                overlap = 0.0
                for category in range(shares.shape[1]):
                    if allowed[leaf, axis, category] and allowed[other, axis, category]:
                        overlap += shares[axis, category] / widths[leaf, axis]
            if overlap > 0:
                covered *= overlap
            elif overlap == 0 and crossed < 0:
                crossed = axis
            else:
                crossed = -1
                break
        if crossed >= 0:
            found[0, count], found[1, count], cover[count] = other, crossed, covered
            count += 1
    return count
