"""The search for more columns: cells round centres, a float32 filter, and a float64 decision.

The queries of one cell are searched together. They visit the other cells nearest first, and each query
passes over a cell whose bisector is beyond its reach (see `bounds`). In the rest, `tiles` rules most rows
out, and the exact cost of those left decides.
"""

import math
from typing import NamedTuple

import numpy as np

from mr_algos.arrays import Floats, Ints, Singles, aligned_zeros
from mr_algos.compiled import inline, kernel
from mr_algos.distances import Euclidean, Norm, cost_between
from mr_algos.knn import tiles
from mr_algos.knn.bounds import (
    PROJECTION_BLUR,
    ROUNDING,
    UNDERFLOW,
    Filter,
    Projection,
    could_reach,
    filter_for,
    reach_of,
    root,
)
from mr_algos.knn.lists import Advance, Groups, Lists, by_cell, clear, offer
from mr_algos.lanes import DOUBLE_LANES, SINGLE_LANES, at_most, load, lowest_bit, multiply_add, splat, store
from mr_algos.nearest import nearest_centres, rough_centres
from mr_algos.parallel import cores, parallel_map, slices

_QUERIES_PER_CELL = 100  # fewer would not repay the sorting of the rows into cells
_QUERIES_TO_PROJECT = 1000
_TEAM = 512  # the most queries that are searched together
_RUN_BYTES = 24_000  # a run of panels stays in the first cache while a team's queries go by


class _Index(NamedTuple):
    rows: Floats  # as given
    centres: Floats  # among the rows as projected
    radii: Floats  # the largest Euclidean cost from each centre to its rows
    scales: Floats
    starts: Ints  # each cell's first panel
    panels: Singles
    numbers: Ints  # the row in each lane of each panel, or -1
    blur: float


class _Team(NamedTuple):
    """Queries of one cell, and room to work on them."""

    members: Ints
    projected: Floats  # members x columns
    across: Floats  # columns x members, padded to whole Lanes
    lengths: Floats  # from the projection's origin
    reaches: Floats
    to_own: Floats
    to_cell: Floats
    live: Ints  # those that visit the current cell; the next three follow its order
    placed: Singles
    placed_costs: Floats
    limits: Singles
    scores: Singles  # one tile's
    partial: Floats


@kernel
def _fill(bounds: Filter, projected: Floats, cells: Ints, index: _Index, first: int) -> None:
    for offset in range(len(cells)):
        cell, panel = cells[offset], index.panels[first + offset]
        for lane in range(SINGLE_LANES):
            row = index.numbers[first + offset, lane]
            if row >= 0:
                tiles.place_row(bounds.norm, projected, row, index.centres[cell], index.scales[cell], panel, lane)
            else:
                panel[0, lane] = np.inf


@inline
def _costs_to(across: Floats, centres: Floats, cell: int, costs: Floats) -> None:
    for first in range(0, len(costs), DOUBLE_LANES):
        total = splat(0.0)
        for column in range(len(across)):
            difference = load(across, column * len(costs) + first) - splat(centres[cell, column])
            total = multiply_add(difference, difference, total)
        store(costs, first, total)


@inline
def _surely_beyond(queries: Floats, query: int, rows: Floats, row: int, cost: float, partial: Floats) -> bool:
    """A quick Euclidean test for wide rows, summed in whatever order is fastest."""
    columns, total, rough = rows.shape[1], splat(0.0), 0.0
    for first in range(0, columns - DOUBLE_LANES + 1, DOUBLE_LANES):
        difference = load(queries, query * columns + first) - load(rows, row * columns + first)
        total = multiply_add(difference, difference, total)
    store(partial, 0, total)
    for lane in range(DOUBLE_LANES):
        rough += partial[lane]
    return rough > cost * (1 + ROUNDING) + UNDERFLOW


@inline
def _set_limit(bounds: Filter, index: _Index, team: _Team, slot: int, cell: int) -> None:
    reach = team.reaches[team.live[slot]] * index.scales[cell]
    team.limits[slot] = tiles.score_limit(bounds.norm, team.placed.shape[1], team.placed_costs[slot], reach)


@inline
def _decide(
    norm: Norm, bounds: Filter, index: _Index, queries: Floats, groups: Groups, lists: Lists,
    team: _Team, slot: int, cell: int, panel: int,
) -> None:  # fmt: skip
    """Take the exact cost of the rows of a panel that passed the filter for one query."""
    member, line = team.live[slot], slot % 4
    query, last = team.members[member], lists.costs.shape[1] - 1
    passed = at_most(load(team.scores, line * SINGLE_LANES), splat(team.limits[slot]))
    while passed:
        lane = lowest_bit(passed)
        passed &= passed - 1
        row = index.numbers[panel, lane]
        if row < 0 or team.scores[line, lane] > team.limits[slot]:
            continue
        if index.blur and _surely_beyond(queries, query, index.rows, row, lists.costs[query, last], team.partial):
            continue
        if offer(lists, groups, query, cost_between(norm, queries, query, index.rows, row), row):
            reach = reach_of(norm, bounds, lists.costs[query, last])
            team.reaches[member] = reach * (1 + index.blur) + index.blur * team.lengths[member]
            _set_limit(bounds, index, team, slot, cell)


@kernel
def _search(
    norm: Norm, bounds: Filter, index: _Index, visits: Ints, gaps: Floats,
    queries: Floats, groups: Groups, lists: Lists, team: _Team,
) -> None:  # fmt: skip
    own, panels, placed, limits = visits[0], index.panels, team.placed, team.limits
    run = max(_RUN_BYTES // panels.strides[0], 1)
    _costs_to(team.across, index.centres, own, team.to_own)
    spread, longest_reach = 0.0, np.inf
    for member in range(len(team.members)):
        clear(lists, team.members[member])
        spread = max(spread, team.to_own[member])
    for cell in visits:
        dual_gap = root(bounds.dual, cost_between(bounds.dual, index.centres, cell, index.centres, own) + UNDERFLOW)
        # No member is better placed than one that has gone straight towards the cell.
        closest = max(math.sqrt(gaps[cell]) - math.sqrt(spread), 0.0) ** 2
        if not could_reach(closest, spread, index.radii[cell], dual_gap, longest_reach):
            continue
        _costs_to(team.across, index.centres, cell, team.to_cell)
        count = 0
        for member in range(len(team.members)):
            team.live[count] = member
            reach = team.reaches[member]
            count += could_reach(team.to_cell[member], team.to_own[member], index.radii[cell], dual_gap, reach)
        centre, scale = index.centres[cell], index.scales[cell]
        for slot in range(count):
            member = team.live[slot]
            team.placed_costs[slot] = tiles.place_query(
                bounds.norm, team.projected, member, centre, scale, placed[slot]
            )
            _set_limit(bounds, index, team, slot, cell)
        for slot in range(count, count + 3):
            limits[slot] = np.nan  # no score is at most this
        for start in range(index.starts[cell], index.starts[cell + 1], run):
            for first in range(0, count, 4):
                for panel in range(start, min(start + run, index.starts[cell + 1])):
                    s0, s1, s2, s3 = tiles.score_tile(bounds.norm, panels, panel, placed, first)
                    passed = at_most(s0, splat(limits[first])) | at_most(s1, splat(limits[first + 1]))
                    if passed | at_most(s2, splat(limits[first + 2])) | at_most(s3, splat(limits[first + 3])):
                        store(team.scores, 0, s0)
                        store(team.scores, SINGLE_LANES, s1)
                        store(team.scores, 2 * SINGLE_LANES, s2)
                        store(team.scores, 3 * SINGLE_LANES, s3)
                        for slot in range(first, first + 4):
                            if slot < count:
                                _decide(norm, bounds, index, queries, groups, lists, team, slot, cell, panel)
        if count:
            longest_reach = 0.0
            for member in range(len(team.members)):
                longest_reach = max(longest_reach, team.reaches[member])


class Cells:
    """Training rows, sorted into as many cells as the expected number of queries repays."""

    def __init__(self, rows: Floats, norm: Norm, queries: int) -> None:
        self.norm, self.bounds = norm, filter_for(norm, rows.shape[1])
        worth_projecting = isinstance(norm, Euclidean) and queries >= _QUERIES_TO_PROJECT
        self.projection = Projection.fit(rows) if worth_projecting else None
        projected = self.projection.apply(rows) if self.projection else rows
        centres = rough_centres(projected, max(min(math.isqrt(len(rows) // 2), queries // _QUERIES_PER_CELL), 1))
        cells, costs, _ = nearest_centres(projected, centres)
        radii = np.zeros(len(centres))
        np.maximum.at(radii, cells, costs)
        scales = np.ldexp(1.0, -np.frexp(np.sqrt(radii + UNDERFLOW))[1])

        sizes = np.bincount(cells, minlength=len(centres))
        starts = np.append(0, np.cumsum(-(-sizes // SINGLE_LANES)))
        padding = np.diff(starts) * SINGLE_LANES - sizes
        numbers = np.insert(by_cell(cells, len(centres)), np.repeat(sizes.cumsum(), padding), -1)
        panels = aligned_zeros((starts[-1], projected.shape[1] + 1, SINGLE_LANES), np.float32)
        blur = PROJECTION_BLUR if self.projection else 0.0
        self.index = _Index(rows, centres, radii, scales, starts, panels, numbers.reshape(-1, SINGLE_LANES), blur)
        owners = np.repeat(np.arange(len(centres)), np.diff(starts))
        parts = slices(len(owners), 256)
        parallel_map(lambda part: _fill(self.bounds, projected, owners[part], self.index, part.start), parts)

    def search(self, queries: Floats, groups: Groups, lists: Lists, advance: Advance) -> None:
        centres = self.index.centres
        projected = self.projection.apply(queries) if self.projection else queries
        cells = nearest_centres(projected, centres).centres
        grouped = np.split(by_cell(cells, len(centres)), np.bincount(cells).cumsum()[:-1])
        size = min(_TEAM, 4 * -(-len(queries) // (4 * cores())))

        def search(members: Ints) -> None:
            own = cells[members[0]]
            offsets = centres - centres[own]
            gaps = np.einsum("ij,ij->i", offsets, offsets)
            visits = np.argsort(np.where(np.arange(len(gaps)) == own, -1, gaps))
            team = _new_team(members, projected[members])
            _search(self.norm, self.bounds, self.index, visits, gaps, queries, groups, lists, team)
            advance(len(members))

        teams = [members[part] for members in grouped for part in slices(len(members), size)]
        parallel_map(search, sorted(teams, key=len, reverse=True))


def _new_team(members: Ints, projected: Floats) -> _Team:
    count, columns = projected.shape
    width = -(-count // DOUBLE_LANES) * DOUBLE_LANES
    across = np.zeros((columns, width))
    across[:, :count] = projected.T
    return _Team(
        members=members,
        projected=projected,
        across=across,
        lengths=np.sqrt(np.einsum("ij,ij->i", projected, projected)),
        reaches=np.full(count, np.inf),
        to_own=np.empty(width),
        to_cell=np.empty(width),
        live=np.empty(count, np.int64),
        placed=np.zeros((count + 3, columns), np.float32),
        placed_costs=np.empty(count),
        limits=np.empty(count + 3, np.float32),
        scores=np.empty((4, SINGLE_LANES), np.float32),
        partial=np.empty(DOUBLE_LANES),
    )
