"""Copies of odd text files that tasks can split: unpacked, in UTF-8, with one row to a line."""

import codecs
import mmap
import re
import shutil
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, NamedTuple

import pyarrow as pa

from mr_algos.errors import DataError
from mr_algos.limits import MB
from mr_algos.parallel import parallel_map, slices
from mr_algos.records.dialect import Dialect
from mr_algos.records.lines import QUOTED_LINE_END, file_chunks, unclosed_quotes, with_plain_ends

_CODECS = {rb"\x1f\x8b": "gzip", rb"BZh\d1AY": "bz2"}
_UNREADABLE_STARTS = {
    rb"\x28\xb5\x2f\xfd": "Zstandard",
    rb"\x04\x22\x4d\x18": "LZ4",
    rb"\xfd7zXZ": "xz",
    rb"\x89LZO": "LZO",
    rb"\xff\x06\0\0sNaPpY": "Snappy",
    rb"PK\x03\x04": "a ZIP archive or an Excel workbook",
    rb"\xd0\xcf\x11\xe0": "an Excel workbook",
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


def spool(stream: IO[bytes], scratch: Path) -> str:
    """Copy a stream, which can be read only once, to a file."""
    with new_file(scratch) as copy:
        shutil.copyfileobj(stream, copy, MB)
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
            except (OSError, zlib.error) as error:
                raise DataError(f"{file} is cut short or damaged ({error})") from None
            if not data:
                return copy.name
            copy.write(data)


def survey(path: str, size: int) -> Survey:
    def look(part: slice) -> Survey:
        quoted = False
        for chunk in file_chunks(path, part.start, part.stop - part.start):
            quoted = quoted or b'"' in chunk or b"'" in chunk
            try:
                chunk.isascii() or chunk.decode()
            except UnicodeDecodeError as error:
                return Survey(chunk[max(error.start - 1000, 0) :][:10_000], True)
        return Survey(b"", quoted)

    with open(path, "rb") as stream:
        if b"\0" in (start := stream.read(10_000))[:16]:
            return Survey(start, True)
    parts = parallel_map(look, slices(size, 16 * MB))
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


def has_multiline_cells(path: str, size: int, dialect: Dialect) -> bool:
    def look(part: slice) -> bool:
        chunks = file_chunks(path, part.start, part.stop - part.start)
        return any(unclosed_quotes(dialect.tidy(with_plain_ends(chunk)), dialect) for chunk in chunks)

    return any(parallel_map(look, slices(size, 16 * MB)))


def rewrite(path: str, pattern: bytes, change: Callable[[bytes], bytes], scratch: Path, once: bool = False) -> str:
    """Copy a file with the matches of a pattern changed."""
    with open(path, "rb") as stream, new_file(scratch) as copy:
        copied = 0
        with mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
            for match in re.finditer(pattern, data):
                if (changed := change(match[0])) != match[0]:
                    while copied < match.start():
                        copied += copy.write(data[copied : min(copied + MB, match.start())])
                    copy.write(changed)
                    copied = match.end()
                if once:
                    break
        stream.seek(copied)
        shutil.copyfileobj(stream, copy, MB)
    return copy.name


def join_multiline_cells(path: str, dialect: Dialect, scratch: Path) -> str:
    """Put `QUOTED_LINE_END` in place of the line ends inside quoted cells."""
    edge = re.escape(dialect.delimiter) + r"\r\n"
    quote = dialect.quote
    start = rf"(?:(?<![^{edge}])|(?<=\xef\xbb\xbf)) *"
    cell = rf"{start}{quote}(?:[^{quote}]++|{quote}{quote})*+{quote}(?= *(?:[{edge}]|\Z))"
    line_end = re.compile(rb"\r\n?|\n")
    return rewrite(path, cell.encode(), lambda text: line_end.sub(QUOTED_LINE_END.encode(), text), scratch)
