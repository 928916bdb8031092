"""Exact neighbours among some training rows, by whichever method suits their shape."""

from functools import reduce
from threading import Lock
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from mr_algos.arrays import Array, Floats, Ints
from mr_algos.distances import Metric, Norm
from mr_algos.errors import DataError
from mr_algos.knn.choice import suits_tree
from mr_algos.knn.lists import NO_ROW, Advance, Groups, Lists, Neighbours
from mr_algos.nearest import cost_table
from mr_algos.parallel import parallel_map, slices
from mr_algos.sampling import hash_rows

if TYPE_CHECKING:
    from mr_algos.knn.cells import Cells
    from mr_algos.knn.tree import Tree

_FEW_PAIRS = 100_000  # so few are not worth loading an index's kernels for, still less compiling them
_STEEP_POWER = 6  # up to this, only differences below 1e-51 underflow
_ROWS_CHECKED_FOR_COPIES = 2000
_PARTS_AT_ONCE = 6
_MOST_SWEEP_QUERIES = 500
_SWEEP_ROWS = 10  # the fewest in a stretch, for each entry of the lists that it fills
_NO_GROUPS = np.empty(0, np.int64)


class Rows(NamedTuple):
    """Prepared rows of either side, in order of position."""

    features: Floats
    positions: Ints
    tags: Array | None = None  # of training rows: see Neighbours
    groups: Ints | None = None  # a query never meets a row of its own group

    def take(self, rows: slice | Array) -> "Rows":
        return Rows(*(None if field is None else field[rows] for field in self))  # type: ignore[arg-type]

    @classmethod
    def joined(cls, parts: list["Rows"]) -> "Rows":
        """Join rows end to end. The list is emptied on the way, so that no row is held twice."""
        rest = zip(*(part[1:] for part in parts), strict=True)
        fields: list[Any] = [None if field[0] is None else np.concatenate(field) for field in rest]
        starts = np.cumsum([0, *(len(part.features) for part in parts)])
        features = np.empty((starts[-1], parts[0].features.shape[1]))
        waiting = dict(enumerate(part.features for part in parts))
        parts.clear()

        def move(index: int) -> None:
            features[starts[index] : starts[index + 1]] = waiting.pop(index)

        for some in reversed(slices(len(waiting), _PARTS_AT_ONCE)):  # the newest memory is given back soonest
            parallel_map(move, range(some.start, some.stop))
            pa.default_memory_pool().release_unused()
        return cls(features, *fields)


def without_spare_copies(rows: Rows, k: int) -> Rows:
    """Drop training rows that have over k equal ones before them, one of which may be the query itself.

    They tie with those, so no list can hold them. Rows are left as they are unless copies are common.
    """
    if rows.groups is not None and not np.array_equal(rows.groups, rows.positions):
        return rows
    checked = rows.features[:: len(rows.features) // _ROWS_CHECKED_FOR_COPIES + 1]
    if len(rows.features) < _ROWS_CHECKED_FOR_COPIES or len(np.unique(hash_rows(checked, 0))) > 0.95 * len(checked):
        return rows
    order = np.argsort(hash_rows(rows.features, 0), kind="stable")
    differs = np.zeros(len(order), np.bool_)
    for column in rows.features.T:
        differs[1:] |= np.diff(column[order]) != 0
    places = np.arange(len(order))
    return rows.take(np.sort(order[places - np.maximum.accumulate(places * differs) <= k]))


class _Scan(NamedTuple):
    """No index at all: every pair's cost, sorted."""

    rows: Floats
    norm: Norm

    def search(self, queries: Floats, groups: Groups, lists: Lists, advance: Advance) -> None:
        columns = self.rows.T.copy()
        for part in slices(len(queries), _FEW_PAIRS // len(self.rows)):
            costs = cost_table(queries[part], columns, self.norm)
            if len(groups.of_rows):
                costs[groups.of_queries[part, None] == groups.of_rows] = np.nan  # which sorts last
            nearest = np.argsort(costs, kind="stable")[:, : lists.rows.shape[1]]
            costs = np.take_along_axis(costs, nearest, axis=1)
            lists.costs[part], lists.rows[part] = np.inf, NO_ROW
            for field, found in zip(lists, (costs, nearest), strict=True):
                np.copyto(field[part, : nearest.shape[1]], found, where=costs == costs)
        advance(len(queries))


class Search:
    """Finds the k nearest of some training rows. The index is built on first use, once for all threads."""

    def __init__(self, rows: Rows, metric: Metric, k: int, expected_queries: int) -> None:
        self.rows, self.metric, self.k, self.expected_queries = rows, metric, k, expected_queries
        self._index: Cells | Tree | _Scan | None = None
        self._lock = Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Search, (self.rows, self.metric, self.k, self.expected_queries)

    def _new_index(self) -> "Cells | Tree | _Scan":
        queries, norm = self.expected_queries, self.metric.norm
        if len(self.rows.features) * queries <= _FEW_PAIRS:
            return _Scan(self.rows.features, norm)
        if suits_tree(self.rows.features, norm, queries):
            from mr_algos.knn.tree import Tree

            return Tree(self.rows.features, norm)
        from mr_algos.knn.cells import Cells

        self.rows = without_spare_copies(self.rows, self.k)
        return Cells(self.rows.features, norm, queries)

    def _check_underflow(self, queries: Floats, lists: Lists) -> None:
        """Refuse costs that a high power has taken below a float64, where rows that differ would tie."""
        for place in range(self.k):
            vanishing = lists.costs[:, place] < np.finfo(np.float64).smallest_normal
            if (queries[vanishing] != self.rows.features[lists.rows[vanishing, place]]).any():
                raise DataError(f"distances underflow at --p {self.metric.p:g}; use a lower --p or --metric chebyshev")

    def neighbours(self, queries: Rows, advance: Advance = lambda _: None) -> Neighbours:
        with self._lock:
            self.expected_queries = max(self.expected_queries, len(queries.features))
            index = self._index = self._index or self._new_index()
        rows, shape = self.rows, (len(queries.features), self.k)
        assert rows.tags is not None
        lists = Lists(np.empty(shape), np.empty(shape, np.int64))
        groups = Groups(_NO_GROUPS, _NO_GROUPS)
        if rows.groups is not None and queries.groups is not None:
            groups = Groups(rows.groups, queries.groups)
        if len(queries.features):
            index.search(np.ascontiguousarray(queries.features), groups, lists, advance)
        if self.metric.norm.p > _STEEP_POWER:
            self._check_underflow(queries.features, lists)
        tags, positions = rows.tags.take(lists.rows, mode="clip"), lists.rows
        if rows.positions[-1] != len(rows.positions) - 1:
            positions = np.where(positions == NO_ROW, NO_ROW, rows.positions.take(positions, mode="clip"))
        return Neighbours(lists.costs, positions, tags)


class Sweep(NamedTuple):
    """For so few queries that one index of all the training rows would cost more than many brief, small ones."""

    stretches: list[list[Rows]]
    metric: Metric
    k: int

    def neighbours(self, queries: Rows, advance: Advance = lambda _: None) -> Neighbours:
        def search(parts: list[Rows]) -> Neighbours:
            return Search(Rows.joined(parts.copy()), self.metric, self.k, 1).neighbours(queries)

        lists = parallel_map(search, self.stretches)
        advance(len(queries.features))
        return reduce(Neighbours.merged, lists)


def search_for(parts: list[Rows], metric: Metric, k: int, expected_queries: int) -> Search | Sweep:
    """A search of the rows of consecutive parts. It takes the list over."""
    parts[:] = [part for part in parts if len(part.features)]
    rows, stretches = sum(len(part.features) for part in parts), slices(len(parts), _PARTS_AT_ONCE)
    few = expected_queries <= _MOST_SWEEP_QUERIES and expected_queries * k * _SWEEP_ROWS * len(stretches) <= rows
    if few and len(stretches) > 1:
        return Sweep([parts[stretch] for stretch in stretches], metric, k)
    return Search(Rows.joined(parts), metric, k, expected_queries)
