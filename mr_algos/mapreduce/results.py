"""What a job hands back: result lines, which go to files, and values for the driver."""

import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Lock
from typing import IO, TypeVar

from mr_algos.errors import DataError, MachineError, MrAlgosError
from mr_algos.mapreduce.job import Failure, Skipped, SplitRead
from mr_algos.mapreduce.notes import TRAILER_BYTES, ending_bytes
from mr_algos.mapreduce.protocol import ParcelProtocol, Parcels
from mr_algos.records.block import BadRow, BadRowError
from mr_algos.records.files import is_uri
from mr_algos.records.lines import line_number
from mr_algos.records.output import Style
from mr_algos.records.table import Split, Table

Value = TypeVar("Value")


def describe_bad_row(row: BadRow, tables: Sequence[Table]) -> str:
    """Name the file, the line, the cause and the text."""
    source = next(source for table in tables for source in table.sources if source.name == row.file)
    where = f", row {row.number}" if row.number else ""
    if not where and not is_uri(source.path) and (line := line_number(source.path, row.text)):
        where = f", line {line}"
    text = row.text if len(row.text) <= 120 else row.text[:117] + "..."
    return f"{row.file}{where}: {row.reason}, in {text!r}"


def explained(error: MrAlgosError, tables: Sequence[Table], skipping: bool) -> MrAlgosError:
    """Add to a task's error what only the driver knows."""
    if not isinstance(error, BadRowError):
        return error
    remedies = [None if skipping else "leave such rows out with --skip-bad-rows", error.row.remedy]
    return DataError(f"{describe_bad_row(error.row, tables)}; {', or '.join(filter(None, remedies))}")


class Results:
    """Collects one job's output from any runner."""

    def __init__(self, tables: Sequence[Table], folder: Path) -> None:
        self.tables, self.folder = tables, folder
        self.parcels = Parcels()
        self.origin = ""  # the cluster's application, for messages
        self._values: list[object] = []
        self._lock = Lock()

    def of(self, kind: type[Value]) -> list[Value]:
        """The values of one type that tasks sent to the driver, in no fixed order."""
        return [value for value in self._values if isinstance(value, kind)]

    def counts(self, table: int = 0) -> tuple[int, int]:
        """How many rows a table has, and how many of them were skipped."""
        splits = [read for read in self.of(SplitRead) if read.split.table == table]
        return sum(read.lines for read in splits), sum(read.skipped for read in splits)

    def first_rows(self) -> dict[tuple[int, int], int]:
        """The number of each split's first row, for a later job's `Work.first_rows`."""
        numbers, totals = {}, [0] * len(self.tables)
        for split, lines, *_ in sorted(self.of(SplitRead), key=lambda read: read.split):
            numbers[split.table, split.position] = totals[split.table]
            totals[split.table] += lines
        return numbers

    def receive(self, line: bytes) -> None:
        """Take one line that is meant for the driver."""
        _, value = ParcelProtocol(self.parcels).read(line.rstrip(b"\n"))
        if isinstance(value, Skipped):
            self.list_skipped(value.rows)
        else:
            self._values.append(value)

    def list_skipped(self, rows: Sequence[BadRow]) -> None:
        style = Style()
        columns = [style.text([getattr(row, name) for row in rows]) for name in ("file", "text", "reason")]
        (self.folder / "skipped").mkdir(exist_ok=True)
        with self._lock, open(self.folder / "skipped" / "part-00000", "ab") as part:
            part.write(style.lines(None, None, columns))

    @contextmanager
    def part(self, task: int) -> Iterator[Callable[[bytes], None]]:
        """A function that writes one task's result lines. No lines, no file."""
        with ExitStack() as stack:
            files: list[IO[bytes]] = []

            def write(lines: bytes) -> None:
                if lines and not files:
                    (self.folder / "rows").mkdir(exist_ok=True)
                    files.append(stack.enter_context(open(self.folder / "rows" / f"part-{task:05}", "wb")))
                if lines:
                    files[0].write(lines)

            yield write

    def take_notes(self, part: Path) -> list[Split]:
        """Take the notes from the end of a task's output, and cut them off. Returns the splits that they name."""
        before = len(self._values)
        with part.open("r+b") as file:
            size = file.seek(-TRAILER_BYTES, os.SEEK_END) + TRAILER_BYTES
            rows = file.seek(size - ending_bytes(file.read()))
            for line in file:
                self.receive(line)
            file.truncate(rows)
        return [value.split for value in self._values[before:] if isinstance(value, SplitRead)]

    def take_rows(self, task: int, part: Path) -> None:
        """Move a file of result lines into the result."""
        if part.stat().st_size:
            (self.folder / "rows").mkdir(exist_ok=True)
            shutil.move(part, self.folder / "rows" / f"part-{task:05}")

    def check(self) -> None:
        """Raise the earliest failure, if a task had one."""
        error: MrAlgosError
        if unfit := self.of(ImportError):
            error = MachineError(str(unfit[0]))
        elif failures := self.of(Failure):
            error = min(failures, key=lambda failure: failure.when).error
            error = explained(error, self.tables, self.tables[0].rules.skip_bad_rows)
        else:
            return
        raise type(error)(f"{error} ({self.origin})") if self.origin else error
