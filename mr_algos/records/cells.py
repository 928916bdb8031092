"""A chunk of a file as columns of cells, whether it was text or a packed block."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pybase64
from pyarrow import csv

from mr_algos.records.layout import Layout
from mr_algos.records.lines import row_lines, unclosed_quotes
from mr_algos.records.numbers import MISSING_NUMBERS

# The column of a packed block that holds each row's line as read, where it had one.
LINE_COLUMN = "line"


@dataclass
class Cells:
    """Some columns of some rows. Each column is named after its position in the file."""

    columns: pa.RecordBatch
    lines: pa.Array | None  # as read, each with its line end
    faults: dict[int, str] = field(default_factory=dict)  # rows that do not divide into cells, and why
    first_number: int | None = None  # in a packed file, the first row's number

    def column(self, position: int) -> pa.Array:
        cells = self.columns.column(str(position))
        return pc.utf8_trim_whitespace(cells) if pa.types.is_string(cells.type) else cells


def pack(columns: pa.RecordBatch, first_number: int) -> bytes:
    """Write columns as one line of ASCII, which every runner can split and carry."""
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, columns.schema) as writer:
        writer.write_batch(columns)
    return b"%d %s\n" % (first_number, pybase64.b64encode(memoryview(sink.getvalue()).cast("B")))


def packed_cells(chunk: bytes) -> Iterator[Cells]:
    """Read back lines that `pack` wrote."""
    for line in filter(None, chunk.split(b"\n")):
        number, _, data = line.partition(b" ")
        columns = pa.ipc.open_stream(pybase64.b64decode(data, validate=True)).read_next_batch()
        lines = columns.column(LINE_COLUMN) if LINE_COLUMN in columns.schema.names else None
        yield Cells(columns, lines, first_number=int(number))


def _read(data: bytes, layout: Layout, types: dict[str, pa.DataType], on_uneven: Any = None) -> pa.RecordBatch:
    assert layout.dialect
    names = list(map(str, range(len(layout.names))))
    table = csv.read_csv(
        pa.BufferReader(data),
        csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
        csv.ParseOptions(
            delimiter=layout.dialect.separator,
            quote_char=layout.dialect.quote or False,
            ignore_empty_lines=False,
            invalid_row_handler=on_uneven,
        ),
        csv.ConvertOptions(
            check_utf8=False,
            column_types=types,
            include_columns=list(types),
            null_values=MISSING_NUMBERS,
            decimal_point=layout.decimal or ".",
        ),
    )
    batches = table.combine_chunks().to_batches()
    return batches[0] if batches else pa.RecordBatch.from_pylist([], table.schema)


def _squared(data: bytes, layout: Layout, faulty: Collection[int]) -> bytes:
    """Give faulty lines the right number of cells, so that each keeps its place and its id."""
    assert layout.dialect
    lines, width, dialect = data.split(b"\n"), len(layout.names), layout.dialect
    for index in faulty:
        cells = [*dialect.cells(lines[index].decode()), *[""] * width][:width]
        if quote := dialect.quote:
            cells = [quote + cell.replace(quote, 2 * quote) + quote for cell in cells]
        lines[index] = dialect.separator.join(cells).encode()
    return b"\n".join(lines)


def text_cells(
    chunk: bytes, layout: Layout, file: str, numbers: Collection[int], texts: Collection[int]
) -> Iterator[Cells]:
    """Divide lines into cells. Columns in `numbers` come as float64 if all is well, and as text otherwise."""
    assert layout.dialect
    data, lines = row_lines(chunk, layout, file)
    if not len(lines):
        return
    data = layout.dialect.tidy(data)
    faults = dict.fromkeys(unclosed_quotes(data, layout.dialect), "a quote is never closed")
    data = _squared(data, layout, faults) if faults else data
    types = {str(position): pa.float64() for position in numbers} | {str(p): pa.string() for p in texts}
    columns = None
    with suppress(pa.ArrowInvalid):
        columns = _read(data, layout, types)
    if columns is None:
        uneven: dict[int, str] = {}

        def note(row: csv.InvalidRow) -> str:
            uneven[row.number - 1] = f"it has {row.actual_columns} cell(s), not {row.expected_columns}"
            return "skip"

        types = dict.fromkeys(types, pa.string())
        columns = _read(data, layout, types, note)
        if uneven:
            columns = _read(_squared(data, layout, uneven), layout, types)
        faults |= uneven
    if layout.totals and (index := lines.index(layout.totals + "\n").as_py()) >= 0:
        faults[index] = "it looks like a row of totals"
    yield Cells(columns, lines, faults)
