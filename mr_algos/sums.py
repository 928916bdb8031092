"""Exact sums of floats, which are the same in whatever order and grouping they are taken.

A float64 is a whole multiple of a power of two. Each value is cut at fixed powers of two, 32 bits apart,
into *limbs*, and each limb is added up as an integer. Nothing is rounded until the final division.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from operator import add

import numpy as np

from mr_algos.arrays import Array, Floats, Ints, aligned_zeros
from mr_algos.compiled import inline, kernel
from mr_algos.errors import DataError
from mr_algos.lanes import DOUBLE_LANES, load, splat, store
from mr_algos.parallel import slices

_BITS = 32
_OFFSET = 16  # limbs start at 2^16, 2^-16 and so on, so that small whole numbers need only one
_ROWS_AT_ONCE = 1 << 20  # so many limbs of 32 bits add up exactly in a float64
_LARGEST = 2.0**900


@kernel
def _bit_range(values: Floats, bits: Ints) -> tuple[float, float]:
    """The largest magnitude, and the value of the lowest bit that is set in any value."""
    largest, lowest = 0, 0x7FF << 52
    for index in range(len(bits)):
        size = bits[index] & 0x7FFF_FFFF_FFFF_FFFF
        rest = size & (size - 1) if size & ((1 << 52) - 1) else 0
        low = int(np.float64(abs(values[index]) - np.int64(rest).view(np.float64)).view(np.int64))
        largest, lowest = max(largest, size), min(lowest, low if size else 0x7FF << 52)
    return np.int64(largest).view(np.float64), np.int64(lowest).view(np.float64)


@inline
def _add_row(values: Floats, start: int, rounders: Floats, totals: Floats, group: int) -> None:
    _, limbs, width = totals.shape
    for column in range(0, width, DOUBLE_LANES):
        rest = load(values, start + column)
        for limb in range(limbs - 1, -1, -1):
            # Adding and taking away 1.5 * 2^(52 + e) rounds to a multiple of 2^e.
            part = rest + splat(rounders[limb]) - splat(rounders[limb])
            rest = rest - part
            at = (group * limbs + limb) * width + column
            store(totals, at, load(totals, at) + part)


@kernel
def _add_rows(values: Floats, columns: int, groups: Ints, rounders: Floats, totals: Floats, spare: Floats) -> None:
    for row in range(len(groups)):
        # Lanes run on into the next rows, and land in padding. The last rows go through a padded copy.
        if row * columns + len(spare) <= len(values):
            _add_row(values, row * columns, rounders, totals, groups[row])
        else:
            for column in range(columns):
                spare[column] = values[row * columns + column]
            _add_row(spare, 0, rounders, totals, groups[row])


@dataclass(frozen=True)
class Sums:
    """A sum for each group and column. Limb i counts units of 2^(32 * (lowest + i) + 16)."""

    limbs: Ints  # groups x limbs x columns
    lowest: int

    @classmethod
    def of(cls, values: Floats, groups: Ints | None = None, count: int = 1) -> "Sums":
        """Add up values (rows x columns, or one column), in `count` groups."""
        values = np.ascontiguousarray(values if values.ndim == 2 else values[:, None], np.float64)
        groups = np.zeros(len(values), np.int64) if groups is None else groups
        if len(values) > _ROWS_AT_ONCE:
            return reduce(add, (cls.of(values[p], groups[p], count) for p in slices(len(values), _ROWS_AT_ONCE)))
        flat, columns = values.reshape(-1), values.shape[1]
        largest, lowest_bit = _bit_range(flat, flat.view(np.int64))
        if not largest < _LARGEST:
            raise DataError("the numbers are too large to add up; use --scale")
        ends = (lowest_bit, largest) if largest else (1, 1)
        low, high = ((math.frexp(end)[1] - 1 - _OFFSET) // _BITS for end in ends)
        exponents = _BITS * np.arange(low, high + 1, dtype=np.int32) + _OFFSET
        width = -(-columns // DOUBLE_LANES) * DOUBLE_LANES
        totals = aligned_zeros((count, len(exponents), width))
        _add_rows(flat, columns, groups, np.ldexp(1.5, exponents + 52), totals, np.zeros(width))
        return cls(np.ldexp(totals[:, :, :columns], -exponents[:, None]).astype(np.int64), low)

    @classmethod
    def total(cls, values: Floats) -> "Sums":
        """`of` for one column in one group. Laid out in rows, its values fill every lane."""
        width = 4 * DOUBLE_LANES
        sums = cls.of(np.append(values, np.zeros(-len(values) % width)).reshape(-1, width))
        return cls(sums.limbs.sum(axis=2, keepdims=True), sums.lowest)

    def __add__(self, other: "Sums") -> "Sums":
        low = min(self.lowest, other.lowest)
        high = max(sums.lowest + sums.limbs.shape[1] for sums in (self, other))
        limbs = np.zeros((len(self.limbs), high - low, self.limbs.shape[2]), np.int64)
        for sums in (self, other):
            limbs[:, sums.lowest - low :][:, : sums.limbs.shape[1]] += sums.limbs
        if max(limbs.max(), -limbs.min()) >= 1 << 61:  # after half a billion rows: carry
            carries, limbs = np.divmod(limbs, 1 << _BITS)
            limbs = np.pad(limbs, [(0, 0), (0, 1), (0, 0)]) + np.pad(carries, [(0, 0), (1, 0), (0, 0)])
        return Sums(limbs, low)

    def _scaled(self, lowest: int) -> Array:
        """The sums as Python integers that count units of the limb `lowest`."""
        limbs = self.limbs.astype(object)
        shifted: list[Array] = [limbs[:, i] << _BITS * (self.lowest + i - lowest) for i in range(limbs.shape[1])]
        return sum(shifted[1:], shifted[0])

    def fractions(self) -> Array:
        """The sums themselves (groups x columns)."""
        exact: Array = self._scaled(self.lowest) * Fraction(2) ** (_BITS * self.lowest + _OFFSET)
        return exact

    def floats(self) -> Floats:
        return self.over(Sums.of(np.ones(1)))

    def over(self, divisors: "Sums") -> Floats:
        """Each sum divided by its group's divisor, rounded once. NaN where the divisor is 0."""
        lowest = min(self.lowest, divisors.lowest)
        below = divisors._scaled(lowest)
        quotients = (self._scaled(lowest) / np.where(below == 0, 1, below)).astype(np.float64)
        return np.where(below == 0, np.nan, quotients)


def _halves(values: Floats) -> tuple[Floats, Floats]:
    spread = values * (2.0**27 + 1)
    high = spread - (spread - values)
    return high, values - high


def exact_products(a: Floats, b: Floats, groups: Ints | None = None, count: int = 1) -> Sums:
    """`Sums.of(a * b)`, with nothing rounded. Halves of 26 bits multiply exactly (Dekker, 1971)."""
    (a_high, a_low), (b_high, b_low), rounded = _halves(a), _halves(b), a * b
    error = a_high * b_high - rounded + a_high * b_low + a_low * b_high + a_low * b_low
    return Sums.of(rounded, groups, count) + Sums.of(error, groups, count)
