"""Samples that depend on the rows' values alone, not on their order or on how they were split."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mr_algos.arrays import Floats, Hashes, Ints
from mr_algos.compiled import inline, kernel
from mr_algos.parallel import slices

_CELLS_AT_ONCE = 1 << 18


@inline
def mixed(bits: np.uint64) -> np.uint64:
    """The output function of SplitMix64 (Steele, Lea and Flood, 2014)."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel
def _hash(rows: Floats, random_seed: int, salts: Hashes, hashes: Hashes) -> None:
    for column in range(len(salts)):
        salts[column] = mixed(mixed(np.uint64(random_seed)) + np.uint64(column + 1))
    for row in range(len(rows)):
        total = np.uint64(0)
        for column in range(len(salts)):
            value = rows[row, column] + 0.0  # -0.0 becomes 0.0
            total += mixed(np.float64(value if value == value else np.inf).view(np.uint64) ^ salts[column])
        hashes[row] = mixed(total)


def hash_rows(rows: Floats, random_seed: int) -> Hashes:
    """A 64-bit hash of each row's values."""
    hashes = np.empty(len(rows), np.uint64)
    _hash(np.ascontiguousarray(rows), random_seed, np.empty(rows.shape[1], np.uint64), hashes)
    return hashes


class Sample(NamedTuple):
    """Distinct rows in order of hash, each with the number of its copies and the rank that chose it."""

    rows: Floats
    hashes: Hashes
    copies: Ints
    ranks: Floats


def _picked(parts: Sequence[Floats], chosen: Ints) -> Floats:
    """`np.concatenate(parts)[chosen]` for distinct indexes, without holding the rows a third time."""
    rows, places = np.empty((len(chosen), parts[0].shape[1])), np.full(sum(map(len, parts)), -1)
    places[chosen] = np.arange(len(chosen))
    for part, own in zip(parts, np.split(places, np.cumsum([len(part) for part in parts[:-1]])), strict=True):
        for piece in slices(len(part), _CELLS_AT_ONCE // part.shape[1]):
            kept = np.flatnonzero(own[piece] >= 0)
            rows[own[piece][kept]] = part[piece].take(kept, axis=0)
    return rows


class Keeper:
    """Keeps the `size` distinct rows that come first by (rank, hash). Equal rows must have equal ranks."""

    def __init__(self, size: int, columns: int, random_seed: int, ceiling: float = np.inf) -> None:
        self.size, self.random_seed, self.ceiling = size, random_seed, ceiling
        self._parts = [Sample(np.empty((0, columns)), np.empty(0, np.uint64), np.empty(0, np.int64), np.empty(0))]
        self._held = 0

    def offer(self, rows: Floats, ranks: Floats | None = None) -> None:
        """With no ranks, rows are ranked by hash, which makes a random sample."""
        hashes = hash_rows(rows, self.random_seed) if ranks is None else None
        ranks = ranks if hashes is None else (hashes >> np.uint64(11)).view(np.int64).astype(np.float64)
        assert ranks is not None
        wanted = np.flatnonzero(ranks <= self.ceiling)
        rows = rows.take(wanted, axis=0)
        hashes = hash_rows(rows, self.random_seed) if hashes is None else hashes[wanted]
        self.merge(Sample(rows, hashes, np.ones(len(rows), np.int64), ranks[wanted]))

    def merge(self, sample: Sample) -> None:
        self._parts = [*self._parts, sample] if len(sample.rows) else self._parts
        self._held += len(sample.rows)
        if self._held > 1.5 * self.size:
            self.sample()

    def sample(self) -> Sample:
        if len(self._parts) == 1:
            return self._parts[0]
        row_parts, *others = zip(*self._parts, strict=True)
        hashes, copies, ranks = map(np.concatenate, others)
        order = np.argsort(hashes)
        hashes = hashes[order]
        firsts = np.flatnonzero(np.append(True, hashes[1:] != hashes[:-1])[: len(hashes)])
        copies, hashes, order = np.add.reduceat(copies[order], firsts), hashes[firsts], order[firsts]
        ranks = ranks[order]
        if len(ranks) > self.size:
            self.ceiling = float(np.partition(ranks, self.size - 1)[self.size - 1])
            wanted = ranks < self.ceiling
            wanted[np.flatnonzero(ranks == self.ceiling)[: self.size - wanted.sum()]] = True
            copies, hashes, order, ranks = copies[wanted], hashes[wanted], order[wanted], ranks[wanted]
        self._parts, self._held = [Sample(_picked(row_parts, order), hashes, copies, ranks)], len(order)
        return self._parts[0]
