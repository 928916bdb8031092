"""The `sort` plan: the original's composite key and secondary sort."""

from collections.abc import Iterable, Iterator
from itertools import dropwhile, islice
from operator import methodcaller

import numpy as np
from mrjob.step import MRStep

from mr_algos.knn import keys
from mr_algos.knn.job import Batch, KnnJob, by_block
from mr_algos.knn.lists import Neighbours
from mr_algos.mapreduce.job import Pairs
from mr_algos.mapreduce.protocol import LINES
from mr_algos.parallel import cores
from mr_algos.records.block import Block

_LINES_AT_ONCE = 100_000
_is_head = methodcaller("startswith", keys.HEAD)


class MRKnnSort(KnnJob):
    """Classify queries by a secondary sort on (query position, distance, training row position).

    Input:  the training set, with the queries in the distributed cache; or the other way round.
    Keys:   the composite key. Partitioning and grouping use the query alone.
    Values: a neighbour's label. Each mapper emits only its k best for a query.
    Memory: the cached side, k neighbours for each cached query, and one batch of the other side.
    Ties:   the earlier training row sorts first.
    """

    def steps(self) -> list[MRStep]:
        mapper = {"mapper_init": self.start_search, "mapper": self.search, "mapper_final": self.finish_search}
        return [MRStep(**mapper, reducer_init=self.start_votes, reducer=self.vote, reducer_final=self.finish_votes)]

    def internal_protocol(self) -> keys.NeighbourProtocol:
        return keys.NeighbourProtocol(self.parcels)

    def start_search(self) -> None:
        training_rows = self.classifier.rows_within(self.work.memory // (2 * cores()))
        self.batch: Batch[Block] = Batch(training_rows if self.settings.queries else self.block_rows())
        self.best: dict[int, Neighbours] = {}

    def search(self, _: None, block: Block) -> Pairs:
        yield from self.search_batch(self.batch.add(block, self.weight(block)))

    def search_batch(self, blocks: list[Block]) -> Pairs:
        if not self.settings.queries:
            yield from self.emit(self.searched(blocks))
        elif any(len(block.features) for block in blocks):
            classifier = self.classifier
            search = classifier.search_of(blocks, self.settings.expected_queries)
            for index, block in enumerate(self.settings.queries):
                found = search.neighbours(classifier.queries(block))
                self.best[index] = self.best[index].merged(found) if index in self.best else found

    def finish_search(self) -> Pairs:
        yield from self.search_batch(self.batch.take())
        yield from self.emit((self.settings.queries[index], found) for index, found in self.best.items())

    def emit(self, searched: Iterable[tuple[Block, Neighbours]]) -> Pairs:
        for block, found in searched:
            for piece, lists in by_block(block.pieces(max(_LINES_AT_ONCE // self.classifier.k, 1)), found):
                yield LINES, keys.write_heads(piece)
                yield LINES, keys.write_neighbours(piece, lists)

    def start_votes(self) -> None:
        self.k = self.classifier.k
        self.waiting: Batch[tuple[bytes, list[bytes]]] = Batch(min(_LINES_AT_ONCE // self.k, self.block_rows()))

    def vote(self, query: bytes, values: Iterator[bytes]) -> Pairs | None:
        """The values come nearest first, so the first k are the query's neighbours."""
        head = next(values)
        nearest = list(islice(dropwhile(_is_head, values), self.k))
        full = self.waiting.add((head, nearest), 1)
        return self.count_votes(full) if full else None

    def count_votes(self, queries: list[tuple[bytes, list[bytes]]]) -> Pairs:
        return self.answered([keys.read_queries(queries, self.k, self.classifier.tag_type)] if queries else [])

    def finish_votes(self) -> Pairs:
        yield from self.count_votes(self.waiting.take())
        yield from self.send_score()

    def explain(self, line: bytes) -> str:
        query, value = keys.decode(line)
        if isinstance(value, str):
            return f"(query {query})\thead: {value}"
        cost, position, tag = value
        distance = self.classifier.metric.distances(np.array([cost]))[0]
        tag = self.classifier.classes[int(tag)] if self.classifier.classes else tag
        return f"(query {query}, distance {distance}, training row at {position})\t{tag}"


if __name__ == "__main__":
    MRKnnSort.run_alone("knn", "--plan", "sort")
