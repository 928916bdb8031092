"""The geometry of a counted tree's leaves, and how dense each is."""

import math

import numpy as np

from mr_algos.arrays import Ints, Mask
from mr_algos.cltree.contacts import ContactFinder
from mr_algos.cltree.grid import Grid
from mr_algos.cltree.histograms import log_ratio
from mr_algos.cltree.tree import Tree

# Noise is even if the density of three quarters of the space is within BACKGROUND_SPREAD times that of
# its sparsest tenth. A leaf must then be BACKGROUND_MARGIN times as dense as the median to stand out.
BACKGROUND_SPREAD = 8.0
BACKGROUND_MARGIN = 4.0
SPARSEST = 0.05  # of the table's average density; anything sparser is noise


class Leaves:
    """Arrays with one entry a leaf. `density` is a logarithm, and 0 is the average of the whole table.

    `dense` lists the leaves that stand out from the noise, densest first. `contacts` finds a leaf's denser
    neighbours.
    """

    def __init__(self, grid: Grid, tree: Tree, smallest: float) -> None:
        self.grid, self.tree, self.rows = grid, tree, np.array(tree.leaf_rows, np.int64)
        self.total_rows = max(sum(tree.leaf_rows), 1)
        self._regions = tree.node_regions(grid)
        own = tree.of_leaves(self._regions)
        self.low, self.high, self.allowed = (np.array(part) for part in zip(*own, strict=True))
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
        self.contacts = ContactFinder(grid, tree, self._regions, np.argsort(order))

    def telling_axes(self, least: float) -> Mask:
        """The axes whose cuts, beyond what chance gives, have a G of at least `least` in all."""
        grid, tree = self.grid, self.tree
        gains = np.zeros(len(grid.axes))
        for node, cut in enumerate(tree.cuts):
            if cut is not None:
                region, left = self._regions[node : node + 2]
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
