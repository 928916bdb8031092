"""What passes between steps: lines of `key <tab> order <tab> value`, which sort correctly as text."""

import pickle
from typing import Any, NamedTuple

import numpy as np
import pybase64

from mr_algos.arrays import Array
from mr_algos.mapreduce.notes import DRIVER as DRIVER
from mr_algos.mapreduce.notes import DRIVER_PREFIX as DRIVER_PREFIX
from mr_algos.mapreduce.notes import Note as Note

# Reserved keys. A job yields `LINES, text` for lines that it has written in bulk, and `DRIVER, value` to
# send a value to the driver. Such a value passes through later steps, sorted ahead of every other key.
LINES = "lines"

_HEX_PAIRS = np.frombuffer(bytes(range(256)).hex().encode(), np.uint16)


class Key(NamedTuple):
    """A composite key: `group` chooses the reducer call, and `order` sorts the values within it."""

    group: str
    order: str = ""


def sortable(number: int) -> str:
    """A whole number from 0 to 2^64 as text that sorts as the number does."""
    return f"{number:016x}"


def sortable_columns(*columns: Array) -> Array:
    """`sortable` for whole columns, side by side: a row of ASCII bytes for each row.

    A float64 that is not negative sorts as its bits do.
    """
    words = np.stack([(column + 0).view(np.uint64) for column in columns], axis=1)  # adding 0 mends -0.0
    return _HEX_PAIRS.take(words.astype(">u8").view(np.uint8)).view(np.uint8)


def read_sortable(text: bytes) -> Array:
    """Read back a run of `sortable` numbers as 64-bit words."""
    return np.frombuffer(bytes.fromhex(text.decode()), ">u8").astype(np.uint64)


class Parcels:
    """Turns a value into one word of ASCII, and back."""

    def wrap(self, value: object) -> bytes:
        return pybase64.b64encode(pickle.dumps(value, pickle.HIGHEST_PROTOCOL))

    def unwrap(self, word: bytes) -> Any:
        return pickle.loads(pybase64.b64decode(word, validate=True))


class ParcelProtocol:
    """An mrjob protocol for composite keys and any values."""

    def __init__(self, parcels: Parcels) -> None:
        self.parcels = parcels

    def read(self, line: bytes) -> tuple[Any, Any]:
        group, _, word = line.split(b"\t")[:3]
        return group.decode(), self.parcels.unwrap(word)

    def write(self, key: Key | str, value: Any) -> bytes:
        if key == LINES:
            return bytes(value[:-1])
        group, order = Key(key) if isinstance(key, str) else key
        return b"\t".join((group.encode(), order.encode(), self.parcels.wrap(value)))
