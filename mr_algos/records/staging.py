"""Copies of odd text files that tasks can split: unpacked, in UTF-8, with one row to a line."""

import codecs
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Any, NamedTuple

import pyarrow as pa

from mr_algos.errors import DataError
from mr_algos.limits import MAX_LINE_BYTES, MB
from mr_algos.parallel import parallel_map, slices
from mr_algos.records.dialect import SPACES, Dialect
from mr_algos.records.lines import LINE_END, file_chunks, file_spans, unclosed_quotes, with_plain_ends
from mr_algos.records.numbers import QUOTED_LINE_END

_CODECS = {rb"\x1f\x8b": "gzip", rb"BZh\d(1AY|\x17rE8P)": "bz2"}
_UNREADABLE_STARTS = {
    rb"\x28\xb5\x2f\xfd": "Zstandard",
    rb"\x04\x22\x4d\x18": "LZ4",
    rb"\xfd7zXZ": "xz",
    rb"\x89LZO": "LZO",
    rb"\xff\x06\0\0sNaPpY": "Snappy",
    rb"PK\x03\x04": "a ZIP archive or an Excel workbook",
    rb"\xd0\xcf\x11\xe0": "an Excel workbook",
    rb"(?s).{257}ustar[ \0]": "a tar archive",
    rb"%PDF-": "a PDF document",
    rb"ORC[\0-\x1f]": "ORC",
    rb"Obj\x01": "Avro",
    rb"SEQ\x06": "a SequenceFile",
    rb"\x93NUMPY": "a NumPy array",
    rb"\s*\[?\s*\{\s*\"": "JSON",
}
_UNREADABLE_ENDINGS = {".snappy": "Snappy", ".deflate": "Deflate", ".lz4": "LZ4", ".lzo_deflate": "LZO"}
# Short samples cannot tell one single-byte encoding from another, so only Windows's usual one is tried.
_ENCODINGS = ("utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


class Survey(NamedTuple):
    """What a look at all of a text file's bytes found."""

    foreign: bytes  # a sample that is not UTF-8, if there is one
    quoted: bool


@contextmanager
def new_file(scratch: Path) -> Iterator[IO[bytes]]:
    with NamedTemporaryFile(dir=scratch, prefix="staged-", delete=False) as file:
        yield file


def spool(stream: Any, scratch: Path) -> str:
    """Copy a stream, which can be read only once, to a file."""
    with new_file(scratch) as copy:
        while data := stream.read1(MB):  # `read` would wait for more without heeding a Ctrl-C
            copy.write(data)
    return copy.name


def codec_of(file: str, start: bytes) -> str | None:
    """The codec of a file that starts so. A format that cannot be read is refused by name."""
    unreadable = next((name for magic, name in _UNREADABLE_STARTS.items() if re.match(magic, start)), None)
    if not start.startswith(b"PAR1") and (unreadable := unreadable or _UNREADABLE_ENDINGS.get(Path(file).suffix)):
        raise DataError(f"{file} is {unreadable}, which cannot be read; save it as CSV, gzip, bzip2 or Parquet")
    return next((codec for magic, codec in _CODECS.items() if re.match(magic, start)), None)


def unpack(file: str, path: str, codec: str, scratch: Path) -> str:
    with open(path, "rb") as packed, pa.input_stream(packed, codec) as stream, new_file(scratch) as copy:
        while True:
            try:
                data = stream.read(MB)
            except OSError as error:
                raise DataError(f"{file} is cut short or damaged ({error})") from None
            if not data:
                return copy.name
            copy.write(data)


def _parts(path: str) -> list[Iterator[bytes]]:
    """A file's chunks, in runs for several threads to look through. Small ones stay in the processor's cache."""
    runs = slices(os.path.getsize(path), 16 * MB)
    return [(chunk for _, chunk in file_spans(path, run.start, run.stop - run.start, MB // 2)) for run in runs]


def survey(path: str) -> Survey:
    def look(chunks: Iterator[bytes]) -> Survey:
        quoted = False
        for chunk in chunks:
            quoted = quoted or b'"' in chunk
            try:
                chunk.isascii() or chunk.decode()
            except UnicodeDecodeError as error:
                return Survey(chunk[max(error.start - 1000, 0) :][:10_000], True)
        return Survey(b"", quoted)

    with open(path, "rb", buffering=0) as stream:
        if b"\0" in (start := stream.read(10_000))[:4]:
            return Survey(start, True)
    parts = parallel_map(look, _parts(path))
    return Survey(next((part.foreign for part in parts if part.foreign), b""), any(part.quoted for part in parts))


def guess_encoding(sample: bytes) -> str:
    import chardet

    return chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"] or "utf-8"


def to_utf8(file: str, path: str, encoding: str, scratch: Path) -> str:
    with open(path, encoding=encoding, newline="") as text, new_file(scratch) as copy:
        try:
            shutil.copyfileobj(text, codecs.getwriter("utf-8")(copy), MB)
        except UnicodeError:
            raise DataError(f"{file} is not text in {encoding}; name its encoding with --encoding") from None
    return copy.name


def _ends_inside_quotes(chunk: bytes, dialect: Dialect) -> bool:
    return dialect.quote.encode() in chunk and bool(unclosed_quotes(dialect.tidy(with_plain_ends(chunk)), dialect))


def has_multiline_cells(path: str, dialect: Dialect) -> bool:
    return any(parallel_map(lambda chunks: any(_ends_inside_quotes(c, dialect) for c in chunks), _parts(path)))


def without_line(path: str, line: str, scratch: Path) -> str:
    """Copy a file with the first line that reads so left blank."""
    pattern, found = re.compile(rb"(?<![^\r\n\xbf])%s(?![^\r\n])" % re.escape(line.encode())), 0
    with new_file(scratch) as copy:
        for chunk in file_chunks(path):
            chunk, found = (chunk, found) if found else pattern.subn(b"", chunk, count=1)
            copy.write(chunk)
    return copy.name


def join_multiline_cells(path: str, dialect: Dialect, scratch: Path) -> str:
    """Put `QUOTED_LINE_END` in place of the line ends inside quoted cells."""
    quote, edge = dialect.quote, re.escape(dialect.delimiter.replace(SPACES, " \t")) + r"\r\n"
    padding = "" if dialect.delimiter == SPACES else " *+"
    start = rf"(?:(?<![^{edge}])|(?<=\xef\xbb\xbf)){padding}"
    end = rf"{quote}(?={padding}(?:[{edge}]|\Z))"
    cell = re.compile(rf"{start}{quote}(?:[^{quote}]++|{quote}{quote})*+(?:{end}|(\Z))".encode())
    unfinished = b""  # a cell that goes on in the next chunk

    def join(match: re.Match[bytes]) -> bytes:
        nonlocal unfinished
        if match[1] is None:
            return LINE_END.sub(QUOTED_LINE_END.encode(), match[0])
        unfinished = match[0] * (len(match[0]) <= MAX_LINE_BYTES)
        return match[0][len(unfinished) :]

    with new_file(scratch) as copy:
        for chunk in file_chunks(path):
            if unfinished or _ends_inside_quotes(chunk, dialect):
                chunk, unfinished = unfinished + chunk, b""
                chunk = cell.sub(join, chunk)
            copy.write(chunk)
        copy.write(unfinished)
    return copy.name
