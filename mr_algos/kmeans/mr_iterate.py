"""The job that moves the centres."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

from mrjob.step import MRStep

from mr_algos.arrays import Floats
from mr_algos.kmeans.census import Census, Move, Request
from mr_algos.kmeans.points import Space
from mr_algos.limits import MB
from mr_algos.mapreduce.job import BlockJob, Pairs
from mr_algos.mapreduce.protocol import DRIVER, Key
from mr_algos.parallel import parallel_map
from mr_algos.records.block import Block

_BYTES_PER_GROUP = 128 * MB
_MOST_GROUPS = 100


@dataclass(frozen=True)
class IterationSettings:
    space: Space
    requests: Sequence[Request]  # several sets of centres share each pass
    iterations: int
    tolerance: float
    random_seed: int


class Moves(NamedTuple):
    """For the driver: one iteration's Move for each request."""

    iteration: int
    moves: list[Move]


class Rows(NamedTuple):
    """A block's prepared rows, on their way from one step to the next."""

    rows: Floats
    weights: Floats | None


class MRIterate(BlockJob[IterationSettings]):
    """Run iterations, one to a step. The mapper assigns and sums; a reducer merges the sums and moves the centres.

    With one step, rows stay put. With more, each reducer goes on to assign rows to the centres that it has moved.

    Keys:   (group, 0) for a task's Census of each set of centres, sent to every group;
            (group, 1) for rows, which so arrive after all the sums.
    Passes: one.
    Memory: one block, the centres, and the rows that each Census keeps.
    Ties:   a row equally near two centres goes to the lower-numbered.
    """

    def steps(self) -> list[MRStep]:
        reducers = [partial(self.move, step) for step in range(self.settings.iterations)]
        first = MRStep(mapper_init=self.start, mapper=self.assign, mapper_final=self.emit, reducer=reducers[0])
        return [first, *(MRStep(reducer=reducer) for reducer in reducers[1:])]

    def reducers(self) -> int:
        groups = min(self.work.tables[0].size // _BYTES_PER_GROUP + 1, _MOST_GROUPS)
        return groups if self.settings.iterations > 1 else 1

    def start(self, requests: Sequence[Request] | None = None) -> None:
        settings, weighted = self.settings, bool(self.work.tables[0].roles.amount)
        requests = requests or settings.requests
        self.censuses = [Census(settings.space, request, weighted, settings.random_seed) for request in requests]

    def count(self, rows: Rows, group: str, step: int) -> Pairs:
        """Add rows to an iteration's sums, and send them on if a later iteration needs them."""
        for census in self.censuses:
            census.add(*rows)
        if step + 1 < self.settings.iterations:
            yield Key(group, "1"), rows

    def assign(self, _: None, block: Block) -> Pairs:
        rows = Rows(self.settings.space.prepare(block.features), block.amounts)
        if rows.weights is not None:
            rows = Rows(rows.rows[rows.weights > 0], rows.weights[rows.weights > 0])
        yield from self.count(rows, str(hash((block.position, 0)) % self.reducers()), 0)

    def emit(self) -> Pairs:
        censuses = [census.trimmed() for census in self.censuses]
        for group in range(self.reducers()):
            yield Key(str(group), "0"), censuses

    def move(self, step: int, group: str, values: Iterable[Any]) -> Pairs:
        values = iter(values)
        censuses: list[Census] = next(values)
        first_rows = []
        for value in values:
            if isinstance(value, Rows):
                first_rows.append(value)
                break
            censuses = list(map(Census.merged, censuses, value))
        moves = parallel_map(lambda census: census.move(self.settings.tolerance), censuses)
        if group == "0":
            yield DRIVER, Moves(step, moves)
        if step + 1 < self.settings.iterations and not all(move.still for move in moves):
            self.start([Request(move.centres, len(move.centres)) for move in moves])
            for rows in chain(first_rows, values):
                yield from self.count(rows, group, step + 1)
            yield from self.emit()


if __name__ == "__main__":
    MRIterate.run_alone("kmeans")
