"""Growing the tree, in the paper's parallel scheme.

The top is grown on the sample, and its leaves are the ranges. Each range's subtree is then grown from the
range's own rows, independently of the others, and grafted on. Ranges depend only on the sample, and a
subtree only on the set of its rows, so neither splits nor reducers can change the tree.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mr_algos.arrays import Floats, Hashes, Ints, Mask
from mr_algos.cltree.cuts import CutFinder
from mr_algos.cltree.grid import MISSING, MOST_CATEGORIES, OUTSIDE, Cells, Grid, Sample
from mr_algos.cltree.settings import FEWEST_ROWS, Settings
from mr_algos.cltree.tree import NO_LEAF, Cut, Region, Tree, missing_goes_left
from mr_algos.compiled import kernel
from mr_algos.sampling import hash_rows

RANGES = 16  # the top stops at nodes below 1/RANGES of the sample
EVERY_HASH = 2**64 - 1


class Rows(NamedTuple):
    """Rows as cells (rows x axes), each with the hash of its values and its number of copies."""

    cells: Cells
    hashes: Hashes
    copies: Ints


class Node(NamedTuple):
    """A place to grow from. It has `virtual_per_row` virtual rows for each real one, and never under 1."""

    region: Region
    depth: int
    virtual_per_row: float


@dataclass(frozen=True)
class Plan:
    """The top of the tree, and all that tasks need to grow the rest.

    A range is grown from its rows of hash up to its limit. If `is_complete`, `top` is the whole tree.
    """

    grid: Grid
    settings: Settings
    table_rows: int
    top: Tree
    ranges: tuple[Node, ...]
    hash_limits: tuple[int, ...]
    is_complete: bool
    cap: int
    random_seed: int

    @property
    def needs_count(self) -> bool:
        """Whether some range is capped, so that the grafted tree's counts must come from another pass."""
        return min(self.hash_limits) < EVERY_HASH

    def encode(self, features: Floats) -> tuple[Cells, Hashes]:
        return self.grid.cells(features), hash_rows(features, self.random_seed)

    def route(self, features: Floats) -> Iterator[tuple[int, Cells, Hashes]]:
        """Divide a block's rows among the ranges, leaving out those beyond the fences or a cap."""
        cells, hashes = self.encode(features)
        ranges = self.top.leaves(cells, hashes)
        if self.needs_count:
            ranges[hashes > np.array(self.hash_limits, np.uint64)[ranges]] = NO_LEAF
        keys = (ranges + 1).astype(np.min_scalar_type(len(self.ranges)))  # narrow keys get a radix sort
        order, ends = np.argsort(keys, kind="stable"), np.bincount(keys).cumsum()
        for index, members in enumerate(np.split(order, ends[:-1])[1:]):
            if len(members):
                yield index, cells.take(members, axis=0), hashes[members]

    def grow_range(self, index: int, rows: Rows) -> Tree:
        """Grow one range from its `combined` rows."""
        kept = self.hash_limits[index] / EVERY_HASH
        smallest = self.settings.smallest_node(self.table_rows * kept)
        return _grow(self.grid, self.settings, self.ranges[index], smallest, *rows)[0]

    def graft(self, subtrees: dict[int, Tree]) -> Tree:
        """The whole tree, from the subtree of each range that received rows."""
        return self.top.graft([subtrees.get(index, Tree((None,), (0,))) for index in range(len(self.ranges))])


def plan_tree(grid: Grid, sample: Sample, settings: Settings, cap: int, random_seed: int) -> Plan:
    """Grow the top of the tree on the sample, or all of it if the sample is the whole table.

    A range will be grown from about `cap` distinct rows at most.
    """
    cells = grid.cells(sample.rows)
    inside = ~(cells == OUTSIDE).any(axis=1)
    cells, hashes, copies = cells[inside], sample.hashes[inside], sample.copies[inside]
    smallest = settings.smallest_node(sample.table_rows)
    if not sample.is_whole:
        smallest = int(copies.sum()) / RANGES
    top, ranges = _grow(grid, settings, Node(Region.whole(grid), 0, 1.0), smallest, cells, hashes, copies)
    limits = [EVERY_HASH] * len(ranges)
    if not sample.is_whole:
        # The sample holds every row up to its last hash, so cap / seen times that hash keeps about `cap`.
        seen = top.count(cells, hashes).tolist()
        limits = [min(int(sample.hashes[-1]) * cap // (rows + 1), EVERY_HASH) for rows in seen]
    return Plan(grid, settings, sample.table_rows, top, tuple(ranges), tuple(limits), sample.is_whole, cap, random_seed)


def combined(parts: Iterable[Rows], spare: int) -> Rows:
    """The distinct rows in order of hash, each with the sum of its copies.

    Only about `spare` rows wait to be combined, however often rows repeat.
    """
    held, waiting = [], 0
    for part in parts:
        held.append(part)
        waiting += len(part.hashes)
        if waiting > spare:
            held, waiting = [_distinct(held)], 0
    return _distinct(held)


def _distinct(parts: list[Rows]) -> Rows:
    cells, hashes, copies = map(np.concatenate, zip(*parts, strict=True))
    parts.clear()
    order = np.argsort(hashes)
    hashes = hashes[order]
    starts = np.flatnonzero(np.append(True, hashes[1:] != hashes[:-1]))
    return Rows(cells.take(order[starts], axis=0), hashes[starts], np.add.reduceat(copies[order], starts))


def _grow(
    grid: Grid, settings: Settings, root: Node, smallest: float, cells: Cells, hashes: Hashes, copies: Ints
) -> tuple[Tree, list[Node]]:
    finder = CutFinder(grid, cells, hashes, copies, settings.criterion == "ratio")
    spare, categories = np.empty(len(cells), np.int64), np.zeros(MOST_CATEGORIES + 2, np.bool_)
    cuts: list[Cut | None] = []
    leaves, leaf_rows = [], []
    waiting = [(root, np.arange(len(cells)), int(copies.sum()))]
    while waiting:
        node, members, rows = waiting.pop()
        cut = None
        if grid.axes and rows >= max(smallest, FEWEST_ROWS) and node.depth < settings.max_depth:
            cut = finder.find(members, node.region, node.virtual_per_row, is_root=node.depth == 0)
        cuts.append(cut)
        if cut is None:
            leaves.append(node)
            leaf_rows.append(rows)
            continue
        if cut.categories:
            categories.fill(False)
            categories[list(cut.categories)] = True
        middle, left_rows = _partition(
            cells, hashes, copies, members, cut.axis, cut.edge, categories, cut.left_share, node.depth, spare
        )
        left, right = node.region.divide(cut)
        virtual_per_width = node.virtual_per_row * rows / node.region.width(grid, cut.axis)
        sides = (right, members[middle:], rows - left_rows), (left, members[:middle], left_rows)
        for region, side, real in sides:
            virtual = virtual_per_width * region.width(grid, cut.axis)
            waiting.append((Node(region, node.depth + 1, max(virtual / max(real, 1), 1.0)), side, real))
    return Tree(tuple(cuts), tuple(leaf_rows)), leaves


@kernel
def _partition(
    cells: Cells, hashes: Hashes, copies: Ints, members: Ints,
    axis: int, edge: int, categories: Mask, left_share: float, depth: int, spare: Ints,
) -> tuple[int, int]:  # fmt: skip
    """Move the members that go left to the front, keeping each side's order. Returns (members, rows) left."""
    lefts = rights = left_rows = 0
    for place in range(len(members)):
        row = members[place]
        cell = cells[row, axis]
        if edge == 0:
            left = categories[cell]
        elif cell == MISSING:
            left = missing_goes_left(hashes[row], depth, left_share)
        else:
            left = cell < edge
        members[lefts] = spare[rights] = row  # writing both sides avoids a branch that cannot be predicted
        lefts += int(left)
        rights += 1 - int(left)
        left_rows += copies[row] * int(left)
    for place in range(rights):
        members[lefts + place] = spare[place]
    return lefts, left_rows
