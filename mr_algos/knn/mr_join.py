"""The `join` plan, for when neither side fits in a task."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from mrjob.step import MRStep

from mr_algos.arrays import Floats, Ints
from mr_algos.knn.job import Batch, KnnJob, bare, by_block
from mr_algos.knn.join import Cell, divide, visits
from mr_algos.knn.lists import Neighbours
from mr_algos.knn.search import Rows, without_spare_copies
from mr_algos.mapreduce.job import Pairs
from mr_algos.mapreduce.protocol import DRIVER, Key, sortable
from mr_algos.parallel import cores, slices
from mr_algos.records.block import Block


class Shuffled(NamedTuple):
    """For the driver: how many rows a task sent to cells."""

    rows: int


class Found(NamedTuple):
    """Some queries of one batch, by position, and their nearest rows in one cell.

    Lists that are final have costs and positions only if the result needs them.
    """

    queries: Ints
    neighbours: Neighbours
    in_own_cell: bool


# The sides of the join. Training rows sort first.
TRAINING, QUERIES = "0", "1"


def _to_batch(position: int, order: str) -> Key:
    return Key(f"queries {sortable(position)}", order)


class MRKnnJoin(KnnJob):
    """Classify queries by a join on cells: each row belongs to its nearest pivot's.

    Input:  the training set and the queries; the pivots are in the distributed cache.
    Step 1: key (cell, side, position). A query searches its own cell, and is sent on to the cells that
            its k-th distance can reach. Its tag is the position of the batch that it was read in.
    Step 2: the same key. Those visitors search the cell. Lists from step 1 pass through.
    Step 3: key (batch of queries, kind). The batch's lists are merged, and its lines are written.
    Memory: half the budget of training rows, and one batch of queries.
    Ties:   the earlier training row is the nearer.
    """

    shuffled = 0

    def steps(self) -> list[MRStep]:
        mapper = {"mapper_init": self.start, "mapper": self.gather, "mapper_final": self.finish}
        return [
            MRStep(**mapper, reducer=self.search_own, reducer_final=self.report),
            MRStep(reducer=self.search_visited),
            MRStep(reducer=self.merge, reducer_final=self.send_score),
        ]

    @property
    def pivots(self) -> Floats:
        assert self.settings.pivots is not None
        return self.settings.pivots

    def send(self, cell: int, side: str, rows: Rows) -> Pairs:
        self.shuffled += len(rows.features)
        for part in slices(len(rows.features), self.block_rows()):
            piece = rows.take(part)
            yield Key(f"cell {cell}", side + sortable(int(piece.positions[0]))), (side, piece)

    def report(self) -> Pairs:
        yield DRIVER, Shuffled(self.shuffled)

    def start(self) -> None:
        self.batch: Batch[Block] = Batch(0)
        self.follows = -1, 0

    def gather(self, _: None, block: Block) -> Pairs:
        """Route consecutive blocks together, so that cells get and send few, large records."""
        if (block.table, block.position) != self.follows:
            yield from self.route(self.batch.take())
            self.batch.most_rows = self.classifier.rows_within(self.work.memory // (2 * cores()))
            if self.has_queries(block):
                self.batch.most_rows = min(self.batch.most_rows, self.classifier.queries_within(self.work.memory // 2))
        self.follows = block.table, block.position + block.lines
        yield from self.route(self.batch.add(block, self.weight(block)))

    def has_queries(self, block: Block) -> bool:
        return block.table == len(self.work.tables) - 1

    def finish(self) -> Pairs:
        yield from self.route(self.batch.take())
        yield from self.report()

    def route(self, blocks: list[Block]) -> Pairs:
        if not blocks:
            return
        classifier, table, home = self.classifier, blocks[0].table, blocks[0].position
        if self.has_queries(blocks[0]):
            for block in blocks:
                kept = None if block.kept is None else pa.concat_arrays([block.kept])  # a slice would bring its whole
                yield _to_batch(home, "0" + sortable(block.position)), replace(bare(block), kept=kept)
            parts = [classifier.queries(block)._replace(tags=np.full(len(block.features), home)) for block in blocks]
            for cell, rows in divide(Rows.joined(parts), self.pivots):
                yield from self.send(cell, QUERIES, rows)
        if table == 0:
            training = without_spare_copies(Rows.joined(classifier.training_parts(blocks)), classifier.k)
            for cell, rows in divide(training, self.pivots):
                yield from self.send(cell, TRAINING, rows)

    def search_own(self, key: str, values: Iterator[Any]) -> Pairs:
        return self.search(key, values, own=True)

    def search_visited(self, key: str, values: Iterator[Any]) -> Pairs:
        return self.search(key, values, own=False)

    def search(self, key: str, values: Iterator[Any], own: bool) -> Pairs:
        kind, name = key.split()
        if kind == "queries":
            for value in values:
                yield Key(key, "0" + sortable(value.position) if isinstance(value, Block) else "1"), value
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
                    yield from self.send(number, TRAINING, rows) if own else []
            yield from self.search_batch(cell, number, batch.take(), own)

    def search_batch(self, cell: Cell, number: int, batch: list[Rows], own: bool) -> Pairs:
        if not batch:
            return
        queries = Rows.joined(batch)
        found, homes = cell.neighbours(queries), queries.tags
        assert homes is not None
        final = np.isfinite(found.costs[:, -1]) & (own and not self.classifier.needs_distances)
        metric = self.classifier.metric
        for other, visitors in visits(queries.features, found, self.pivots, number, metric) if own else ():
            final[visitors] = False
            yield from self.send(other, QUERIES, queries.take(visitors))
        brief = found._replace(costs=found.costs[:, :0], positions=found.positions[:, :0])
        order = np.argsort(homes, kind="stable")
        for run in np.split(order, np.flatnonzero(np.diff(homes[order])) + 1):
            kinds = (run[final[run]], brief), (run[~final[run]], found)
            value = [Found(queries.positions[some], lists.take(some), own) for some, lists in kinds if len(some)]
            yield _to_batch(int(homes[run[0]]), "1" if own else "2"), value

    def merge(self, key: str, values: Iterator[Any]) -> Pairs:
        blocks: list[Block] = []
        while isinstance(first := next(values, None), Block):
            blocks.append(first)
        positions = np.concatenate([block.positions for block in blocks])
        shape = len(positions), self.classifier.k
        best = Neighbours(np.zeros(shape), np.zeros(shape, np.int64), np.empty(shape, self.classifier.tag_type))
        for queries, found, in_own_cell in chain(first or (), chain.from_iterable(values)):
            slots = positions.searchsorted(queries)
            if not in_own_cell:
                nearer = found.costs[:, 0] <= best.costs[slots, -1]
                slots, found = slots[nearer], best.take(slots[nearer]).merged(found.take(nearer))
            for field, update in zip(best, found, strict=True):
                field[slots, : update.shape[1]] = update
        yield from self.answered(by_block(blocks, best))


if __name__ == "__main__":
    MRKnnJoin.run_alone("knn", "--plan", "join")
