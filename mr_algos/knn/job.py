"""What the jobs of the three plans share."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from mr_algos.arrays import Floats
from mr_algos.knn.classifier import Classifier
from mr_algos.knn.lists import Neighbours
from mr_algos.knn.scoring import Confusion, Errors
from mr_algos.knn.search import Rows, Search
from mr_algos.mapreduce.job import BlockJob, Pairs
from mr_algos.mapreduce.protocol import DRIVER, LINES
from mr_algos.parallel import cores
from mr_algos.records.block import Block

Item = TypeVar("Item")


@dataclass(frozen=True)
class KnnSettings:
    """The classifier, and whatever the plan puts in the distributed cache."""

    classifier: Classifier
    expected_queries: int
    search: Search | None = None  # the whole training set
    queries: Sequence[Block] = ()
    pivots: Floats | None = None
    # In one process, the pass that scores each k leaves its lists here for the pass that writes the lines.
    remembered: dict[tuple[int, int], Neighbours] | None = field(default=None, compare=False)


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

    score: Confusion | Errors | None = None

    @property
    def classifier(self) -> Classifier:
        return self.settings.classifier

    def block_rows(self) -> int:
        return self.classifier.queries_within(self.work.memory // (4 * cores()))

    def reducers(self) -> int | None:
        return None

    def searched(self, blocks: Sequence[Block]) -> Iterator[tuple[Block, Neighbours]]:
        """Search the cached training set for a batch of blocks of queries."""
        if not blocks:
            return
        search, remembered = self.settings.search, self.settings.remembered
        assert search
        queries = Rows.joined([self.classifier.queries(block) for block in blocks])
        key = blocks[0].position, len(queries.features)
        found = (remembered or {}).get(key) or search.neighbours(queries)
        if remembered is not None:
            remembered[key] = found
        start = 0
        for block in blocks:
            yield block, found.take(slice(start, start + len(block.features)), self.classifier.k)
            start += len(block.features)

    def answered(self, searched: Iterable[tuple[Block, Neighbours]]) -> Pairs:
        style = self.work.tables[-1].style if self.work.writes_rows else None
        for block, found in searched:
            lines, score = self.classifier.answer(block, found, style)
            self.score = score if self.score is None else self.score + score  # type: ignore[operator]
            yield LINES, lines

    def send_score(self) -> Pairs:
        if self.score:
            yield DRIVER, self.score
