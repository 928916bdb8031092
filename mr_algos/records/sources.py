"""Open the user's inputs: find each file's layout, and stage what tasks cannot read in place."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from mr_algos.errors import DataError, UsageError
from mr_algos.options import Options, StrPath
from mr_algos.records import staging
from mr_algos.records.files import File, is_uri, local_files
from mr_algos.records.layout import Layout, find_layout, name_key
from mr_algos.records.lines import file_chunks, with_plain_ends
from mr_algos.records.numbers import cell_kind
from mr_algos.records.packing import is_libsvm, pack_libsvm, pack_parquet
from mr_algos.records.table import Source

_HEAD_BYTES = 1 << 17
_FEWEST_HEAD_LINES = 20


def head_lines(path: str) -> list[str]:
    """Enough of a file's first lines to show its layout, however many comments come first."""
    lines: list[str] = []
    rows = start = 0
    while rows < _FEWEST_HEAD_LINES and start < min(os.path.getsize(path), 256 * _HEAD_BYTES):
        chunk = b"".join(file_chunks(path, start, _HEAD_BYTES))
        new = with_plain_ends(chunk).decode(errors="replace").split("\n")[:-1] if chunk else []
        rows += sum(line[:1] not in "#%@" for line in new[-200:])
        lines += new
        start += _HEAD_BYTES
    return lines


def _last_line(path: str, size: int) -> str:
    with open(path, "rb") as file:
        file.seek(max(size - 2 * 4096, 0))
        lines = [line for line in file.read().splitlines() if line.strip(b" \t,;|")]
    return lines[-1].decode(errors="replace") if len(lines) > 1 else ""


def _start(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read(32)


class Opener:
    """Opens the files of one table. Parts that are alike share one layout."""

    def __init__(self, options: Options, scratch: Path) -> None:
        self.options, self.scratch = options, scratch
        self.shared: Layout | None = None

    def open(self, file: File) -> Source | None:
        """Open a local file, or standard input. Returns None for one with no table in it."""
        name, path = file.path, os.path.abspath(file.path)
        try:
            if name == "-":
                name, path = "standard input", staging.spool(sys.stdin.buffer, self.scratch)
            elif not os.path.isfile(path):
                with open(path, "rb") as pipe:
                    path = staging.spool(pipe, self.scratch)
            return self.open_copy(name, path, file.constants)
        except (PermissionError, FileNotFoundError) as error:
            raise DataError(f"{name}: {error.strerror}") from None

    def open_copy(self, name: str, path: str, constants: dict[str, str]) -> Source | None:
        """Open the file at `path`, which the user knows as `name`."""
        if codec := staging.codec_of(name, _start(path)):
            path = staging.unpack(name, path, codec, self.scratch)
            staging.codec_of("", _start(path))
        is_parquet = re.match(rb"PAR1[\0-\x1f]", _start(path))
        found = pack_parquet(name, path, self.scratch) if is_parquet else self._open_text(name, path)
        if found is None:
            return None
        path, layout, rows = found
        return Source(name, path, os.path.getsize(path), layout, rows, constants)

    def _open_text(self, name: str, path: str) -> tuple[str, Layout, float] | None:
        encoding = self.options.encoding
        found = staging.Survey(b"", True) if encoding else staging.survey(path, os.path.getsize(path))
        if encoding := encoding or (found.foreign and staging.guess_encoding(found.foreign)) or None:
            path = staging.to_utf8(name, path, encoding, self.scratch)
        lines, size = head_lines(path), os.path.getsize(path)
        if self.options.delimiter is None and is_libsvm(lines):
            return pack_libsvm(name, path, self.scratch)
        layout = self.layout_of(name, lines)
        if layout is None:
            return None
        assert layout.dialect
        if found.quoted and staging.has_multiline_cells(path, size, layout.dialect):
            path = staging.join_multiline_cells(path, layout.dialect, self.scratch)
            layout = replace(self.layout_of(name, head_lines(path), afresh=True) or layout, multiline=True)
        if header := header_like_a_row(layout):
            # Tasks know a header by its content, so this one would take equal rows with it.
            path = staging.rewrite(path, re.escape(header.encode()), lambda _: b"", self.scratch, once=True)
            layout, self.shared = replace(layout, ignored=layout.ignored - {header}), None
        if encoding:
            layout = replace(layout, description=f"{layout.description}, {encoding}")
        return (path, layout.with_last_line(_last_line(path, os.path.getsize(path))), estimate_rows(lines, size))

    def layout_of(self, name: str, lines: list[str], afresh: bool = False) -> Layout | None:
        if afresh or not (self.shared and lines and self.shared.fits(lines[0])):
            found = find_layout(name, lines, self.options)
            if found is None or (self.shared and "number" in self.shared.kinds and not afresh):
                return found
            self.shared = found
        return self.shared


def header_like_a_row(layout: Layout) -> str | None:
    """A header, such as pandas's `0,1,2`, that a row could equal."""
    for line in layout.ignored if layout.dialect and layout.named and "number" in layout.kinds else ():
        assert layout.dialect
        cells = layout.dialect.cells(line)
        pairs = zip(cells, layout.kinds, strict=False)
        if len(cells) == len(layout.kinds) and all(cell_kind(c) == k for c, k in pairs if k == "number"):
            return line
    return None


def estimate_rows(head: list[str], size: int) -> float:
    lines = head[len(head) // 2 :]
    return size * len(lines) / (sum(map(len, lines)) + len(lines))


def _by_position(source: Source, first: Source) -> Source:
    """Give a part with no header the column names of one that has it."""
    layout, names = source.layout, first.layout.names
    if layout.named or layout.names == names:
        return source
    if len(layout.names) != len(names):
        raise DataError(f"{source.name} has {len(layout.names)} columns, but {first.name} has {len(names)}")
    return replace(source, layout=replace(layout, names=names))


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
            sources += filter(None, map(opener.open, [File("-", {})] if given == "-" else local_files(given)))
        elif remote:
            sources += filter(None, remote(given, opener))
        else:
            raise UsageError(f"{given} is on a cluster: add -r hadoop or -r spark")
    if not sources:
        raise DataError(f"{', '.join(names)}: no rows")
    named = next((source for source in sources if source.layout.named), sources[0])
    return [
        replace(_by_position(source, named), constants={name_key(k): v for k, v in source.constants.items()})
        for source in sources
    ]
