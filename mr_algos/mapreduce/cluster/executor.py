"""What Spark's executors run. As in task.py, the job is imported only once the node has been checked."""

import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from mr_algos.mapreduce.notes import note, notes_last
from mr_algos.mapreduce.task import job_class

_CHUNK_BYTES = 2 << 20
_MOST_CHUNK_LINES = 100_000


class Range(NamedTuple):
    """The lines that Spark reads for one map task."""

    uri: str
    start: int
    length: int
    unchecked: bool  # the driver has not seen all of the file


def _chunks(records: Iterator[tuple[int, str]], unchecked: bool) -> Iterator[bytes]:
    lines = 1
    while batch := list(map(itemgetter(1), islice(records, lines))):
        chunk = "\n".join([*batch, ""]).encode()
        # Spark has put a replacement mark for bytes that are not UTF-8. The parser must see that they were not.
        yield chunk.replace("\ufffd".encode(), b"\xff") if unchecked else chunk
        lines = min(2 * lines, lines * _CHUNK_BYTES // len(chunk) + 1, _MOST_CHUNK_LINES)


def _routed(runs: Iterable[bytes], reducers: int) -> Iterator[tuple[int, bytes]]:
    """Divide runs of lines among reducers by each line's first field."""
    for run in runs:
        if reducers == 1:
            yield 0, run
            continue
        shares = defaultdict(list)
        for line in run[:-1].split(b"\n"):
            shares[zlib.crc32(line[: line.find(b"\t")]) % reducers].append(line)
        yield from ((reducer, b"\n".join([*lines, b""])) for reducer, lines in shares.items())


class Stage(NamedTuple):
    """A function for `mapPartitionsWithIndex`: the first step's mapper, or a step's reducer."""

    job: str
    work: str  # the file's name among Spark's files
    reducers: int  # of the next stage, or 0 if this is the last
    step: int | None = None  # None for the mapper
    ranges: Sequence[Range] = ()  # none where mappers read local files in place

    def __call__(self, index: int, records: Iterator[Any]) -> Iterator[Any]:
        from pyspark import SparkFiles

        output: Iterable[bytes]
        try:
            job = job_class(self.job)(["--work", SparkFiles.get(self.work)])
        except ImportError as error:
            output = [note(error)]
        else:
            output = self._map(job, index, records) if self.step is None else self._reduce(job, records)
        if self.reducers:
            return _routed(output, self.reducers)
        return (run[:-1] for run in notes_last(output))

    def _map(self, job: Any, index: int, records: Iterator[Any]) -> Iterator[bytes]:
        from mr_algos.mapreduce.cache import BlockCache

        if self.ranges:
            uri, start, length, unchecked = self.ranges[index]
            yield from job.map_chunks(uri, start, length, _chunks(records, unchecked))
        else:
            yield from job.map_task(records, lambda split: BlockCache().read(job.work.tables, split, lambda _: None))

    def _reduce(self, job: Any, records: Iterator[tuple[int, bytes]]) -> Iterator[bytes]:
        from mr_algos.mapreduce.shuffle import Sorter

        with TemporaryDirectory() as folder:
            sorter = Sorter(job.work.memory // 8, Path(folder))
            for _, run in records:
                sorter.add(run)
            yield from job.reduce_task(self.step, sorter.sorted())
