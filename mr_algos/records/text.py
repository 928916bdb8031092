"""Lines of text to cells: by the kernel in `scanning` where they are plain, and by pyarrow otherwise."""

from codecs import BOM_UTF8
from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from mr_algos.arrays import Array, Mask
from mr_algos.limits import MAX_LINE_BYTES
from mr_algos.records.cells import Cells
from mr_algos.records.dialect import ORIGINAL, SPACES
from mr_algos.records.layout import Layout
from mr_algos.records.lines import check_utf8, row_lines, unclosed_quotes
from mr_algos.records.numbers import MISSING_NUMBERS

_NO_BYTES: Mask = np.zeros(256, np.bool_)


def _between(text: Array, bounds: Array) -> pa.Array:
    """The strings that lie between pairs of rising offsets."""
    all_pieces = pa.StringArray.from_buffers(len(bounds) - 1, pa.py_buffer(bounds), pa.py_buffer(text))
    return all_pieces.take(np.arange(0, len(bounds), 2, dtype=np.int32))


def _without_ends(lines: pa.Array) -> pa.Array:
    return pc.binary_slice(lines.view(pa.binary()), 0, -1).view(pa.string())


class TextReader:
    """Reads some columns of a text file: `numbers` as float64 if all is well, and `texts` as text."""

    def __init__(self, layout: Layout, file: str, numbers: list[int], texts: Collection[int], scans: bool) -> None:
        assert layout.dialect
        self.layout, self.dialect, self.file = layout, layout.dialect, file
        self.numbers, self.texts = list(dict.fromkeys(numbers)), sorted(texts)
        separator, point = self.dialect.separator, layout.decimal or "."
        self.scans = scans and bool(numbers) and not separator.isalnum() and separator not in f"+-{point}"
        if self.scans:
            self.marks = np.array([ord(separator), ord(point), ord(self.dialect.quote or "\u0100")])
            self.slots = np.full((len(layout.names), 2), -1)
            self.slots[self.numbers, 0], self.slots[self.texts, 1] = range(len(self.numbers)), range(len(texts))
            self.heads = [line.encode() for line in layout.ignored]
            self.barred = self._first_bytes_of_other_lines()

    def _first_bytes_of_other_lines(self) -> Mask:
        """How the lines start that are no rows, but that the kernel would take for rows."""
        barred = _NO_BYTES.copy()
        barred[list(f"{self.layout.comment_marks}{self.layout.indent}".encode())] = True
        barred[[head.lstrip(b" ")[0] for head in self.heads if self._scan(head + b"\n", 0, _NO_BYTES)]] = True
        return barred

    def cells(self, chunk: bytes) -> Iterator[Cells]:
        if self.scans and (cells := self._scan_as_it_is(chunk)):
            yield cells
            return
        data, lines = row_lines(chunk, self.layout, self.file)
        if len(lines):
            data = self.dialect.tidy(data)
            cells = (self.scans and self._scan(data, 0, _NO_BYTES)) or self._parse(data)
            cells.lines = partial(_without_ends, lines)
            if self.layout.totals and (index := lines.index(self.layout.totals + "\n").as_py()) >= 0:
                cells.faults = {**cells.faults, index: "it looks like a row of totals"}
            yield cells

    def _scan_as_it_is(self, chunk: bytes) -> Cells | None:
        """Most chunks hold nothing but plain rows, and need no tidying."""
        delimiter, totals = self.dialect.delimiter, self.layout.totals
        if len(chunk) > MAX_LINE_BYTES or delimiter == ORIGINAL or (delimiter == SPACES and b"\t" in chunk):
            return None
        if (totals and totals.encode() in chunk) or (BOM_UTF8[:1] in chunk and BOM_UTF8 in chunk):
            return None
        check_utf8(chunk, self.file)
        start = chunk.find(b"\n") + 1
        start *= chunk[:start].rstrip(b"\r\n") in (b"", *self.heads)
        return self._scan(chunk if chunk.endswith(b"\n") else chunk + b"\n", start, self.barred)

    def _scan(self, data: bytes, start: int, barred: Mask) -> Cells | None:
        from mr_algos.records.scanning import count_lines, scan

        text = np.frombuffer(data, np.uint8)[start:]
        rows = count_lines(text)
        if not 0 < rows * len(self.slots) <= len(text):
            return None
        matrix, bounds = np.empty((rows, len(self.numbers))), np.empty((len(self.texts) + 1, 2 * rows), np.int32)
        if not scan(text, self.marks, barred, self.slots, matrix, bounds):
            return None
        columns = pa.record_batch([_between(text, ends) for ends in bounds[:-1]], list(map(str, self.texts)))
        return Cells(rows, columns, partial(_between, text, bounds[-1]), matrix=matrix, matrix_positions=self.numbers)

    def _parse(self, data: bytes) -> Cells:
        faults = dict.fromkeys(unclosed_quotes(data, self.dialect), "a quote is never closed")
        data = self._squared(data, faults) if faults else data
        types = {str(p): pa.float64() for p in self.numbers} | {str(p): pa.string() for p in self.texts}
        with suppress(pa.ArrowInvalid):
            columns = self._read(data, types)
            return Cells(columns.num_rows, columns, None, faults)
        uneven: dict[int, str] = {}

        def note(row: csv.InvalidRow) -> str:
            uneven[row.number - 1] = f"it has {row.actual_columns} cell(s), not {row.expected_columns}"
            return "skip"

        types = dict.fromkeys(types, pa.string())
        columns = self._read(data, types, note)
        if uneven:
            columns = self._read(self._squared(data, uneven), types)
        return Cells(columns.num_rows, columns, None, faults | uneven)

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
