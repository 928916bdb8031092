"""Open the user's inputs: find each file's layout, and stage what tasks cannot read in place."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from mr_algos.errors import DataError, UsageError
from mr_algos.options import Options, StrPath
from mr_algos.parallel import parallel_map
from mr_algos.records import staging
from mr_algos.records.files import File, is_uri, local_files
from mr_algos.records.layout import Layout, dialect_of, find_layout, name_key
from mr_algos.records.lines import file_chunks, file_spans, with_plain_ends
from mr_algos.records.numbers import cell_kind
from mr_algos.records.packing import is_libsvm, pack_libsvm, pack_parquet
from mr_algos.records.table import Source

_HEAD_BYTES, _TAIL_BYTES = 1 << 17, 1 << 13
_FEWEST_HEAD_LINES = 20


def _lines(chunk: bytes) -> list[str]:
    return with_plain_ends(chunk).decode(errors="replace").split("\n")[:-1]


def head_lines(path: str) -> list[str]:
    """Enough of a file's first lines to show its layout, however many comments come first."""
    lines: list[str] = []
    rows = 0
    for end, chunk in file_spans(path, size=_HEAD_BYTES):
        lines += (new := _lines(chunk))
        rows += sum(line.strip()[:1] not in "#%@" for line in new[-200:])
        if rows >= _FEWEST_HEAD_LINES or end >= 256 * _HEAD_BYTES:
            break
    return lines


def _last_line(path: str) -> str:
    with open(path, "rb", buffering=0) as file:
        file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
        lines = file.read().splitlines()[1:]
    return next((line for line in reversed(lines) if line.strip(b' \t,;|"')), b"").decode(errors="replace")


def _start(path: str) -> bytes:
    with open(path, "rb", buffering=0) as file:
        return file.read(512)


class Opener:
    """Opens the files of one table. Parts that are alike share one layout."""

    def __init__(self, options: Options, scratch: Path) -> None:
        self.options, self.scratch = options, scratch
        self.shared: Layout | None = None
        self.rows_per_byte = 0.0  # in the part whose layout is shared

    def open_all(self, files: Sequence[File]) -> Iterator[Source | None]:
        """Open local files, or standard input. Gives None for one with no table in it."""
        for file, (name, path) in zip(files, parallel_map(self._fetch, files), strict=True):
            yield self._open_unpacked(name, path, file.constants)

    def open_copy(self, name: str, path: str, constants: dict[str, str]) -> Source | None:
        """Open the file at `path`, which the user knows as `name`."""
        return self._open_unpacked(name, self._unpacked(name, path), constants)

    def _fetch(self, file: File) -> tuple[str, str]:
        """A file's name for messages, and the path of its unpacked content."""
        name, path = file.path, os.path.abspath(file.path)
        try:
            if name == "-":
                name, path = "standard input", staging.spool(sys.stdin.buffer, self.scratch)
            elif not os.path.isfile(path):
                with open(path, "rb") as pipe:
                    path = staging.spool(pipe, self.scratch)
            return name, self._unpacked(name, path)
        except OSError as error:
            if error.filename != path:
                raise
            raise DataError(f"{name}: {error.strerror}") from None

    def _unpacked(self, name: str, path: str) -> str:
        if codec := staging.codec_of(name, _start(path)):
            path = staging.unpack(name, path, codec, self.scratch)
            staging.codec_of(f"what is packed in {name}", _start(path))
        return path

    def _open_unpacked(self, name: str, path: str, constants: dict[str, str]) -> Source | None:
        is_parquet = re.match(rb"PAR1[\0-\x1f]", _start(path))
        found = pack_parquet(name, path, self.scratch) if is_parquet else self._open_text(name, path)
        if found is None:
            return None
        path, layout, rows = found
        return Source(name, path, os.path.getsize(path), layout, rows, constants)

    def _open_text(self, name: str, path: str) -> tuple[str, Layout, float] | None:
        encoding = self.options.encoding
        found = staging.Survey(b"", True) if encoding else staging.survey(path)
        if encoding := encoding or (found.foreign and staging.guess_encoding(found.foreign)) or None:
            path = staging.to_utf8(name, path, encoding, self.scratch)
        layout, rows_per_byte = self._shared_layout(path), self.rows_per_byte
        lines = [] if layout else head_lines(path)
        if self.options.delimiter is None and is_libsvm(lines):
            return pack_libsvm(name, path, self.scratch)
        dialect = layout.dialect if layout else dialect_of(name, lines, self.options)
        if dialect is None:
            return None
        if multiline := (found.quoted or dialect.quote == "'") and staging.has_multiline_cells(path, dialect):
            path = staging.join_multiline_cells(path, dialect, self.scratch)
        if layout is None:
            lines = head_lines(path) if multiline else lines
            if (layout := find_layout(name, lines, dialect, self.options)) is None:
                return None
            rows_per_byte = _rows_per_byte(lines, layout)
            if header := header_like_a_row(layout):
                # Tasks know a header by its content, so this one would take equal rows with it.
                path = staging.without_line(path, header, self.scratch)
                layout = replace(layout, ignored=layout.ignored - {header})
            elif not self.shared and "number" in layout.kinds:
                self.shared, self.rows_per_byte = layout, rows_per_byte
        if multiline:
            layout = replace(layout, multiline=True)
        if encoding:
            layout = replace(layout, description=f"{layout.description}, {encoding}")
        return path, layout.with_last_line(_last_line(path)), rows_per_byte * os.path.getsize(path)

    def _shared_layout(self, path: str) -> Layout | None:
        if self.shared is None:
            return None
        head = b"".join(file_chunks(path, 0, sum(len(line.encode()) + 8 for line in self.shared.ignored) + 1))
        return self.shared if self.shared.fits(_lines(head)) else None


def _rows_per_byte(head: list[str], layout: Layout) -> float:
    later = head[len(head) // 2 :]
    return len(later) / (len("".join(later).encode()) + len(later)) if any(map(layout.is_row, head)) else 0


def header_like_a_row(layout: Layout) -> str | None:
    """A header, such as pandas's `0,1,2`, that a row could equal."""
    for line in layout.ignored if layout.dialect and layout.named and "number" in layout.kinds else ():
        assert layout.dialect
        cells = layout.dialect.cells(line)
        pairs = zip(cells, layout.kinds, strict=False)
        if len(cells) == len(layout.kinds) and all(cell_kind(c) == k for c, k in pairs if k == "number"):
            return line
    return None


def _by_position(source: Source, first: Source) -> Source:
    """Give a part with no header the column names of one that has it."""
    layout, names = source.layout, first.layout.names
    if layout.named or layout.names == names:
        return source
    if len(layout.names) != len(names):
        raise DataError(f"{source.name} has {len(layout.names)} columns, but {first.name} has {len(names)}")
    return replace(source, layout=replace(layout, names=names, named=first.layout.named))


def open_sources(
    inputs: Sequence[StrPath],
    options: Options,
    scratch: Path,
    remote: Callable[[str, Opener], Iterable[Source | None]] | None = None,
) -> list[Source]:
    """Open files, folders, globs and `-` as the parts of one table. `remote` opens a cluster's URIs."""
    opener, names = Opener(options, scratch), [os.fspath(given) for given in inputs]
    sources: list[Source] = []
    for given in names:
        if not given:
            raise UsageError("an input's name is empty")
        if not is_uri(given) or given.startswith("file://"):
            sources += filter(None, opener.open_all([File("-", {})] if given == "-" else local_files(given)))
        elif remote:
            sources += filter(None, remote(given, opener))
        else:
            raise UsageError(f"{given} is on a cluster: add -r hadoop or -r spark")
    filled = [source for source in sources if source.estimated_rows]
    if not filled:
        raise DataError(f"{', '.join(names)}: no rows")
    named = next((source for source in filled + sources if source.layout.named), filled[0])
    return [
        replace(_by_position(source, named), constants={name_key(k): v for k, v in source.constants.items()})
        for source in filled
    ]
