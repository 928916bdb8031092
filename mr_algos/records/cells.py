"""A chunk of a file as cells, whether it was text or a packed block."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pybase64

from mr_algos.arrays import Array, Floats

# A packed block may have these columns too: each row's line as read, the reason why it cannot be used,
# and one list of numbers that holds, in order, the cells of all the positions that have no column.
LINE_COLUMN, FAULT_COLUMN, MATRIX_COLUMN = "line", "fault", "matrix"


@dataclass
class Cells:
    """Some columns of some rows, by their positions in the file."""

    columns: pa.RecordBatch  # each named after its position
    lines: Callable[[], pa.Array] | None  # as read, with no line ends
    faults: Mapping[int, str] = field(default_factory=dict)  # rows that do not divide into cells, and why
    first_number: int | None = None  # in a packed file, the first row's number
    matrix: Array = field(default_factory=lambda: np.empty((0, 0)))  # more of its columns, side by side
    matrix_positions: Sequence[int] = ()

    @cached_property
    def in_matrix(self) -> dict[int, int]:
        return {position: index for index, position in enumerate(self.matrix_positions)}

    def column(self, position: int) -> pa.Array:
        if (index := self.columns.schema.get_field_index(str(position))) < 0:
            values = self.matrix[:, self.in_matrix[position]]
            return pa.array(values, mask=np.isnan(values))
        cells = self.columns.column(index)
        return pc.utf8_trim_whitespace(cells) if pa.types.is_string(cells.type) else cells

    def numbers(self, positions: list[int]) -> Floats | None:
        """Several columns as one array, if that needs no work for each."""
        if positions == self.matrix_positions:
            return np.require(self.matrix, np.float64, ["C", "A", "W"])
        if self.matrix_positions:
            found = [self.in_matrix[position] for position in positions if position in self.in_matrix]
            return np.asarray(self.matrix.take(found, axis=1), np.float64) if len(found) == len(positions) else None
        chosen = self.columns.select(list(map(str, positions)))
        types = set(chosen.schema.types)
        if len(types) > 1 or pa.string() in types:
            return None
        return np.asarray(chosen.to_tensor(null_to_nan=True), np.float64)


def matrix_column(values: Array) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(values.reshape(-1), values.shape[1])


def pack(columns: pa.RecordBatch, first_number: int) -> Iterator[bytes]:
    """Write columns as one line of ASCII, which every runner can split and carry."""
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, columns.schema) as writer:
        writer.write_batch(columns)
    yield from (b"%d " % first_number, pybase64.b64encode(memoryview(sink.getvalue()).cast("B")), b"\n")


def _unpack(first_number: int, data: memoryview) -> Cells:
    columns = pa.ipc.open_stream(pybase64.b64decode(data, validate=True)).read_next_batch()
    names = set(columns.schema.names)
    cells = Cells(columns, None, first_number=first_number)
    if LINE_COLUMN in names:
        cells.lines = lambda: columns.column(LINE_COLUMN)
    if FAULT_COLUMN in names:
        cells.faults = {row: why for row, why in enumerate(columns.column(FAULT_COLUMN).to_pylist()) if why}
    if MATRIX_COLUMN in names:
        cells.matrix = columns.column(MATRIX_COLUMN).flatten().to_numpy().reshape(columns.num_rows, -1)
        own = [int(name) for name in names if name.isdecimal()]
        cells.matrix_positions = np.delete(np.arange(len(own) + cells.matrix.shape[1]), own).tolist()
    return cells


def packed_cells(chunk: bytes) -> Iterator[Cells]:
    """Read back lines that `pack` wrote."""
    start = 0
    while (space := chunk.find(b" ", start)) >= 0:
        end = chunk.find(b"\n", space) % (len(chunk) + 1)  # the last line may lack its end
        yield _unpack(int(chunk[start:space]), memoryview(chunk)[space + 1 : end])
        start = end
