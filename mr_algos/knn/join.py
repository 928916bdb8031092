"""The cells of the `join` plan: which rows go to each, and a search of one that stays within a budget."""

import pickle
from collections.abc import Iterator
from contextlib import ExitStack
from functools import reduce
from tempfile import TemporaryFile
from typing import IO

import numpy as np

from mr_algos import distances
from mr_algos.arrays import Floats, Ints, Mask
from mr_algos.compiled import kernel
from mr_algos.distances import Chebyshev, Euclidean, Metric, Norm, cost_between
from mr_algos.knn.bounds import ROUNDING, UNDERFLOW, Filter, could_reach, filter_for, reach_of, root
from mr_algos.knn.lists import NO_ROW, Neighbours, by_cell
from mr_algos.knn.search import Rows, Search
from mr_algos.nearest import nearest_centres, rough_centres

_CROWDED = 1.6  # times a cell's share; cells are planned half full
_MOST_DIVISIONS = 20


def choose_pivots(sample: Floats, cells: int) -> Floats:
    """About `cells` pivots. Outliers draw centres away, so a cell with too much of the sample is divided again."""
    pivots, share = rough_centres(sample, cells), max(len(sample) // cells, 1)
    for _ in range(_MOST_DIVISIONS):
        owners = nearest_centres(sample, pivots).centres
        sizes = np.bincount(owners, minlength=len(pivots))
        crowded = sizes > _CROWDED * share
        if not crowded.any():
            break
        added = [rough_centres(sample[owners == cell], sizes[cell] // share + 1) for cell in np.flatnonzero(crowded)]
        pivots = np.vstack([pivots[~crowded & (sizes > share // 4)], *added])
    return pivots


def divide(rows: Rows, pivots: Floats) -> Iterator[tuple[int, Rows]]:
    """Give each row to the cell of its nearest pivot."""
    cells = nearest_centres(rows.features, pivots).centres
    order = by_cell(cells, len(pivots))
    for cell, members in enumerate(np.split(order, np.bincount(cells).cumsum()[:-1])):
        if len(members):
            yield cell, rows.take(members)


@kernel
def _reaching(
    norm: Norm, bounds: Filter, queries: Floats, last_costs: Floats, pivots: Floats, own: int, cell: int, found: Mask
) -> None:
    plain = Euclidean(2.0)
    gap = cost_between(plain, pivots, cell, pivots, own)
    dual_gap = root(bounds.dual, cost_between(bounds.dual, pivots, cell, pivots, own) + UNDERFLOW)
    for query in range(len(queries)):
        to_cell, to_own = (
            cost_between(plain, queries, query, pivots, cell),
            cost_between(plain, queries, query, pivots, own),
        )
        reach = reach_of(norm, bounds, last_costs[query])
        # No filter norm is less than the Euclidean over the root of the columns, so no row within
        # reach is further than this from the cell's pivot.
        radius = 2 * (to_cell + reach * reach * queries.shape[1])
        found[query] = could_reach(to_cell, to_own, radius + gap, dual_gap, reach)


def visits(queries: Floats, found: Neighbours, pivots: Floats, own: int, metric: Metric) -> Iterator[tuple[int, Ints]]:
    """For each other cell, the queries of cell `own` whose k-th distance can reach it."""
    bounds, columns = filter_for(metric.norm, pivots.shape[1]), pivots.shape[1]
    # Most queries are too deep in their cell to reach any other: moving by r changes a distance by at most r.
    _, to_own, to_next = nearest_centres(queries, pivots)
    reaches = distances.root(metric.norm, found.costs[:, -1] + UNDERFLOW) * bounds.stretch
    reaches *= np.sqrt(columns) if isinstance(bounds.norm, Chebyshev) else 1
    outer = np.flatnonzero(np.sqrt(to_next) <= (np.sqrt(to_own + UNDERFLOW) + 2 * reaches) * (1 + ROUNDING))
    queries, last_costs, reaching = queries[outer], found.costs[outer, -1], np.empty(len(outer), np.bool_)
    for cell in range(len(pivots)):
        if cell != own:
            _reaching(metric.norm, bounds, queries, last_costs, pivots, own, cell, reaching)
            if reaching.any():
                yield cell, outer[reaching]


class Cell(ExitStack):
    """One cell's training rows, added in order of position.

    If the pivots' sample misled, there may be more than `capacity` rows. They then wait on disk, and each batch
    of queries searches them a part at a time.
    """

    def __init__(self, capacity: int, metric: Metric, k: int, tag_type: type, expected_queries: int) -> None:
        super().__init__()
        self.capacity, self.tag_type = capacity, tag_type
        self.metric, self.k, self.expected_queries = metric, k, expected_queries
        self._parts: list[Rows] = []
        self._held = self._spills = 0
        self._spilled: IO[bytes] | None = None
        self._search: Search | None = None

    def add(self, rows: Rows) -> None:
        if self._parts and self._held + len(rows.features) > self.capacity:
            self._spill()
        self._parts.append(rows)
        self._held += len(rows.features)

    def _spill(self) -> None:
        self._spilled = self._spilled or self.enter_context(TemporaryFile())  # noqa: SIM115
        pickle.dump(Rows.joined(self._parts), self._spilled, pickle.HIGHEST_PROTOCOL)
        self._held, self._spills = 0, self._spills + 1

    def neighbours(self, queries: Rows) -> Neighbours:
        if self._spilled is None:
            if self._parts:
                self._search = Search(Rows.joined(self._parts), self.metric, self.k, self.expected_queries)
            if self._search:
                return self._search.neighbours(queries)
            shape = len(queries.features), self.k
            return Neighbours(np.full(shape, np.inf), np.full(shape, NO_ROW), np.zeros(shape, self.tag_type))
        if self._parts:
            self._spill()
        self._spilled.seek(0)
        count, spilled = len(queries.features), self._spilled
        lists = (
            Search(pickle.load(spilled), self.metric, self.k, count).neighbours(queries) for _ in range(self._spills)
        )
        return reduce(Neighbours.merged, lists)
