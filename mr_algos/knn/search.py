"""Exact neighbours among some training rows, by whichever method suits their shape."""

from threading import Lock
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mr_algos.arrays import Array, Floats, Ints
from mr_algos.distances import Metric
from mr_algos.knn.lists import NO_ROW, Groups, Lists, Neighbours
from mr_algos.sampling import hash_rows

if TYPE_CHECKING:
    from mr_algos.knn.cells import Cells
    from mr_algos.knn.tree import Tree

_MOST_TREE_COLUMNS = 5
_FEWEST_TREE_QUERIES = 2000  # for fewer, a scan costs less than building the tree
_ROWS_CHECKED_FOR_COPIES = 2000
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
        features = np.empty((end := len(fields[0]), parts[0].features.shape[1]))
        while parts:
            part = parts.pop().features
            features[end - len(part) : end], end = part, end - len(part)
        return cls(features, *fields)


def _without_spare_copies(rows: Rows, copies: int) -> Rows:
    """Drop rows that have `copies` equal ones before them. They tie with those, so no list can hold them."""
    checked = rows.features[:: len(rows.features) // _ROWS_CHECKED_FOR_COPIES + 1]
    if len(rows.features) < _ROWS_CHECKED_FOR_COPIES or len(np.unique(hash_rows(checked, 0))) > 0.95 * len(checked):
        return rows
    order = np.argsort(hash_rows(rows.features, 0), kind="stable")
    differs = np.zeros(len(order), np.bool_)
    for column in rows.features.T:
        differs[1:] |= np.diff(column[order]) != 0
    places = np.arange(len(order))
    return rows.take(np.sort(order[places - np.maximum.accumulate(places * differs) < copies]))


class Search:
    """Finds the k nearest of some training rows. The index is built on first use, once for all threads."""

    def __init__(self, rows: Rows, metric: Metric, k: int, expected_queries: int) -> None:
        self.rows, self.metric, self.k, self.expected_queries = rows, metric, k, expected_queries
        self._index: Cells | Tree | None = None
        self._lock = Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return Search, (self.rows, self.metric, self.k, self.expected_queries)

    def _built(self) -> "Cells | Tree":
        with self._lock:
            if self._index is not None:
                return self._index
            rows = self.rows
            if rows.features.shape[1] <= _MOST_TREE_COLUMNS and self.expected_queries >= _FEWEST_TREE_QUERIES:
                from mr_algos.knn.tree import Tree

                self._index = Tree(rows.features, self.metric.norm)
            else:
                from mr_algos.knn.cells import Cells

                if rows.groups is None or np.array_equal(rows.groups, rows.positions):
                    self.rows = _without_spare_copies(rows, self.k + 1)  # one may be the query itself
                self._index = Cells(self.rows.features, self.metric.norm, self.expected_queries)
            return self._index

    def neighbours(self, queries: Rows) -> Neighbours:
        index, rows, shape = self._built(), self.rows, (len(queries.features), self.k)
        assert rows.tags is not None
        lists = Lists(np.empty(shape), np.empty(shape, np.int64))
        groups = Groups(_NO_GROUPS, _NO_GROUPS)
        if rows.groups is not None and queries.groups is not None:
            groups = Groups(rows.groups, queries.groups)
        if len(queries.features):
            index.search(np.ascontiguousarray(queries.features), groups, lists)
        tags, positions = rows.tags.take(lists.rows, mode="clip"), lists.rows
        if rows.positions[-1] != len(rows.positions) - 1:
            positions = np.where(positions == NO_ROW, NO_ROW, rows.positions.take(positions, mode="clip"))
        return Neighbours(lists.costs, positions, tags)
