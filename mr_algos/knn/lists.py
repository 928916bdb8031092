"""Lists of neighbours, nearest first. The earlier training row wins a tie."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mr_algos.arrays import Array, Floats, Ints
from mr_algos.compiled import inline

NO_ROW = np.iinfo(np.int64).max

Advance = Callable[[int], object]  # is told of queries as their lists are finished


class Lists(NamedTuple):
    """What kernels fill: costs and training rows (queries x k). A short list ends in (inf, NO_ROW)."""

    costs: Floats
    rows: Ints


class Groups(NamedTuple):
    """A query never meets a training row of its own group. Both arrays are empty if there are no groups."""

    of_rows: Ints
    of_queries: Ints


def by_cell(cells: Ints, count: int) -> Ints:
    """The order that puts rows cell by cell, and keeps each cell's in order of position."""
    return np.argsort(cells.astype(np.min_scalar_type(count)), kind="stable")  # a radix sort, for short integers


@inline
def clear(lists: Lists, query: int) -> None:
    for place in range(lists.costs.shape[1]):
        lists.costs[query, place], lists.rows[query, place] = np.inf, NO_ROW


@inline
def offer(lists: Lists, groups: Groups, query: int, cost: float, row: int) -> bool:
    """Put a row in a query's list if it belongs there. Returns False if it is too far."""
    costs, rows = lists
    at, place, one = np.uint64(query), np.uint64(costs.shape[1] - 1), np.uint64(1)
    if cost > costs[at, place] or (cost == costs[at, place] and row > rows[at, place]):
        return False
    if len(groups.of_rows) and groups.of_rows[row] == groups.of_queries[at]:
        return True
    while place and costs[at, place - one] >= cost:
        if costs[at, place - one] == cost and rows[at, place - one] < row:
            break
        costs[at, place], rows[at, place] = costs[at, place - one], rows[at, place - one]
        place -= one
    costs[at, place], rows[at, place] = cost, row
    return True


class Neighbours(NamedTuple):
    """Lists that make sense away from the rows that were searched. Each field is queries x k."""

    costs: Floats
    positions: Ints  # in the whole training set
    tags: Array  # what the result needs of each: its label's index, its numeric label or its id

    def take(self, queries: slice | Array, k: int | None = None) -> "Neighbours":
        return Neighbours(self.costs[queries, :k], self.positions[queries, :k], self.tags[queries, :k])

    def merged(self, other: "Neighbours") -> "Neighbours":
        """The k nearest of two lists for the same queries, found among different rows."""
        costs, positions, tags = (np.hstack(pair) for pair in zip(self, other, strict=True))
        order = np.lexsort((positions, costs))[:, : self.costs.shape[1]]
        return Neighbours(*(np.take_along_axis(field, order, axis=1) for field in (costs, positions, tags)))
