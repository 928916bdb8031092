"""Notes: the lines that a task writes for the driver.

A task of the last step writes its result lines, then its notes, then a trailer that gives the notes' size.
So the driver reads only the end of each part, and cuts it off.
Like task.py, this module must load on a bare, old Python.
"""

from __future__ import annotations

import pickle
from base64 import b64encode
from collections.abc import Iterable, Iterator
from tempfile import SpooledTemporaryFile

DRIVER = "\x01\x02driver"
DRIVER_PREFIX = DRIVER.encode() + b"\t"


class Note(bytes):
    """A line for the driver. Its type tells it from a result line, which may start with any text."""


def note(value: object, order: bytes = b"") -> Note:
    return Note(b"%s%s\t%s\n" % (DRIVER_PREFIX, order, b64encode(pickle.dumps(value, 2))))


def _trailer(size: int) -> bytes:
    return note(None, b"%016x" % size)


TRAILER_BYTES = len(_trailer(0))


def notes_last(output: Iterable[bytes]) -> Iterator[bytes]:
    """A task's runs of lines, with the notes moved to the end."""
    with SpooledTemporaryFile(1 << 22) as notes:
        for lines in output:
            if isinstance(lines, Note):
                notes.write(lines)
            else:
                yield lines
        size = notes.tell()
        notes.seek(0)
        yield from notes
        yield _trailer(size)


def ending_bytes(trailer: bytes) -> int:
    """How many bytes of notes and trailer end a part that has this trailer."""
    return int(trailer.split(b"\t")[1], 16) + TRAILER_BYTES
