"""Lines of text to cells, by pyarrow."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from mr_algos.records.cells import Cells
from mr_algos.records.layout import Layout
from mr_algos.records.lines import only_rows, split_lines, unclosed_quotes
from mr_algos.records.numbers import MISSING_NUMBERS


def _without_ends(lines: pa.Array) -> pa.Array:
    return pc.binary_slice(lines.view(pa.binary()), 0, -1).view(pa.string())


class TextReader:
    """Reads some columns of a text file: `numbers` as float64 if all is well, and `texts` as text."""

    def __init__(self, layout: Layout, file: str, numbers: Collection[int], texts: Collection[int]) -> None:
        assert layout.dialect
        self.layout, self.dialect, self.file = layout, layout.dialect, file
        self.types = dict.fromkeys(map(str, numbers), pa.float64()) | dict.fromkeys(map(str, texts), pa.string())

    def cells(self, chunk: bytes) -> Iterator[Cells]:
        if not (data := only_rows(chunk, self.layout, self.file)):
            return
        columns, faults = self._parse(self.dialect.tidy(data))
        if self.layout.totals and (index := split_lines(data).index(self.layout.totals + "\n").as_py()) >= 0:
            faults[index] = "it looks like a row of totals"
        yield Cells(columns, lambda: _without_ends(split_lines(data)), faults)

    def _parse(self, data: bytes) -> tuple[pa.RecordBatch, dict[int, str]]:
        faults = dict.fromkeys(unclosed_quotes(data, self.dialect), "a quote is never closed")
        data = self._squared(data, faults) if faults else data
        with suppress(pa.ArrowInvalid):
            return self._read(data, self.types), faults
        uneven: dict[int, str] = {}

        def note(row: csv.InvalidRow) -> str:
            uneven[row.number - 1] = f"it has {row.actual_columns} cell(s), not {row.expected_columns}"
            return "skip"

        types = dict.fromkeys(self.types, pa.string())
        columns = self._read(data, types, note)
        if uneven:
            columns = self._read(self._squared(data, uneven), types)
        return columns, faults | uneven

    def _read(self, data: bytes, types: dict[str, pa.DataType], on_uneven: Any = None) -> pa.RecordBatch:
        names = list(map(str, range(len(self.layout.names))))
        table = csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
            csv.ParseOptions(
                delimiter=self.dialect.separator,
                quote_char=self.dialect.quote or False,
                ignore_empty_lines=False,
                invalid_row_handler=on_uneven,
            ),
            csv.ConvertOptions(
                check_utf8=False,
                column_types=types,
                include_columns=list(types),
                null_values=MISSING_NUMBERS,
                decimal_point=self.layout.decimal or ".",
            ),
        )
        batches = table.combine_chunks().to_batches()
        return batches[0] if batches else pa.RecordBatch.from_pylist([], table.schema)

    def _squared(self, data: bytes, faulty: Collection[int]) -> bytes:
        """Give faulty lines the right number of cells, so that each keeps its place and its id."""
        lines, width = data.split(b"\n"), len(self.layout.names)
        for index in faulty:
            cells = [*self.dialect.cells(lines[index].decode()), *[""] * width][:width]
            if quote := self.dialect.quote:
                cells = [quote + cell.replace(quote, 2 * quote) + quote for cell in cells]
            lines[index] = self.dialect.separator.join(cells).encode()
        return b"\n".join(lines)
