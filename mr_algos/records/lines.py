"""Bytes to whole lines: reading a byte range in chunks, and dropping the lines that are not rows."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mr_algos.arrays import Ints
from mr_algos.errors import DataError
from mr_algos.limits import MAX_LINE_BYTES, MB
from mr_algos.records.dialect import Dialect
from mr_algos.records.layout import Layout
from mr_algos.records.numbers import QUOTED_LINE_END

BLOCK_BYTES = 2 * MB
LINE_END = re.compile(rb"\r\n?|\n")


def _too_long(file: object) -> DataError:
    return DataError(f"{file} has a line longer than the limit of {MAX_LINE_BYTES // MB} MB")


def stream_chunks(stream: IO[bytes], size: int | None = None) -> Iterator[bytes]:
    """Read a stream whose lines end in LF, a few megabytes of whole lines at a time."""
    while chunk := stream.read(size or BLOCK_BYTES):
        yield chunk if chunk.endswith(b"\n") else chunk + stream.readline()


def _line_start(file: IO[bytes], offset: int) -> int:
    """The offset of the first line that starts at `offset` or later. Lines end in LF, CR or both."""
    if offset == 0:
        return 0
    at = file.seek(offset - 1)
    while piece := file.read(1 << 14):
        if match := LINE_END.search(piece):
            return at + match.end()
        at += len(piece)
        if at - offset > MAX_LINE_BYTES:
            raise _too_long(file.name)
    return at


def file_spans(
    path: str | Path, start: int = 0, length: int | None = None, size: int | None = None
) -> Iterator[tuple[int, bytes]]:
    """Read the lines that start within a byte range, as Hadoop does. Yields (offset of its end, chunk)."""
    with open(path, "rb", buffering=0) as file:
        end = file.seek(0, 2)
        end = end if length is None else min(start + length, end)
        at = _line_start(file, start)
        while at < end:
            stop = _line_start(file, min(at + (size or BLOCK_BYTES), end))
            file.seek(at)
            yield stop, file.read(stop - at)
            at = stop


def file_chunks(path: str | Path, start: int = 0, length: int | None = None) -> Iterator[bytes]:
    return (chunk for _, chunk in file_spans(path, start, length))


def with_plain_ends(chunk: bytes) -> bytes:
    """The same lines with no byte order mark, each ending in one LF."""
    if BOM_UTF8[:1] in chunk:
        chunk = chunk.replace(BOM_UTF8, b"")  # files that were joined end to end have several
    if b"\r" in chunk:
        chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return chunk if chunk.endswith(b"\n") else chunk + b"\n"


def split_lines(data: bytes) -> pa.Array:
    """View lines that each end in LF as an array of strings, line ends included, without copying."""
    ends = np.flatnonzero(np.frombuffer(data, np.uint8) == ord("\n"))
    offsets = np.zeros(len(ends) + 1, np.int32)
    np.add(ends, 1, out=offsets[1:], casting="unsafe")
    return pa.StringArray.from_buffers(len(ends), pa.py_buffer(offsets), pa.py_buffer(data))


def _offsets(strings: pa.Array) -> Ints:
    return np.frombuffer(strings.buffers()[1], np.int32, len(strings) + 1, 4 * strings.offset)


def joined(strings: pa.Array) -> bytes:
    """An array's strings, end to end."""
    if not len(strings):
        return b""
    offsets = _offsets(strings)
    return bytes(memoryview(strings.buffers()[2])[offsets[0] : offsets[-1]])


def check_utf8(data: bytes, file: str) -> None:
    try:
        data.isascii() or data.decode()
    except UnicodeDecodeError:
        raise DataError(f"{file} is not all UTF-8; name its encoding with --encoding") from None


def _all_start_as_numbers(data: bytes) -> bool:
    """Whether every line starts with a digit, a point or a minus sign. This is quicker than finding the lines."""
    text = np.frombuffer(data, np.uint8)
    others = text - ord("-") > ord("9") - ord("-")
    return not (others[0] or (others[1:] & (text[:-1] == ord("\n"))).any())


def only_rows(chunk: bytes, layout: Layout, file: str) -> bytes:
    """Drop blank lines, comments, titles and headers. The rest each end in one LF."""
    data = with_plain_ends(chunk)
    check_utf8(data, file)
    if len(data) > MAX_LINE_BYTES and np.diff(_offsets(split_lines(data))).max() > MAX_LINE_BYTES:
        raise _too_long(file)
    if data[: (first := data.find(b"\n"))].decode() in layout.ignored and not (data := data[first + 1 :]):
        return b""

    # Only lines that start as a non-row could are looked at closely.
    filler = layout.filler
    starts = [mark.encode()[0] for mark in (*filler, "\n", *layout.comment_marks, *layout.ignored)]
    could_start = np.zeros(256, np.bool_)
    could_start[starts] = True
    if not could_start[ord("-") : ord("9") + 1].any() and _all_start_as_numbers(data):
        return data
    lines = split_lines(data)
    suspects = np.flatnonzero(could_start.take(np.frombuffer(data, np.uint8).take(_offsets(lines)[:-1])))
    if not len(suspects):
        return data
    close = lines.take(suspects)
    blank = pc.equal(pc.ascii_ltrim(close, filler), "\n")
    known = pc.is_in(close, pa.array([line + "\n" for line in layout.ignored], pa.string()))
    dropped = suspects[pc.or_(blank, known).to_numpy(zero_copy_only=False)].tolist()
    if any(mark.encode() in data for mark in layout.comment_marks):
        marked = pc.match_substring_regex(close, f"^[{layout.indent}]*[{layout.comment_marks}]")
        candidates = zip(suspects[marked.to_numpy(zero_copy_only=False)], close.filter(marked).to_pylist(), strict=True)
        dropped += [index for index, line in candidates if layout.is_comment(line[:-1])]
    if not dropped:
        return data
    keep = np.ones(len(lines), np.bool_)
    keep[dropped] = False
    return joined(lines.filter(keep))


def unclosed_quotes(data: bytes, dialect: Dialect) -> list[int]:
    """The indexes of the lines that end inside a quoted cell. A mark within a cell, as in `5" nail`, is text."""
    quote = dialect.quote
    if not quote or quote.encode() not in data:
        return []
    # Far quicker than following the cells: a line is closed if its last mark comes after text.
    text = np.frombuffer(b"\n" + data, np.uint8)
    places = np.flatnonzero((text == ord(quote)) | (text == ord("\n")))
    ends = text.take(places) == ord("\n")
    before_last = text.take(places[:-1].compress(ends[1:] > ends[:-1]) - 1).tobytes()
    if not any(mark.encode() in before_last for mark in (quote, dialect.separator, "\n")):
        return []
    lines, mark = split_lines(data), f"\\x{ord(dialect.separator):02x}"
    inside = f"{quote}([^{quote}]|{quote}{quote})*"
    cell = f"({inside}{quote})?([^{quote}{mark}][^{mark}]*)?"
    unclosed = pc.match_substring_regex(lines, f"^({cell}{mark})*{inside}$")
    return [int(index) for index in np.flatnonzero(unclosed.to_numpy(zero_copy_only=False))]


def line_number(path: str | Path, text: str) -> int | None:
    """The number, from 1, of the first line of a file that reads `text`."""
    wanted, before, after_cr = b"\n" + text.encode() + b"\n", 0, False
    for chunk in file_chunks(path):
        before -= after_cr and chunk.startswith(b"\n")  # a chunk may end between CR and LF
        after_cr = chunk.endswith(b"\r")
        data = b"\n" + with_plain_ends(chunk)
        at = data.find(wanted)
        passed = data[1 : at + 1] if at >= 0 else data[1:]
        before += passed.count(b"\n") + passed.count(QUOTED_LINE_END.encode())
        if at >= 0:
            return before + 1
    return None
