"""The choice of one node's cut, or of none where its rows could be spread evenly by chance."""

import math

import numpy as np

from mr_algos.arrays import Floats, Hashes, Ints, Mask
from mr_algos.cltree.grid import MISSING, Cells, Grid
from mr_algos.cltree.histograms import MOST_BINS, is_uneven, log_ratio, look_ahead, valley
from mr_algos.cltree.tree import Cut, Region
from mr_algos.compiled import inline, kernel

FEWEST_BINS = 8
ROOT_MARGIN = 10.0  # added to the G that the root needs, since one false cut there invents structure
# A valley's z squared must reach these shares of ln(axes * rows) and of the node's best G. Without the
# second, chance dips shred large clusters.
VALLEY_OF_PRICE = 0.6
VALLEY_OF_BEST = 0.1
GLANCE_ROWS = 8192  # a larger node is first judged by its rows of lowest hash, which usually settle it
NO_AXIS = -1


class CutFinder:
    """Chooses cuts among some rows, reusing its working arrays from node to node."""

    def __init__(self, grid: Grid, cells: Cells, hashes: Hashes, copies: Ints, by_ratio: bool) -> None:
        self._grid, self._cells, self._hashes, self._copies = grid, cells, hashes, copies
        self._by_ratio = by_ratio
        axes = len(grid.axes)
        self._counts, self._order = np.zeros((2, axes, MOST_BINS + 1), np.int64)
        self._bins, self._factors, self._halves, self._sides = np.zeros((4, axes), np.int64)
        self._rows, self._width = np.zeros((2, axes, MOST_BINS + 1))
        self._uneven, self._scratch = np.zeros(axes, np.bool_), np.zeros((2, MOST_BINS + 1))
        self._together = np.zeros((axes, axes), np.int64)

    def find(self, members: Ints, region: Region, virtual_per_row: float, is_root: bool) -> Cut | None:
        """The cut for the rows numbered `members`, which are in order of hash."""
        margin, glance = ROOT_MARGIN if is_root else 0.0, members[:GLANCE_ROWS]
        cut = self._along_one_axis(glance, region, virtual_per_row, margin)
        if cut is None and len(members) > len(glance):
            cut = self._along_one_axis(members, region, virtual_per_row, margin)
        return cut or self._across_two_axes(glance, region, margin)

    def _along_one_axis(self, members: Ints, region: Region, virtual: float, margin: float) -> Cut | None:
        grid, histograms = self._grid, (self._bins, self._rows, self._width)
        rows = _count(
            self._cells, self._copies, members, region.low, region.high, grid.categorical,
            self._bins, self._factors, self._counts,
        )  # fmt: skip
        _accumulate(self._counts, *region, grid.categorical, grid.shares, *histograms, self._order)
        axis, edge = _choose(
            *histograms, *region, grid.categorical, grid.sizes, grid.shares,
            rows, virtual, margin, self._by_ratio, self._uneven, self._scratch,
        )  # fmt: skip
        if axis == NO_AXIS:
            return None
        if grid.categorical[axis]:
            return Cut(axis, categories=tuple(sorted(self._order[axis, :edge].tolist())))
        low, bins = int(region.low[axis]), int(self._bins[axis])
        cell = low - (-edge * (int(region.high[axis]) - low) // bins)
        return Cut(axis, cell, left_share=float(self._rows[axis, edge] / self._rows[axis, bins]))

    def _across_two_axes(self, members: Ints, region: Region, margin: float) -> Cut | None:
        """A slanted band, or two linked categories, can look even along each axis alone."""
        halves, categorical = self._halves, self._grid.categorical
        halves[:] = np.where(categorical, self._counts.argmax(axis=1), (region.low + region.high) // 2)
        self._together.fill(0)
        axis, left_share = _most_linked(
            self._cells, self._hashes, self._copies, members, categorical, halves, margin,
            self._sides, self._together,
        )  # fmt: skip
        if axis == NO_AXIS:
            return None
        if categorical[axis]:
            return Cut(axis, categories=(int(halves[axis]),))
        return Cut(axis, int(halves[axis]), left_share=left_share) if halves[axis] > region.low[axis] else None


@kernel
def _count(
    cells: Cells, copies: Ints, members: Ints, low: Ints, high: Ints, categorical: Mask,
    bins: Ints, factors: Ints, counts: Ints,
) -> int:  # fmt: skip
    """Fill `counts` with about 2 sqrt(rows) bins an axis, missing numbers last. Returns the rows."""
    rows = 0
    for row in members:
        rows += copies[row]
    wanted = min(max(int(2 * math.sqrt(rows)), FEWEST_BINS), MOST_BINS)
    for axis in range(len(low)):
        span = high[axis] - low[axis]
        bins[axis] = span if categorical[axis] else min(wanted, span)
        factors[axis] = ((bins[axis] << 32) + span - 1) // span  # exact division for 16-bit cells
        for index in range(bins[axis] + 1):
            counts[axis, index] = 0
    for row in members:
        weight = copies[row]
        for axis in range(len(low)):
            index = ((cells[np.uint64(row), axis] - low[axis]) * factors[axis]) >> 32
            counts[axis, np.uint64(min(index, bins[axis]))] += weight
    return rows


@kernel
def _accumulate(
    counts: Ints, low: Ints, high: Ints, allowed: Mask, categorical: Mask, shares: Floats,
    bins: Ints, rows: Floats, width: Floats, order: Ints,
) -> None:  # fmt: skip
    """Turn counts into running totals. The allowed categories become bins in `order`, sparsest first."""
    for axis in range(len(low)):
        span = high[axis] - low[axis]
        if not categorical[axis]:
            for edge in range(1, bins[axis] + 1):
                rows[axis, edge] = rows[axis, edge - 1] + counts[axis, edge - 1]
                width[axis, edge] = ((edge * span + bins[axis] - 1) // bins[axis]) / span
            continue
        placed = 0
        for category in range(span):
            if allowed[axis, category]:
                place, density = placed, counts[axis, category] / shares[axis, category]
                while place > 0:
                    before = order[axis, place - 1]
                    if counts[axis, before] / shares[axis, before] <= density:
                        break
                    order[axis, place] = before
                    place -= 1
                order[axis, place] = category
                placed += 1
        bins[axis] = placed
        for edge in range(placed):
            rows[axis, edge + 1] = rows[axis, edge] + counts[axis, order[axis, edge]]
            width[axis, edge + 1] = width[axis, edge] + shares[axis, order[axis, edge]]
        for edge in range(1, placed + 1):
            width[axis, edge] /= width[axis, placed]


@kernel
def _choose(
    bins: Ints, rows: Floats, width: Floats, low: Ints, high: Ints, allowed: Mask,
    categorical: Mask, sizes: Ints, shares: Floats,
    total: int, virtual_per_row: float, margin: float, by_ratio: bool, uneven: Mask, scratch: Floats,
) -> tuple[int, int]:  # fmt: skip
    """(axis, bin edge): the clearest valley of an uneven axis, or else the look-ahead's sparsest strip."""
    price = math.log(len(bins) * total)
    chosen, chosen_edge, clearest = NO_AXIS, 0, VALLEY_OF_PRICE * price
    for axis in range(len(bins)):
        uneven[axis] = is_uneven(rows[axis], width[axis], bins[axis], categorical[axis], 2 * price + margin)
        if uneven[axis] and not categorical[axis]:
            clearest, edge = valley(rows[axis], width[axis], bins[axis], clearest, scratch)
            if edge:
                chosen, chosen_edge = axis, edge
    for axis in range(len(bins)):
        if chosen != NO_AXIS and uneven[axis]:
            outweighed = is_uneven(rows[axis], width[axis], bins[axis], categorical[axis], clearest / VALLEY_OF_BEST)
            chosen = NO_AXIS if outweighed else chosen
    if chosen != NO_AXIS:
        return chosen, chosen_edge

    sparsest = math.inf
    for axis in range(len(bins)):
        if uneven[axis]:
            virtual = virtual_per_row * rows[axis, bins[axis]]
            density, edge = look_ahead(rows[axis], width[axis], bins[axis], virtual, by_ratio)
            extent = 0.0 if categorical[axis] else (high[axis] - low[axis]) / sizes[axis]
            for category in range(shares.shape[1]):
                extent += shares[axis, category] if allowed[axis, category] else 0.0
            if density / extent < sparsest:  # favour long axes, so that regions do not become needles
                sparsest, chosen, chosen_edge = density / extent, axis, edge
    return chosen, chosen_edge


@inline
def _dependence(both: int, first: int, second: int, total: int) -> float:
    """G for the independence of two properties that `first` and `second` of `total` rows have."""
    share = second / total
    with_first = log_ratio(both, first * share) + log_ratio(first - both, first * (1 - share))
    rest, rest_second = total - first, second - both
    without = log_ratio(rest_second, rest * share) + log_ratio(rest - rest_second, rest * (1 - share))
    return 2 * (with_first + without)


@kernel
def _most_linked(
    cells: Cells, hashes: Hashes, copies: Ints, members: Ints, categorical: Mask, halves: Ints, margin: float,
    sides: Ints, together: Ints,
) -> tuple[int, float]:  # fmt: skip
    """Halve every axis, at its middle or its commonest category, and test each pair of halves.

    Returns an axis of the most dependent pair and the share of rows in its half.
    """
    axes, total = len(halves), 0
    for row in members:
        weight = copies[row]
        total += weight
        for axis in range(axes):
            cell = cells[row, axis]
            side = cell == halves[axis] if categorical[axis] else cell < halves[axis]
            if cell == MISSING:
                side = (hashes[row] >> np.uint64(axis % 32)) & np.uint64(1) == 1
            sides[axis] = -1 if side else 0
        for axis in range(axes):
            added = weight & sides[axis]
            for other in range(axes):
                together[axis, other] += added & sides[other]
    best, chosen = 2 * math.log(max(axes * (axes - 1) // 2, 1) * total) + margin, NO_AXIS
    for axis in range(axes):
        for other in range(axis):
            score = _dependence(together[axis, other], together[axis, axis], together[other, other], total)
            if score > best:
                best, chosen = score, other
    return chosen, together[chosen, chosen] / total
