"""What the jobs of the three plans share."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

import numpy as np

from mr_algos.arrays import Floats
from mr_algos.knn.classifier import Classifier
from mr_algos.knn.lists import Neighbours
from mr_algos.knn.scoring import Confusion, Errors
from mr_algos.knn.search import Rows, Search, Sweep
from mr_algos.limits import MB
from mr_algos.mapreduce.job import BlockJob, Pairs
from mr_algos.mapreduce.protocol import DRIVER, LINES
from mr_algos.parallel import cores
from mr_algos.records.block import Block
from mr_algos.report.progress import count_instead

Item = TypeVar("Item")

# Wide results are written a little at a time, so that their text stays in the processor's cache.
_CELLS_AT_ONCE, _FEWEST_ROWS_AT_ONCE = 100_000, 2000


@dataclass(frozen=True)
class KnnSettings:
    """The classifier, and whatever the plan puts in the distributed cache."""

    classifier: Classifier
    expected_queries: int
    search: Search | Sweep | None = None  # the whole training set
    queries: Sequence[Block] = ()
    pivots: Floats | None = None
    # In one process, the pass that scores each k leaves its lists here for the pass that writes the lines.
    remembered: dict[tuple[int, int], Neighbours] | None = field(default=None, compare=False)


def bare(block: Block) -> Block:
    """Only what a block's result lines and score need."""
    return replace(block, features=np.empty((len(block.features), 0)), ids=None, skipped=[])


def by_block(blocks: Iterable[Block], found: Neighbours) -> Iterator[tuple[Block, Neighbours]]:
    """Give each of some consecutive blocks its own queries' lists."""
    start = 0
    for block in blocks:
        yield block, found.take(slice(start, start + len(block.features)))
        start += len(block.features)


class Batch(Generic[Item]):
    """Gathers items up to a number of rows, since a search gains from having many queries at once."""

    def __init__(self, most_rows: int) -> None:
        self.most_rows, self.rows = most_rows, 0
        self.items: list[Item] = []

    def add(self, item: Item, rows: int) -> list[Item]:
        """Add an item. If it would overfill the batch, return the items before it."""
        full = self.take() if self.rows + rows > self.most_rows else []
        self.items.append(item)
        self.rows += rows
        return full

    def take(self) -> list[Item]:
        items, self.items, self.rows = self.items, [], 0
        return items


class KnnJob(BlockJob[KnnSettings]):
    """A job whose last step turns neighbours into result lines and a score."""

    bytes_per_task = 16 * MB  # searching takes far longer than parsing
    score: Confusion | Errors | None = None

    @property
    def classifier(self) -> Classifier:
        return self.settings.classifier

    def block_rows(self) -> int:
        return self.classifier.queries_within(self.work.memory // (4 * cores()))

    def reducers(self) -> int | None:
        return None

    def weight(self, block: Block) -> int:
        """How many queries' room a block of them takes, since their kept text may be long."""
        return block.lines + (0 if block.kept is None else block.kept.nbytes // self.classifier.query_bytes)

    def searched(self, blocks: list[Block]) -> Iterator[tuple[Block, Neighbours]]:
        """Search the cached training set for a batch of blocks of queries."""
        if not blocks:
            return
        search, remembered = self.settings.search, self.settings.remembered
        assert search
        parts = [self.classifier.queries(block) for block in blocks]
        blocks[:] = map(bare, blocks)
        queries = Rows.joined(parts)
        key = blocks[0].position, len(queries.features)
        advance = count_instead(self.settings.expected_queries, " queries")  # a whole batch is read before its search
        found = (remembered or {}).get(key) or search.neighbours(queries, advance)
        if remembered is not None:
            remembered[key] = found
        yield from by_block(blocks, found.take(slice(None), self.classifier.k))

    def answered(self, searched: Iterable[tuple[Block, Neighbours]]) -> Pairs:
        style = self.work.tables[-1].style if self.work.writes_rows else None
        rows = max(_CELLS_AT_ONCE // len(self.classifier.result_names), _FEWEST_ROWS_AT_ONCE)
        for block, found in (piece for whole, lists in searched for piece in by_block(whole.pieces(rows), lists)):
            lines, score = self.classifier.answer(block, found, style)
            self.score = score if self.score is None else self.score + score  # type: ignore[operator]
            yield LINES, lines

    def send_score(self) -> Pairs:
        if self.score:
            yield DRIVER, self.score
