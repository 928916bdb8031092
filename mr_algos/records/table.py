"""A table: its files, and what each column is for. This is all that a task is told of its input."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from mr_algos.records.files import is_uri
from mr_algos.records.layout import Layout
from mr_algos.records.numbers import Kind
from mr_algos.records.output import Style

# A split's rows take positions from its first byte's offset times this, which leaves room for compression.
POSITIONS_PER_BYTE = 4096


@dataclass(frozen=True)
class Source:
    """One input file."""

    name: str  # as the user knows it
    path: str  # where tasks read it: the file itself, a staged copy, or a URI
    size: int
    layout: Layout
    estimated_rows: float
    constants: Mapping[str, str] = field(default_factory=dict)  # from `key=value` folder names

    def has(self, key: str) -> bool:
        return key in self.layout.positions or key in self.constants


@dataclass(frozen=True)
class Roles:
    """The columns that a job reads, by name."""

    features: tuple[str, ...]
    kinds: tuple[Kind, ...]  # of the features
    id: str | None = None
    label: str | None = None
    amount: str | None = None  # a weight, or a numeric label
    group: str | None = None
    keep: tuple[str, ...] | None = ()  # None keeps the line as read


@dataclass(frozen=True)
class Rules:
    """What makes a row unusable, and what then happens."""

    skip_bad_rows: bool = False
    missing_allowed: bool = False
    label_required: bool = False
    weighted: bool = False  # the amount is a weight, so it may not be negative
    with_ids: bool = False


@dataclass(frozen=True)
class Table:
    """Files that are read as one sequence of rows."""

    sources: tuple[Source, ...]
    roles: Roles
    rules: Rules = Rules()
    style: Style = Style()  # noqa: RUF009

    @property
    def name(self) -> str:
        more = len(self.sources) - 1
        return self.sources[0].name + (f" and {more:,} more" if more else "")

    @cached_property
    def size(self) -> int:
        return sum(source.size for source in self.sources)

    @property
    def is_local(self) -> bool:
        return not any(is_uri(source.path) for source in self.sources)

    @property
    def estimated_rows(self) -> int:
        return round(sum(source.estimated_rows for source in self.sources))

    @property
    def kept_names(self) -> list[str]:
        """The names of the fields that stand before the result."""
        layout = self.sources[0].layout
        if self.roles.keep is not None:
            return list(self.roles.keep)
        return list(layout.names) if layout.dialect and layout.dialect.delimiter == "\t" else ["row"]

    def keeping_nothing(self) -> "Table":
        return replace(self, roles=replace(self.roles, keep=()))


class Split(NamedTuple):
    """The lines of one file that start within a byte range."""

    table: int
    source: int
    start: int
    length: int
    position: int  # of its first row


def whole_files(tables: Sequence[Table]) -> Iterator[Split]:
    """One split for each file, in order."""
    for table_index, table in enumerate(tables):
        position = 0
        for index, source in enumerate(table.sources):
            yield Split(table_index, index, 0, source.size, position)
            position += source.size * POSITIONS_PER_BYTE


def part_of(file: Split, start: int, length: int) -> Split:
    """A byte range of a whole file."""
    return file._replace(start=start, length=length, position=file.position + start * POSITIONS_PER_BYTE)
