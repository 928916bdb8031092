"""A block: rows held together as arrays."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from mr_algos.arrays import Floats, Ints, Mask
from mr_algos.errors import DataError
from mr_algos.parallel import slices


class BadRow(NamedTuple):
    """A row that cannot be used."""

    file: str
    text: str
    reason: str
    remedy: str = ""
    number: int | None = None  # its row number in a file that has no lines


class BadRowError(DataError):
    """Raised in a task. The driver adds the line number, which no task knows."""

    def __init__(self, row: BadRow) -> None:
        super().__init__(row)
        self.row = row


class Labels(NamedTuple):
    """Each row's label as an index into `names`, or -1 where the row has none."""

    indexes: Ints
    names: list[str]


@dataclass(frozen=True)
class Block:
    """Consecutive rows of one table. `kept` and `usable` cover all of them; the rest, the usable ones."""

    features: Floats  # rows x features; NaN where missing; a category is its `category_number`
    labels: Labels | None = None
    amounts: Floats | None = None  # weights, or a numeric label
    groups: Floats | None = None
    ids: pa.Array | None = None  # ready for output
    categories: dict[float, str] = field(default_factory=dict)
    kept: pa.Array | None = None  # what stands before the result on each output line
    usable: Mask | None = None  # None: every row is
    skipped: list[BadRow] = field(default_factory=list)
    position: int = 0  # the first row's. Positions rise through the table, by one within a block.
    table: int = 0  # which of a job's input tables it comes from

    def at(self, table: int, position: int) -> "Block":
        return replace(self, table=table, position=position)

    @property
    def lines(self) -> int:
        """How many rows it covers, skipped ones included."""
        return len(self.features if self.usable is None else self.usable)

    @property
    def positions(self) -> Ints:
        """The position of each usable row."""
        return self.position + (np.arange(self.lines) if self.usable is None else np.flatnonzero(self.usable))

    @property
    def nbytes(self) -> int:
        arrays = (self.features, self.labels and self.labels.indexes, self.amounts, self.groups, self.ids, self.kept)
        texts = sum(len(row.text) + 300 for row in self.skipped) + 150 * len(self.categories)
        return sum(array.nbytes for array in arrays if array is not None) + texts

    def pieces(self, most: int) -> Iterator["Block"]:
        """The same rows in blocks of at most `most`. The first piece carries the list of skipped rows."""
        if self.lines <= most:
            yield self
            return
        before = np.arange(self.lines + 1) if self.usable is None else np.append(0, self.usable.cumsum())
        for lines in slices(self.lines, most):
            rows = slice(int(before[lines.start]), int(before[lines.stop]))
            parts = {"amounts": rows, "groups": rows, "ids": rows, "kept": lines, "usable": lines}
            yield replace(
                self,
                features=self.features[rows],
                position=self.position + lines.start,
                labels=self.labels and Labels(self.labels.indexes[rows], self.labels.names),
                skipped=[] if lines.start else self.skipped,
                **{name: getattr(self, name)[part] for name, part in parts.items() if getattr(self, name) is not None},
            )
