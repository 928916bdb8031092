"""Open inputs that are on a cluster. Text is left there; the driver looks only at its two ends."""

import bz2
import gzip
import os
import posixpath
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import replace
from io import BytesIO
from pathlib import Path

from py4j.protocol import Py4JJavaError

from mr_algos.errors import DataError
from mr_algos.limits import MAX_LINE_BYTES, MB
from mr_algos.mapreduce.cluster.files import Entry, Files
from mr_algos.mapreduce.cluster.java import cause
from mr_algos.records.files import folder_constants
from mr_algos.records.sources import Opener
from mr_algos.records.staging import unpack
from mr_algos.records.table import Source

# An input this small is fetched whole, and so is checked exactly as a local one.
SMALL_BYTES = 32 * MB
END_BYTES = MB // 4
_FEWEST_LINES = 100
_CODECS = {".gz": "gzip", ".bz2": "bz2"}  # Hadoop unpacks these for a task
_USERS_FAULT = re.compile(
    r"AccessControl|UnsupportedFileSystem|FileNotFound|UnknownHost|IllegalArgument|URISyntax|Illegal file pattern"
)


def _path(uri: str) -> str:
    return re.sub(r"^[^:]*:(//[^/]*)?", "", uri)


def _is_text(sample: bytes) -> bool:
    """Parquet and encodings other than UTF-8 are not."""
    return b"\0" not in sample and sample.decode(errors="replace").encode() == sample


def _unpacked_start(packed: bytes, codec: str) -> tuple[bytes, float]:
    """The text at the start of a compressed file, and how many bytes of text a byte of the file holds."""
    stream, text = BytesIO(packed), bytearray()
    with (
        suppress(EOFError, OSError, zlib.error),
        {"gzip": gzip.GzipFile(fileobj=stream), "bz2": bz2.BZ2File(stream)}[codec] as file,
    ):
        while len(text) < MAX_LINE_BYTES and (piece := file.read(1 << 14)):
            text += piece
    return bytes(text), len(text) / max(stream.tell(), 1)


@contextmanager
def _reading(given: str) -> Iterator[None]:
    try:
        yield
    except Py4JJavaError as error:
        if _USERS_FAULT.search(cause(error)):
            raise DataError(f"{given}: {cause(error)}") from None
        raise


class RemoteInputs:
    """The files of a run that are both on the cluster and here."""

    def __init__(self, files: Files) -> None:
        self.files = files
        self.uris: dict[str, str] = {}  # by local path
        self._copies: dict[str, Path] = {}

    def local_copy(self, uri: str) -> Path:
        if uri not in self._copies:
            self._copies[uri] = self.files.fetch(uri)
        return self._copies[uri]

    def find(self, given: str) -> list[Entry]:
        """Expand a file, folder or glob, as `local_files` does."""
        exact = self.files.entry(given)
        matches = [exact] if exact else self.files.matches(given)
        if not matches:
            raise DataError(f"{given}: no such file or folder")
        return [file for match in matches for file in self.files.walk(match)]

    def open(self, given: str, opener: Opener) -> Iterator[Source | None]:
        with _reading(given):
            found = self.find(given)
            small = sum(file.size for file in found) <= SMALL_BYTES
            root = _path(given if self.files.entry(given) else posixpath.dirname(re.split(r"[*?[{]", given)[0]))
            for file in found:
                name = given.removesuffix(_path(given)) + _path(file.uri)
                constants = folder_constants(posixpath.relpath(_path(file.uri), root or "/"))
                source = None if small else self._in_place(file, name, constants, opener)
                yield source or self._fetched(file, name, constants, opener)

    def fetch(self, given: str) -> Path:
        with _reading(given):
            return self.files.fetch(given)

    def _is_decoded(self, file: Entry) -> bool:
        """Whether Hadoop would unpack a file, which it decides by the name alone."""
        codecs = self.files.java[".io.compress.CompressionCodecFactory"](self.files.configuration)
        return codecs.getCodec(self.files.at(file.uri)[1]) is not None

    def _fetched(self, file: Entry, name: str, constants: dict[str, str], opener: Opener) -> Source | None:
        path = str(self.local_copy(file.uri))
        if not self._is_decoded(file):
            self.uris[path] = file.uri
        return opener.open_copy(name, path, constants)

    def _ends(self, file: Entry, codec: str | None) -> tuple[bytes, int] | None:
        """Whole lines from a file's start and end, unless that would be most of it, and the size of its text.

        A compressed file shows only its start, and that size is an estimate.
        """
        length = END_BYTES
        while 2 * length < file.size and length <= 4 * MAX_LINE_BYTES:
            start = self.files.read(file.uri, 0, length)
            start, packing = _unpacked_start(start, codec) if codec else (start, 1)
            head = start.splitlines(keepends=True)[:-1]
            if sum(line[:1] not in b"#%@\r\n" for line in head) >= _FEWEST_LINES:
                tail = b"" if codec else self.files.read(file.uri, file.size - length)
                return b"".join(head + tail.splitlines(keepends=True)[1:]), round(file.size * max(packing, 1))
            length *= 4
        return None

    def _in_place(self, file: Entry, name: str, constants: dict[str, str], opener: Opener) -> Source | None:
        """Open a file by its two ends. Returns None if it has to be staged."""
        codec = _CODECS.get(Path(name).suffix)
        if opener.options.encoding or (self._is_decoded(file) and not codec):
            return None
        text, size = self._ends(file, codec) or (b"", 0)
        if not (text and _is_text(text)):
            return None
        sample = opener.scratch / "ends"
        sample.write_bytes(text)
        trial = copy(opener)
        source = trial.open_copy(name, str(sample), constants)
        if source is None or source.path != str(sample):
            return None
        vars(opener).update(vars(trial))
        return replace(source, path=file.uri, size=size, estimated_rows=source.estimated_rows * size / len(text))

    def here(self, source: Source, scratch: Path) -> Source:
        """A source that was left on the cluster, as a local file."""
        path = str(self.local_copy(source.path))
        if codec := _CODECS.get(Path(source.name).suffix):
            path = unpack(source.name, path, codec, scratch)
        return replace(source, path=path, size=os.path.getsize(path))
