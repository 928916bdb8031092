"""Bytes to blocks: the one parser, which every job and driver uses."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mr_algos.arrays import Floats
from mr_algos.errors import DataError
from mr_algos.limits import MAX_MAGNITUDE
from mr_algos.records import numbers
from mr_algos.records.block import BadRow, BadRowError, Block, Labels
from mr_algos.records.cells import Cells, packed_cells
from mr_algos.records.layout import name_key
from mr_algos.records.numbers import QUOTED_LINE_END, Kind
from mr_algos.records.table import Table
from mr_algos.records.text import TextReader

Faults = dict[int, tuple[str, str]]  # row: the reason, and a remedy besides skipping it

_MOST_CELLS_SHOWN = 100
_ISO_REMEDY = "save dates as 2024-01-31"


class Parser:
    """Reads a table's columns from one of its files."""

    def __init__(self, table: Table, source: int) -> None:
        self.source = table.sources[source]
        self.roles, self.rules, self.style = table.roles, table.rules, table.style
        self.layout = self.source.layout
        roles = self.roles
        places = [self.place(name) for name in roles.features]
        numbered = [p for p, kind in zip(places, roles.kinds, strict=True) if p is not None and kind == "number"]
        self.number_places = numbered if len(numbered) == len(places) else None
        self.cells: Callable[[bytes], Iterator[Cells]] = packed_cells
        if self.layout.dialect:
            named = [roles.label, roles.group, roles.id if self.rules.with_ids else None]
            texts = {*map(self.place, filter(None, [*named, *(roles.keep or ())])), *set(places).difference(numbered)}
            text_places = [place for place in texts if place is not None]
            amount = [place] if roles.amount and (place := self.place(roles.amount)) is not None else []
            self.cells = TextReader(self.layout, self.source.name, numbered + amount, text_places).cells

    def blocks(self, chunks: Iterable[bytes]) -> Iterator[Block]:
        """Parse chunks of whole lines."""
        return (self.block(cells) for chunk in chunks for cells in self.cells(chunk))

    def place(self, name: str) -> int | None:
        return self.layout.positions.get(name_key(name))

    def column(self, cells: Cells, name: str) -> pa.Array:
        if (place := self.place(name)) is not None:
            return cells.column(place)
        return pa.repeat(self.source.constants.get(name_key(name), "0"), cells.columns.num_rows)

    def values(self, cells: Cells, name: str, kind: Kind, categories: dict[float, str]) -> Floats:
        if kind == "number" and (place := self.place(name)) in cells.in_matrix:
            return np.asarray(cells.matrix[:, cells.in_matrix[place]], np.float64)
        column = self.column(cells, name)
        if kind == "number":
            return numbers.read_numbers(column, self.layout.decimal)
        if kind == "date":
            return numbers.read_dates(column, self.layout.day_first)
        indexes, names = numbers.read_names(column)
        codes = [numbers.category_number(name) for name in names]
        categories.update(zip(codes, names, strict=True))
        return np.array([*codes, np.nan])[indexes]

    def features(self, cells: Cells, categories: dict[float, str]) -> Floats:
        if self.number_places and (features := cells.numbers(self.number_places)) is not None:
            return features
        roles = zip(self.roles.features, self.roles.kinds, strict=True)
        return np.array([self.values(cells, name, kind, categories) for name, kind in roles]).T.copy()

    def cell_fault(self, text: str, name: str, kind: Kind) -> tuple[str, str]:
        """Say why a cell that is not missing could not be read."""
        text = text if len(text) <= 60 else text[:57] + "..."
        if kind == "date":
            return f"{name} is {text!r}, which is no date, or may have either the day or the month first", _ISO_REMEDY
        other_mark = "." if self.layout.decimal == "," else ","
        if numbers.cell_kind(text) != "number":
            return f"{name} is {text!r}, which is not a number", "give the column another role, as with --features"
        if other_mark in text:
            return f"{name} is {text!r}, whose decimal mark is in doubt", "name the mark with --decimal"
        return f"{name} is {text!r}, which is not a plain number within ±{MAX_MAGNITUDE:g}", ""

    def value_faults(
        self, cells: Cells, values: Floats, names: Sequence[str], kinds: Sequence[Kind], may_lack: bool
    ) -> Faults:
        if values.min() >= -MAX_MAGNITUDE and values.max() <= MAX_MAGNITUDE:
            return {}
        bad = np.abs(values) > MAX_MAGNITUDE
        if not may_lack:
            bad |= np.isnan(values)
        if not bad.any():
            return {}
        rows = np.flatnonzero(bad.any(axis=1))[: None if self.rules.skip_bad_rows else 1].tolist()
        faults, dialect = {}, self.layout.dialect
        for row, column, line in zip(rows, bad[rows].argmax(axis=1), self.texts(cells, rows), strict=True):
            name = names[column]
            if np.isnan(values[row, column]):
                faults[row] = f"{name} is missing", self.gap_remedy(name)
            elif row not in cells.faults:
                place = self.place(name)
                cell = dialect.cells(line)[place] if dialect and place is not None else self.column(cells, name)[row]
                faults[row] = self.cell_fault(str(cell), name, kinds[column])
        return faults

    def gap_remedy(self, name: str) -> str:
        if name not in self.roles.features:
            return ""
        place = self.place(name)
        is_empty = place is not None and self.layout.kinds[place] == "empty"
        return "fill the gaps with --impute mean" + ", or leave the column out with --features" * is_empty

    def texts(self, cells: Cells, rows: list[int]) -> list[str]:
        """Some rows as they were read or, if the file has no lines, as their first cells."""
        if cells.lines:
            return list(cells.lines().take(rows).to_pylist())
        shown = range(min(len(self.layout.names), _MOST_CELLS_SHOWN))
        columns = [cells.column(place).take(rows).cast(pa.string()).fill_null("") for place in shown]
        return list(pc.binary_join_element_wise(*columns, ",").to_pylist())

    def kept(self, cells: Cells) -> pa.Array | None:
        if self.roles.keep is None:
            assert cells.lines
            lines = cells.lines()
            return pc.replace_substring(lines, QUOTED_LINE_END, "\\n") if self.layout.multiline else lines
        columns = [self.style.text(self.column(cells, name)) for name in self.roles.keep]
        return self.style.join(columns) if columns else None

    def block(self, cells: Cells) -> Block:
        roles, rules = self.roles, self.rules
        categories: dict[float, str] = {}
        features = self.features(cells, categories)
        labels = Labels(*numbers.read_names(self.column(cells, roles.label))) if roles.label else None
        amounts = self.values(cells, roles.amount, "number", {}) if roles.amount else None
        groups = self.values(cells, roles.group, "category", {}) if roles.group else None
        ids = self.style.text(self.column(cells, roles.id)) if roles.id and rules.with_ids else None

        faults: Faults = {}
        if labels and rules.label_required:
            unlabelled = np.flatnonzero(labels.indexes < 0).tolist()
            faults |= dict.fromkeys(unlabelled, (f"its label, {roles.label}, is missing", ""))
        if roles.amount and amounts is not None:
            may_lack = not (rules.weighted or rules.label_required)
            faults |= self.value_faults(cells, amounts[:, None], [roles.amount], ["number"], may_lack)
            negative = np.flatnonzero(amounts < 0).tolist() if rules.weighted else []
            faults |= dict.fromkeys(negative, (f"its weight, {roles.amount}, is negative", ""))
        faults |= self.value_faults(cells, features, roles.features, roles.kinds, rules.missing_allowed)
        faults |= {row: (reason, "") for row, reason in cells.faults.items()}

        block = Block(features, labels, amounts, groups, ids, categories, self.kept(cells))
        return self.without(block, cells, faults) if faults else block

    def without(self, block: Block, cells: Cells, faults: Faults) -> Block:
        """Set the faulty rows aside, or stop at the first."""
        skipped, rows = [], sorted(faults)
        for row, text in zip(rows, self.texts(cells, rows), strict=True):
            number = cells.first_number and cells.first_number + row
            skipped.append(BadRow(self.source.name, text, *faults[row], number))
            if self.is_other_header(text):
                raise DataError(f"{self.source.name} has a second header, with the columns in another order")
            if not self.rules.skip_bad_rows:
                raise BadRowError(skipped[-1])
        usable = np.ones(block.lines, np.bool_)
        usable[list(faults)] = False
        return replace(
            block,
            features=block.features[usable],
            labels=block.labels and Labels(block.labels.indexes[usable], block.labels.names),
            amounts=None if block.amounts is None else block.amounts[usable],
            groups=None if block.groups is None else block.groups[usable],
            ids=None if block.ids is None else block.ids.filter(usable),
            usable=usable,
            skipped=skipped,
        )

    def is_other_header(self, line: str) -> bool:
        """A header with the columns in another order cannot be skipped: the rows below it would be misread."""
        if not (self.layout.dialect and self.layout.named and name_key(self.layout.names[-1]) in line.casefold()):
            return False
        places = [self.place(cell) for cell in self.layout.dialect.cells(line)]
        return None not in places and places != list(range(len(places)))
