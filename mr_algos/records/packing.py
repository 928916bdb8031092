"""Parquet and LIBSVM files, which the driver stages as packed blocks."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mr_algos.errors import DataError
from mr_algos.parallel import slices
from mr_algos.records.cells import LINE_COLUMN, pack
from mr_algos.records.layout import Layout, check_width, distinct_names
from mr_algos.records.lines import file_chunks, split_lines, with_plain_ends
from mr_algos.records.numbers import Kind, column_kind, read_numbers
from mr_algos.records.staging import new_file

_CELLS_PER_BLOCK = 1 << 18
_LIBSVM_LINE = r"^\s*[^\s:]+(\s+qid:\d+)?(\s+\d{1,9}:[^\s:#]+)*\s*(#.*)?\n?$"

Packed = tuple[str, Layout, int]  # the staged file, its layout and its rows


def _stage(blocks: Iterable[dict[str, pa.Array]], scratch: Path) -> tuple[str, int]:
    rows = 0
    with new_file(scratch) as staged:
        for block in blocks:
            batch = pa.RecordBatch.from_pydict(block)
            staged.write(pack(batch, rows + 1))
            rows += batch.num_rows
    return staged.name, rows


def _is_list(kind: pa.DataType) -> bool:
    is_list = pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)
    return is_list and _is_number(kind.value_type)


def _is_number(kind: pa.DataType) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def _spread(file: str, name: str, lists: pa.Array, width: int) -> list[pa.Array]:
    """A column of lists as one column for each place in them. A null list gives missing cells."""
    lengths = set(pc.unique(pc.list_value_length(lists)).drop_null().to_pylist())
    if lengths - {width}:
        raise DataError(f"{file}: the lists in {name} differ in length ({width} and {max(lengths - {width})})")
    values = np.full((len(lists), width), np.nan, order="F")
    filled = lists.is_valid().to_numpy(zero_copy_only=False)
    values[filled] = read_numbers(lists.flatten(), ".").reshape(-1, width)
    return [pa.array(column) for column in values.T]


def _plain(column: pa.Array) -> pa.Array:
    if pa.types.is_nested(column.type):
        return pa.array([cell if cell is None else str(cell) for cell in column.to_pylist()], pa.string())
    if _is_number(column.type) and not pa.types.is_decimal(column.type):
        return column
    return column.cast(pa.string())


def pack_parquet(file: str, path: str, scratch: Path) -> Packed | None:
    """Stage a Parquet file. A list of numbers, `v`, becomes the columns `v[1]`, `v[2]` and so on."""
    from pyarrow import parquet

    try:
        reader = parquet.ParquetFile(path, buffer_size=1 << 16, pre_buffer=False)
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
            for batch in reader.iter_batches(max(_CELLS_PER_BLOCK // len(names), 16)):
                columns = []
                for name, column, width in zip(batch.schema.names, batch.columns, widths, strict=True):
                    columns += _spread(file, name, column, width) if width else [_plain(column)]
                yield {str(position): column for position, column in enumerate(columns)}

        staged, rows = _stage(blocks(), scratch)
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


def _libsvm_rows(file: str, path: str) -> Iterator[tuple[pa.Array, pa.Array, pa.Array]]:
    """Yield the lines of each chunk, their labels, and their lists of `index:value`."""
    for chunk in file_chunks(path):
        lines = split_lines(with_plain_ends(chunk))
        lines = lines.filter(pc.invert(pc.match_substring_regex(lines, r"^\s*(#|$)")))
        if (wrong := pc.match_substring_regex(lines, _LIBSVM_LINE).index(False).as_py()) >= 0:
            raise DataError(f"{file}: {lines[wrong].as_py()[:80].strip()!r} is not a label and index:value pairs")
        bare = pc.utf8_trim_whitespace(pc.replace_substring_regex(lines, r"\sqid:\d+|\s#.*", ""))
        words = pc.utf8_split_whitespace(bare)
        yield lines, pc.list_element(words, 0), pc.list_slice(words, 1)


def _indexes(pairs: pa.Array) -> pa.Array:
    return pc.list_element(pc.split_pattern(pairs.flatten(), ":"), 0).cast(pa.int64())


def pack_libsvm(file: str, path: str, scratch: Path) -> Packed:
    """Stage a LIBSVM file as dense rows, in which an index that a line omits is 0."""
    ranges = [pc.min_max(_indexes(pairs)).as_py() for _, _, pairs in _libsvm_rows(file, path)]
    low = 0 if any(found["min"] == 0 for found in ranges) else 1
    width = max(found["max"] or 0 for found in ranges) + 1 - low
    check_width(file, width)

    def blocks() -> Iterator[dict[str, pa.Array]]:
        for lines, labels, all_pairs in _libsvm_rows(file, path):
            for part in slices(len(lines), max(_CELLS_PER_BLOCK // width, 16)):
                pairs = all_pairs[part]
                values = np.zeros((width, len(pairs)))
                rows = np.repeat(np.arange(len(pairs)), pc.list_value_length(pairs).to_numpy())
                texts = pc.list_element(pc.split_pattern(pairs.flatten(), ":"), 1)
                values[_indexes(pairs).to_numpy() - low, rows] = read_numbers(texts, ".")
                columns = [labels[part], *map(pa.array, values)]
                yield {str(position): column for position, column in enumerate(columns)} | {LINE_COLUMN: lines[part]}

    staged, rows = _stage(blocks(), scratch)
    names = ("label", *(f"index {index}" for index in range(low, low + width)))
    kinds: list[Kind] = ["category"]
    kinds += ["number" for _ in range(width)]
    return staged, Layout(names, tuple(kinds), "LIBSVM", decimal=".", sparse=True), rows
