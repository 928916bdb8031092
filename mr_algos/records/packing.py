"""Parquet and LIBSVM files, which the driver stages as packed blocks."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mr_algos.arrays import Array
from mr_algos.errors import DataError
from mr_algos.limits import MAX_LINE_BYTES, MB
from mr_algos.parallel import slices
from mr_algos.records.cells import FAULT_COLUMN, LINE_COLUMN, MATRIX_COLUMN, matrix_column, pack
from mr_algos.records.layout import Layout, check_width, distinct_names
from mr_algos.records.lines import check_utf8, file_chunks, split_lines, with_plain_ends
from mr_algos.records.numbers import Kind, column_kind, read_numbers
from mr_algos.records.staging import new_file

_CELLS_PER_BLOCK = 1 << 18
_LARGEST_BLOCK = 3 * MB
_LIBSVM_LINE = r"^\s*[^\s\v:#]+(\s+qid:[0-9]+)?(\s+[0-9]{1,9}:[^\s\v:#]+)*\s*(#.*)?$"

Packed = tuple[str, Layout, int]  # the staged file, its layout and its rows


def _bounded(file: str, batch: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
    """Halve a block that long texts make too large for one line."""
    if batch.num_rows > 1 and batch.nbytes > _LARGEST_BLOCK:
        yield from _bounded(file, batch[: batch.num_rows // 2])
        yield from _bounded(file, batch[batch.num_rows // 2 :])
    elif batch.num_rows == 1 and batch.nbytes > MAX_LINE_BYTES // 2:
        raise DataError(f"{file} has a row larger than the limit of {MAX_LINE_BYTES // 2 // MB} MB")
    elif batch.num_rows:
        yield batch


def _stage(file: str, blocks: Iterable[dict[str, pa.Array]], scratch: Path) -> tuple[str, int]:
    rows = 0
    with new_file(scratch) as staged:
        for block in blocks:
            for batch in _bounded(file, pa.RecordBatch.from_pydict(block)):
                staged.writelines(pack(batch, rows + 1))
                rows += batch.num_rows
    return staged.name, rows


def _is_list(kind: pa.DataType) -> bool:
    is_list = pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)
    return is_list and _is_number(kind.value_type)


def _is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def _matrix(file: str, name: str, lists: pa.Array, width: int) -> Array:
    """A column of lists as an array with a row for each. A null list gives missing cells."""
    lengths = set(pc.unique(pc.list_value_length(lists)).drop_null().to_pylist())
    if lengths - {width}:
        raise DataError(f"{file}: the lists in {name} differ in length ({width} and {max(lengths - {width})})")
    cells = lists.flatten()
    values = cells.to_numpy(zero_copy_only=False) if pa.types.is_float32(cells.type) else _floats(cells)
    matrix = np.full((len(lists), width), np.nan, values.dtype)
    matrix[lists.is_valid().to_numpy(zero_copy_only=False) if lists.null_count else ...] = values.reshape(-1, width)
    return matrix


def _floats(numbers: pa.Array) -> Array:
    return read_numbers(_plain(numbers), ".")


def _plain(column: pa.Array) -> pa.Array:
    """A column as whole numbers, floats or text."""
    kind = column.type
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return column.cast(pa.float32()) if pa.types.is_float16(kind) else column
    if pa.types.is_dictionary(kind):
        return _plain(column.dictionary_decode())
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return column.cast(pa.string())
    return pa.array([cell if cell is None else str(cell) for cell in column.to_pylist()], pa.string())


def pack_parquet(file: str, path: str, scratch: Path) -> Packed | None:
    """Stage a Parquet file. A list of numbers, `v`, becomes the columns `v[1]`, `v[2]` and so on."""
    from pyarrow import parquet

    try:
        reader = parquet.ParquetFile(pa.OSFile(os.fsencode(path)), buffer_size=1 << 16, pre_buffer=False)
        first = next(reader.iter_batches(200), None)
        if first is None:
            return None
        names: list[str] = []
        kinds: list[Kind] = []
        widths = [(pc.max(pc.list_value_length(c)).as_py() or 0) if _is_list(c.type) else 0 for c in first.columns]
        for name, column, width in zip(first.schema.names, first.columns, widths, strict=True):
            names += [f"{name}[{place + 1}]" for place in range(width)] or [name.replace("__index_level_0__", "index")]
            numeric = width or _is_number(column.type)
            kind = "number" if numeric else column_kind(_plain(column).fill_null("").to_pylist())
            kinds += [kind] * (width or 1)
        check_width(file, len(names))

        def blocks() -> Iterator[dict[str, pa.Array]]:
            row_bytes = max(8 * len(names), first.nbytes // first.num_rows)
            for batch in reader.iter_batches(max(8 * _CELLS_PER_BLOCK // row_bytes, 16), use_threads=False):
                block, matrices, position = {}, [], 0
                for name, column, width in zip(batch.schema.names, batch.columns, widths, strict=True):
                    if width:
                        matrices.append(_matrix(file, name, column, width))
                    else:
                        block[str(position)] = _plain(column)
                    position += width or 1
                yield block | ({MATRIX_COLUMN: matrix_column(np.hstack(matrices))} if matrices else {})

        staged, rows = _stage(file, blocks(), scratch)
    except (pa.ArrowException, OSError) as error:
        if getattr(error, "errno", None):
            raise
        raise DataError(f"{file} cannot be read as Parquet: {error}".strip()) from None
    return staged, Layout(distinct_names(names), tuple(kinds), "Parquet", decimal="."), rows


def is_libsvm(lines: list[str]) -> bool:
    """Whether lines are `label index:value ...`, and not a table that has times of day in it."""
    rows = [line for line in lines[:50] if line.strip() and not line.startswith("#")]
    shaped = [line for line in rows if ":" in line and re.match(_LIBSVM_LINE, line) and "," not in line]
    return bool(shaped) and 2 * len(shaped) >= sum(len(line.split()) > 1 for line in rows)


def _libsvm_rows(file: str, path: str) -> Iterator[tuple[pa.Array, pa.Array, pa.Array, pa.Array]]:
    """Yield the lines of each chunk, whether each is well formed, their labels, and their lists of `index:value`."""
    for chunk in file_chunks(path):
        check_utf8(chunk, file)
        lines = pc.utf8_rtrim(split_lines(with_plain_ends(chunk)), "\n")
        lines = lines.filter(pc.invert(pc.match_substring_regex(lines, r"^\s*(#|$)")))
        sound = pc.match_substring_regex(lines, _LIBSVM_LINE)
        bare = pc.replace_substring_regex(pc.if_else(sound, lines, "?"), r"\sqid:\d+|#.*", "")
        words = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(bare))
        yield lines, sound, pc.list_element(words, 0), pc.list_slice(words, 1)


def _indexes(pairs: pa.Array) -> pa.Array:
    return pc.list_element(pc.split_pattern(pairs.flatten(), ":"), 0).cast(pa.int64())


def pack_libsvm(file: str, path: str, scratch: Path) -> Packed:
    """Stage a LIBSVM file as dense rows, in which an index that a line omits is 0."""
    ranges = [pc.min_max(_indexes(pairs)).as_py() for *_, pairs in _libsvm_rows(file, path)]
    low = 0 if any(found["min"] == 0 for found in ranges) else 1
    width = max(1, *(found["max"] or 0 for found in ranges)) + 1 - low
    check_width(file, width)

    def blocks() -> Iterator[dict[str, pa.Array]]:
        for lines, sound, labels, all_pairs in _libsvm_rows(file, path):
            for part in slices(len(lines), max(_CELLS_PER_BLOCK // width, 1)):
                pairs = all_pairs[part]
                values = np.zeros((len(pairs), width))
                rows = np.repeat(np.arange(len(pairs)), pc.list_value_length(pairs).to_numpy())
                texts = pc.list_element(pc.split_pattern(pairs.flatten(), ":"), 1)
                values[rows, _indexes(pairs).to_numpy() - low] = read_numbers(texts, ".")
                block = {"0": labels[part], MATRIX_COLUMN: matrix_column(values), LINE_COLUMN: lines[part]}
                if sound[part].false_count:
                    block[FAULT_COLUMN] = pc.if_else(sound[part], None, "it is not a label and index:value pairs")
                yield block

    staged, rows = _stage(file, blocks(), scratch)
    names = ("label", *(f"index {index}" for index in range(low, low + width)))
    kinds: list[Kind] = ["category"]
    kinds += ["number" for _ in range(width)]
    return staged, Layout(names, tuple(kinds), "LIBSVM", decimal=".", sparse=True), rows
