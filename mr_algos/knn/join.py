"""The cells of the `join` plan: which rows go to each, and a search of one that stays within a budget."""

import pickle
from collections.abc import Iterator
from contextlib import ExitStack
from functools import reduce
from tempfile import TemporaryFile
from typing import IO

import numpy as np

from mr_algos.arrays import Floats, Ints, Mask
from mr_algos.compiled import kernel
from mr_algos.distances import Euclidean, Metric, Norm, cost_between
from mr_algos.knn.bounds import UNDERFLOW, Filter, could_reach, filter_for, reach_of, root
from mr_algos.knn.lists import NO_ROW, Neighbours
from mr_algos.knn.search import Rows, Search
from mr_algos.nearest import nearest_centres


def divide(rows: Rows, pivots: Floats) -> Iterator[tuple[int, Rows]]:
    """Give each row to the cell of its nearest pivot."""
    cells = nearest_centres(rows.features, pivots).centres
    order = np.argsort(cells, kind="stable")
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
    bounds, last_costs = filter_for(metric.norm, pivots.shape[1]), found.costs[:, -1].copy()
    reaching = np.empty(len(queries), np.bool_)
    for cell in range(len(pivots)):
        if cell != own:
            _reaching(metric.norm, bounds, queries, last_costs, pivots, own, cell, reaching)
            if reaching.any():
                yield cell, np.flatnonzero(reaching)


class Cell(ExitStack):
    """One cell's training rows, added in order of position.

    Skew or heavy duplicates can bring more than `capacity` rows. They then wait on disk, and each batch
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
