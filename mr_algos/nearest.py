"""Each row's nearest centre, by exact cost: for K-Means, and for the cells that kNN searches."""

from typing import NamedTuple

import numpy as np

from mr_algos.arrays import Floats, Ints, aligned_zeros
from mr_algos.compiled import inline, kernel
from mr_algos.distances import Euclidean, Norm, add_term
from mr_algos.lanes import DOUBLE_LANES, Lanes, gather, if_less, load, splat, store
from mr_algos.parallel import parallel_map, slices

_TERMS_PER_THREAD = 20_000_000  # about a millisecond
_ROWS_IN_CACHE = 512


class Nearest(NamedTuple):
    """For each row: its nearest centre (the lower-numbered on a tie), its cost, and the next lowest cost."""

    centres: Ints
    costs: Floats
    second_costs: Floats


@inline
def _ranked(state: tuple[Lanes, Lanes, Lanes], cost: Lanes, centre: int) -> tuple[Lanes, Lanes, Lanes]:
    winner, best, second = state
    second = if_less(cost, best, best, if_less(cost, second, cost, second))
    return if_less(cost, best, splat(float(centre)), winner), if_less(cost, best, cost, best), second


@inline
def rank_panel(norm: Norm, panel: Floats, centres: Floats, ranks: Floats) -> None:
    """Rank the centres for a panel of rows (features x lanes). Fills ranks with Nearest's three fields."""
    last = len(centres) - 1
    state = splat(0.0), splat(np.inf), splat(np.inf)
    for c0 in range(0, last + 1, 4):
        c1, c2, c3 = min(c0 + 1, last), min(c0 + 2, last), min(c0 + 3, last)
        t0 = t1 = t2 = t3 = splat(0.0)
        for feature in range(len(panel)):
            values = load(panel, feature * DOUBLE_LANES)
            t0 = add_term(norm, t0, values - splat(centres[c0, feature]))
            t1 = add_term(norm, t1, values - splat(centres[c1, feature]))
            t2 = add_term(norm, t2, values - splat(centres[c2, feature]))
            t3 = add_term(norm, t3, values - splat(centres[c3, feature]))
        state = _ranked(state, t0, c0)
        if c1 > c0:
            state = _ranked(state, t1, c1)
        if c2 > c1:
            state = _ranked(state, t2, c2)
        if c3 > c2:
            state = _ranked(state, t3, c3)
    store(ranks, 0, state[0])
    store(ranks, DOUBLE_LANES, state[1])
    store(ranks, 2 * DOUBLE_LANES, state[2])


@kernel
def _rank(norm: Norm, rows: Floats, centres: Floats, panel: Floats, ranks: Floats, found: Nearest) -> None:
    """There are at least as many rows as lanes. The last panel overlaps the one before it."""
    winners, costs, second_costs = found
    for start in range(0, len(rows), DOUBLE_LANES):
        first = min(start, len(rows) - DOUBLE_LANES)
        for feature in range(len(panel)):
            store(panel, feature * DOUBLE_LANES, gather(rows, first * len(panel) + feature, len(panel)))
        rank_panel(norm, panel, centres, ranks)
        store(costs, first, load(ranks, DOUBLE_LANES))
        store(second_costs, first, load(ranks, 2 * DOUBLE_LANES))
        for lane in range(DOUBLE_LANES):
            winners[np.uint64(first + lane)] = ranks[0, lane]


def nearest_centres(rows: Floats, centres: Floats, norm: Norm = Euclidean()) -> Nearest:  # noqa: B008
    """Assign rows (n x d) to centres (k x d)."""
    if 0 < len(rows) < DOUBLE_LANES:
        padded = nearest_centres(np.resize(rows, (DOUBLE_LANES, rows.shape[1])), centres, norm)
        return Nearest(padded.centres[: len(rows)], padded.costs[: len(rows)], padded.second_costs[: len(rows)])
    rows, centres = np.ascontiguousarray(rows), np.ascontiguousarray(centres)
    found = Nearest(np.empty(len(rows), np.int64), np.empty(len(rows)), np.empty(len(rows)))

    def rank(part: slice) -> None:
        panel, ranks = aligned_zeros((rows.shape[1], DOUBLE_LANES)), np.empty((3, DOUBLE_LANES))
        _rank(norm, rows[part], centres, panel, ranks, Nearest(*(field[part] for field in found)))  # type: ignore[arg-type]

    parallel_map(rank, slices(len(rows), max(_TERMS_PER_THREAD // centres.size, 256)))
    return found


@kernel
def _fill_costs(norm: Norm, centres: Floats, columns: Floats, costs: Floats) -> None:
    for start in range(0, columns.shape[1], _ROWS_IN_CACHE):
        for feature in range(len(columns)):
            values = columns[feature, start : start + _ROWS_IN_CACHE]
            for centre in range(len(centres)):
                totals, value = costs[centre, start : start + _ROWS_IN_CACHE], centres[centre, feature]
                for row in range(len(values)):
                    totals[row] = add_term(norm, totals[row], values[row] - value)


def cost_table(centres: Floats, columns: Floats, norm: Norm) -> Floats:
    """The cost from each centre (k x d) to each row, as k x n. The rows are given as columns (d x n)."""
    costs = np.zeros((len(centres), columns.shape[1]))
    for part in slices(len(centres), 8):
        _fill_costs(norm, centres[part], columns, costs[part])
    return costs


def rough_centres(rows: Floats, count: int) -> Floats:
    """Up to `count` centres that divide rows into compact cells of like size. No answer depends on them."""
    chosen = np.random.default_rng(0).choice(len(rows), min(len(rows), 32 * count), replace=False)
    rows = rows[chosen]
    centres = rows[:count]
    for _ in range(3):
        owners = nearest_centres(rows, centres).centres
        order = np.argsort(owners)
        starts = np.flatnonzero(np.diff(owners[order], prepend=-1))
        centres = np.add.reduceat(rows[order], starts) / np.diff(starts, append=len(rows))[:, None]
    return centres
