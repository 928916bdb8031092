"""The base class of every job: an MRJob whose first mapper is given blocks, not lines."""

import os
import pickle
import runpy
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from tempfile import NamedTemporaryFile
from threading import Event, Thread
from typing import Any, Generic, NamedTuple, TypeVar

from mrjob.job import MRJob

from mr_algos.errors import MachineError, MrAlgosError
from mr_algos.limits import MB
from mr_algos.mapreduce.notes import DRIVER, DRIVER_PREFIX, Note, notes_last
from mr_algos.mapreduce.protocol import ParcelProtocol, Parcels
from mr_algos.records.block import BadRow, Block
from mr_algos.records.lines import file_chunks, stream_chunks
from mr_algos.records.parse import Parser
from mr_algos.records.table import Split, Table, part_of

Settings = TypeVar("Settings")
Pairs = Iterator[tuple[Any, Any]]

_STATUS_SECONDS = 60


@dataclass(frozen=True)
class Work(Generic[Settings]):
    """All that a job's tasks are told. It travels as one file in the distributed cache."""

    tables: Sequence[Table]
    settings: Settings
    memory: int  # a task's budget, in bytes
    writes_rows: bool = False  # whether the last step yields the result lines
    lists_skipped: bool = False
    # With these, a row's position is its number in the table, from 0. Keys are (table, split's position).
    first_rows: Mapping[tuple[int, int], int] = field(default_factory=dict)
    # By the names that the runner gives its tasks. One file may stand in several tables.
    files: Mapping[str, Sequence[Split]] = field(default_factory=dict)


class SplitRead(NamedTuple):
    """For the driver: what a mapper found in one split."""

    split: Split
    lines: int
    skipped: int
    first_skipped: BadRow | None


class Skipped(NamedTuple):
    """For the driver: the unusable rows of one block."""

    rows: list[BadRow]


class Failure(NamedTuple):
    """For the driver: why a task stopped. An exception would not come back from a cluster."""

    when: tuple[int, bool, int]  # the step, whether in its reducer, and the position that reading had reached
    error: MrAlgosError


def as_own_error(error: Exception) -> MrAlgosError:
    """Give any exception a one-line cause and an exit status."""
    if isinstance(error, MrAlgosError):
        return error
    if isinstance(error, MemoryError):
        return MachineError("out of memory; lower --memory")
    return MachineError(f"{type(error).__name__}: {error}".splitlines()[0])


class BlockJob(MRJob, Generic[Settings]):  # type: ignore[misc]
    """A job over tables. Its first mapper is called with `(None, block)`; later steps have only reducers.

    Steps yield `(Key or str, value)`, `(DRIVER, value)` or `(LINES, text)`: see `protocol`. A reducer's
    values arrive sorted by their key's `order`, and in no fixed order where that is equal.
    """

    SORT_VALUES = True

    # On a cluster, a map task should have this much input, to be worth the seconds that it takes to start.
    bytes_per_task = 128 * MB

    parcels = Parcels()
    runner_class: type | None = None

    def configure_args(self) -> None:
        super().configure_args()
        self.add_file_arg("--work", help="the file of tables and settings that a driver writes")

    @cached_property
    def work(self) -> Work[Settings]:
        with open(self.options.work, "rb") as file:
            work: Work[Settings] = pickle.load(file)
        return work

    def write_work(self, files: Mapping[str, Sequence[Split]]) -> None:
        """Write the file that tasks in other processes read."""
        with open(self.options.work, "wb") as file:
            pickle.dump(replace(self.work, files=files), file, pickle.HIGHEST_PROTOCOL)

    @property
    def settings(self) -> Settings:
        return self.work.settings

    def block_rows(self) -> int:
        """The most rows that the mapper should be given at once, for jobs that need much room for each."""
        return sys.maxsize

    def reducers(self) -> int | None:
        """How many reducers each step can keep busy, or None for about one a split."""
        return 1

    def explain(self, line: bytes) -> str | None:
        """Decode, for --trace, a line that the job wrote itself."""
        return None

    def internal_protocol(self) -> ParcelProtocol:
        return ParcelProtocol(self.parcels)

    def output_protocol(self) -> ParcelProtocol:
        return ParcelProtocol(self.parcels)

    # Every runner runs a task through one of the next two methods. Both yield runs of whole lines.

    def map_task(self, splits: Iterable[Split], read: Callable[[Split], Iterable[Block]]) -> Iterator[bytes]:
        """Run the first step's mapper on some splits."""
        notes: list[object] = []
        reached = 0

        def blocks() -> Pairs:
            nonlocal reached
            for split in splits:
                lines, skipped, first_skipped, reached = 0, 0, None, split.position
                first_row = self.work.first_rows.get((split.table, split.position), split.position)
                for block in read(split):
                    block = block.at(split.table, first_row + lines)
                    lines, skipped = lines + block.lines, skipped + len(block.skipped)
                    first_skipped = first_skipped or next(iter(block.skipped), None)
                    notes.extend([Skipped(block.skipped)] if block.skipped and self.work.lists_skipped else [])
                    yield from ((None, piece) for piece in block.pieces(max(self.block_rows(), 1)))
                notes.append(SplitRead(split, lines, skipped, first_skipped))

        def pairs() -> Pairs:
            for pair in chain(self.map_pairs(blocks(), 0), [None]):
                while notes:
                    yield DRIVER, notes.pop(0)
                yield from [pair] if pair else []

        return self._written(pairs(), lambda: (0, False, reached))

    def reduce_task(self, step: int, lines: Iterable[bytes]) -> Iterator[bytes]:
        """Run a step's reducer on sorted lines that have no line ends."""
        lines = iter(lines)
        for line in lines:
            if not line.startswith(DRIVER_PREFIX):
                read, _ = self.pick_protocols(step, "reducer")
                pairs = self.reduce_pairs(map(read, chain([line], lines)), step)
                yield from self._written(pairs, lambda: (step, True, 0))
                return
            yield Note(b"\t".join(line.split(b"\t")[:3]) + b"\n")

    def _written(self, pairs: Pairs, when: Callable[[], tuple[int, bool, int]]) -> Iterator[bytes]:
        write = self.output_protocol().write
        try:
            for key, value in pairs:
                if line := write(key, value):
                    yield Note(line + b"\n") if key == DRIVER else line + b"\n"
        except Exception as error:
            if self.options.verbose:
                sys.excepthook(type(error), error, error.__traceback__)
            yield Note(write(DRIVER, Failure(when(), as_own_error(error))) + b"\n")

    # The rest serves runners that start each task as a process.

    def map_chunks(self, path: str, start: int, length: int, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """Run the first step's mapper on a byte range of a file that the runner reads for it."""
        splits = [part_of(file, start, length) for file in self.work.files[path]]

        def parsed(split: Split, chunks: Iterable[bytes]) -> Iterator[Block]:
            return Parser(self.work.tables[split.table], split.source).blocks(chunks)

        if len(splits) == 1:
            yield from self.map_task(splits, lambda split: parsed(split, chunks))
            return
        with NamedTemporaryFile() as copy:
            copy.writelines(chunks)
            copy.flush()
            yield from self.map_task(splits, lambda split: parsed(split, file_chunks(copy.name)))

    def is_last_task(self, step: int, reducer: bool) -> bool:
        """Whether what this mapper or reducer writes is the job's output."""
        steps = self.steps()
        return step == len(steps) - 1 and reducer == steps[step].has_explicit_reducer

    def run_mapper(self, step_num: int = 0) -> None:
        path, start, length = (os.environ[f"mapreduce_map_input_{name}"] for name in ("file", "start", "length"))
        path = os.fsencode(path).decode()
        self._stream(0, self.map_chunks(path, int(start), int(length), stream_chunks(self.stdin)))

    def run_reducer(self, step_num: int = 0) -> None:
        lines = (chunk.removesuffix(b"\n").split(b"\n") for chunk in stream_chunks(self.stdin))
        self._stream(step_num, self.reduce_task(step_num, chain.from_iterable(lines)))

    def _stream(self, step: int, output: Iterator[bytes]) -> None:
        finished = Event()

        def keep_alive() -> None:
            """Hadoop ends a task that has been silent for ten minutes."""
            while not finished.wait(_STATUS_SECONDS):
                self.set_status(f"at work, {time.strftime('%X')}")

        Thread(target=keep_alive, daemon=True).start()
        self.stdout.writelines(notes_last(output) if self.is_last_task(step, self.options.run_reducer) else output)
        self.stdout.flush()
        while self.stdin.read(1 << 20):  # after a failure, so that Hadoop does not meet a broken pipe
            pass
        finished.set()

    @classmethod
    def run_alone(cls, driver: str, *options: str) -> None:
        """Run a job's module as a script. The driver finds the layout, and these options make it run this job."""
        sys.argv[1:1] = options
        runpy.run_module(f"drivers.{driver}", run_name="__main__")

    @classmethod
    def mr_job_script(cls) -> str:
        return str(Path(__file__).with_name("task.py"))

    @classmethod
    def import_name(cls) -> str:
        """`module:Class`, by which task.py finds the job."""
        return f"{cls.__module__}:{cls.__name__}"

    def _runner_class(self) -> type:
        assert self.runner_class
        return self.runner_class

    def _runner_kwargs(self) -> dict[str, Any]:
        arguments: dict[str, Any] = super()._runner_kwargs()
        for_tasks = [self.import_name(), *arguments["extra_args"], *["--verbose"] * bool(self.options.verbose)]
        return arguments | {"extra_args": for_tasks, "job": self}
