"""The `join` plan, for when neither side fits in a task."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from mrjob.step import MRStep

from mr_algos.arrays import Floats, Ints
from mr_algos.knn.job import Batch, KnnJob
from mr_algos.knn.join import Cell, divide, visits
from mr_algos.knn.lists import Neighbours
from mr_algos.knn.search import Rows
from mr_algos.mapreduce.job import Pairs
from mr_algos.mapreduce.protocol import DRIVER, Key, sortable
from mr_algos.records.block import Block


class Shuffled(NamedTuple):
    """For the driver: how many rows a task sent to cells."""

    rows: int


class Found(NamedTuple):
    """Some queries of one block, by position, and their nearest rows in one cell."""

    queries: Ints
    neighbours: Neighbours
    in_own_cell: bool


# The sides of the join. Training rows sort first.
TRAINING, QUERIES = "0", "1"


def _to_block(position: int, order: str) -> Key:
    return Key(f"queries {sortable(position)}", order)


class MRKnnJoin(KnnJob):
    """Classify queries by a join on cells: each row belongs to its nearest pivot's.

    Input:  the training set and the queries; the pivots are in the distributed cache.
    Step 1: key (cell, side, position). A query searches its own cell, and is sent on to the cells that
            its k-th distance can reach. Its tag is the position of its block.
    Step 2: the same key. Those visitors search the cell. Lists from step 1 pass through.
    Step 3: key (block of queries, kind). The block's lists are merged, and its lines are written.
    Memory: half the budget of training rows, and one batch of queries.
    Ties:   the earlier training row is the nearer.
    """

    shuffled = 0

    def steps(self) -> list[MRStep]:
        return [
            MRStep(mapper=self.route, mapper_final=self.report, reducer=self.search_own, reducer_final=self.report),
            MRStep(reducer=self.search_visited),
            MRStep(reducer=self.merge, reducer_final=self.send_score),
        ]

    @property
    def pivots(self) -> Floats:
        assert self.settings.pivots is not None
        return self.settings.pivots

    def send(self, cell: int, side: str, rows: Rows) -> tuple[Key, tuple[str, Rows]]:
        self.shuffled += len(rows.features)
        return Key(f"cell {cell}", side + sortable(int(rows.positions[0]))), (side, rows)

    def report(self) -> Pairs:
        yield DRIVER, Shuffled(self.shuffled)

    def route(self, _: None, block: Block) -> Pairs:
        if block.table == 0:
            yield from (
                self.send(c, TRAINING, rows) for c, rows in divide(self.classifier.training_rows(block), self.pivots)
            )
        if block.table == len(self.work.tables) - 1:
            queries = self.classifier.queries(block)._replace(tags=np.full(len(block.features), block.position))
            yield from (self.send(cell, QUERIES, rows) for cell, rows in divide(queries, self.pivots))
            kept = None if block.kept is None else pa.concat_arrays([block.kept])  # a slice would bring its whole
            bare = replace(block, features=np.empty((len(block.features), 0)), ids=None, kept=kept, skipped=[])
            yield _to_block(block.position, "0"), bare

    def search_own(self, key: str, values: Iterator[Any]) -> Pairs:
        return self.search(key, values, own=True)

    def search_visited(self, key: str, values: Iterator[Any]) -> Pairs:
        return self.search(key, values, own=False)

    def search(self, key: str, values: Iterator[Any], own: bool) -> Pairs:
        kind, name = key.split()
        if kind == "queries":
            for value in values:
                yield Key(key, "0" if isinstance(value, Block) else "1"), value
            return
        classifier, number = self.classifier, int(name)
        expected = self.settings.expected_queries // len(self.pivots)
        capacity = classifier.rows_within(self.work.memory // 2)
        batch: Batch[Rows] = Batch(classifier.queries_within(self.work.memory // 4))
        with Cell(capacity, classifier.metric, classifier.k, classifier.tag_type, expected) as cell:
            for side, rows in values:
                if side == QUERIES:
                    yield from self.search_batch(cell, number, batch.add(rows, len(rows.features)), own)
                else:
                    cell.add(rows)
                    yield from [self.send(number, TRAINING, rows)] if own else []
            yield from self.search_batch(cell, number, batch.take(), own)

    def search_batch(self, cell: Cell, number: int, batch: list[Rows], own: bool) -> Pairs:
        if not batch:
            return
        queries = Rows.joined(batch)
        found, homes = cell.neighbours(queries), queries.tags
        assert homes is not None
        for start, end in pairwise([0, *(np.flatnonzero(np.diff(homes)) + 1), len(homes)]):
            run = np.arange(start, end)
            yield (
                _to_block(int(homes[start]), "1" if own else "2"),
                Found(queries.positions[run], found.take(run), own),
            )
        for other, visitors in (
            visits(queries.features, found, self.pivots, number, self.classifier.metric) if own else ()
        ):
            yield self.send(other, QUERIES, queries.take(visitors))

    def merge(self, key: str, values: Iterator[Any]) -> Pairs:
        block = next(values)
        positions, shape = block.positions, (len(block.features), self.classifier.k)
        best = Neighbours(np.empty(shape), np.empty(shape, np.int64), np.empty(shape, self.classifier.tag_type))
        for queries, found, in_own_cell in values:
            slots = positions.searchsorted(queries)
            if not in_own_cell:
                nearer = found.costs[:, 0] <= best.costs[slots, -1]
                slots, found = slots[nearer], best.take(slots[nearer]).merged(found.take(nearer))
            for field, update in zip(best, found, strict=True):
                field[slots] = update
        yield from self.answered([(block, best)])


if __name__ == "__main__":
    MRKnnJoin.run_alone("knn", "--plan", "join")
