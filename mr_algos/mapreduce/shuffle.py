"""The inline runner's shuffle. It works in memory up to a budget, and on disk beyond it."""

import heapq
import os
import pickle
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from tempfile import TemporaryFile
from threading import Lock
from typing import IO, Any

from mr_algos.mapreduce.protocol import Parcels

_BYTES_PER_LINE = 50  # what Python adds to a line's own length
_MOST_RUNS = 100


class Shelf(Parcels):
    """Keeps values while tickets for them go through the sort. Each ticket can be used once."""

    def __init__(self, budget: int, folder: Path) -> None:
        self._room, self._folder = budget, folder
        self._held: dict[bytes, tuple[Any, int]] = {}
        self._numbers, self._lock = count(), Lock()
        self._spill: IO[bytes] | None = None

    def wrap(self, value: object) -> bytes:
        buffers: list[pickle.PickleBuffer] = []
        size = len(pickle.dumps(value, 5, buffer_callback=buffers.append))  # arrays are measured, not copied
        size += sum(memoryview(buffer).nbytes for buffer in buffers) + 500
        with self._lock:
            if size <= self._room:
                self._room -= size
                ticket = b"%d" % next(self._numbers)
                self._held[ticket] = value, size
                return ticket
            self._spill = self._spill or TemporaryFile(dir=self._folder)  # noqa: SIM115
            start = self._spill.seek(0, os.SEEK_END)
            pickle.dump(value, self._spill, 5)
            return b"@%d" % start

    def peek(self, word: bytes) -> Any:
        with self._lock:
            if not word.startswith(b"@"):
                return self._held[word][0]
            assert self._spill
            self._spill.seek(int(word[1:]))
            return pickle.load(self._spill)

    def unwrap(self, word: bytes) -> Any:
        value = self.peek(word)
        with self._lock:
            self._room += self._held.pop(word, (None, 0))[1]
        return value

    def close(self) -> None:
        if self._spill:
            self._spill.close()


class Sorter:
    """Sorts lines that several threads add."""

    def __init__(self, budget: int, folder: Path) -> None:
        self._budget, self._folder = budget, folder
        self._lines: list[bytes] = []
        self._size = self.count = 0
        self._runs: list[IO[bytes]] = []
        self._lock = Lock()

    def add(self, text: bytes) -> None:
        lines = text[:-1].split(b"\n")
        with self._lock:
            self._lines += lines
            self.count += len(lines)
            self._size += len(text) + _BYTES_PER_LINE * len(lines)
            if self._size > self._budget:
                spilled = self._sorted(self._runs if len(self._runs) >= _MOST_RUNS else [])
                run = TemporaryFile(dir=self._folder)  # noqa: SIM115
                run.writelines(line + b"\n" for line in spilled)
                self._runs = [*(old for old in self._runs if not old.closed), run]

    def sorted(self) -> Iterator[bytes]:
        """All the lines in order, without line ends."""
        return self._sorted(self._runs)

    def _sorted(self, runs: list[IO[bytes]]) -> Iterator[bytes]:
        def read(run: IO[bytes]) -> Iterator[bytes]:
            with run:
                run.seek(0)
                yield from (line[:-1] for line in run)

        lines, self._lines, self._size = self._lines, [], 0
        lines.sort()
        return iter(heapq.merge(lines, *map(read, runs)) if runs else lines)
