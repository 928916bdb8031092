"""A kernel that reads plain lines straight into a block's array. Whatever it declines goes to pyarrow.

Numbers are correctly rounded, so both give the same bits. Up to 2^53 with a power of ten up to 10^22, one
float64 operation is exact (Clinger, 1990). Longer ones are multiplied by a 128-bit power of ten (Lemire,
"Number parsing at a gigabyte per second", 2021), and declined if the lost bits could change the rounding.
"""

from fractions import Fraction
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from mr_algos.arrays import Array, Floats, Ints, Mask
from mr_algos.compiled import inline, kernel

_LF, _CR, _SPACE, _PLUS, _MINUS, _ZERO, _E = b"\n\r +-0e"
_MOST_DIGITS = 19  # any 19 digits fit in 64 bits
_REACH = 64  # the powers of ten that are tabled, either side of 1
_EXACT_TENS = np.array([float(10**power) for power in range(23)])
_SIGNS = np.array([1.0, -1.0])
_word = np.uint64


def _wide_ten(power: int) -> tuple[int, int, float]:
    """10^power, rounded down, as (high * 2^64 + low) * scale / 2^128 with the top bit of `high` set."""
    value = Fraction(10) ** power
    bits = int(value * 2**256).bit_length() - 256
    return *divmod(int(value * Fraction(2) ** (128 - bits)), 1 << 64), 2.0**bits


_HIGHS, _LOWS, _SCALES = (
    np.array(column, kind)
    for column, kind in zip(zip(*map(_wide_ten, range(-_REACH, _REACH + 1)), strict=True), "QQd", strict=True)
)
_TWOS = 2.0 ** np.arange(-64, 11)


@intrinsic  # type: ignore[untyped-decorator]
def _high_product(_: Any, left: Any, right: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, words: Any) -> Any:
        product = builder.mul(*(builder.zext(word, ir.IntType(128)) for word in words))
        return builder.trunc(builder.lshr(product, product.type(64)), ir.IntType(64))

    return types.uint64(types.uint64, types.uint64), build


@intrinsic  # type: ignore[untyped-decorator]
def _leading_zeros(_: Any, word: Any) -> Any:
    return types.uint64(types.uint64), lambda context, builder, signature, words: builder.ctlz(*words, ir.IntType(1)(0))


@inline
def _rounded(digits: np.uint64, power: int) -> float:
    """The float64 nearest to digits * 10^power, or NaN if that is too close to call."""
    if abs(power) > _REACH:
        return np.nan
    if not digits:
        return 0.0
    shift = _leading_zeros(digits)
    digits <<= shift
    high, low = _high_product(digits, _HIGHS[power + _REACH]), digits * _HIGHS[power + _REACH]
    carried = _high_product(digits, _LOWS[power + _REACH])
    low += carried
    high += _word(low < carried)
    # The true product is less than 2 above (high, low). A tie has 1 and then zeros after the first 53 bits.
    half = _word(512) << (high >> _word(63))
    tail = high & (half + half - _word(1))
    if (tail == half and low == 0) or (tail == half - _word(1) and low == ~_word(0)):
        return np.nan
    return float(float(high | _word(1)) * _SCALES[power + _REACH] * _TWOS[_word(64) - shift])


@inline
def _digits(text: Array, at: int, value: np.uint64) -> tuple[int, np.uint64]:
    while _word(text[_word(at)] - _ZERO) < _word(10):
        value = value * _word(10) + _word(text[_word(at)] - _ZERO)
        at += 1
    return at, value


@inline
def _number(text: Array, at: int, point: int) -> tuple[int, float]:
    """Read a number. Returns where it ends, or where it should have started if it is declined."""
    negative = text[_word(at)] == _MINUS
    first = at + (negative | (text[_word(at)] == _PLUS))
    end, digits = _digits(text, first, _word(0))
    count, power = end - first, 0
    if text[_word(end)] == point:
        fraction = end + 1
        end, digits = _digits(text, fraction, digits)
        count, power = count + end - fraction, fraction - end
    if count > _MOST_DIGITS:
        while text[_word(first)] == _ZERO or text[_word(first)] == point:
            count -= text[_word(first)] == _ZERO
            first += 1
    if not 0 < count <= _MOST_DIGITS:
        return at, np.nan
    if text[_word(end)] | 32 == _E:
        sign = text[_word(end + 1)]
        first = end + 1 + ((sign == _MINUS) | (sign == _PLUS))
        end, exponent = _digits(text, first, _word(0))
        if not 0 < end - first <= 3:
            return at, np.nan
        power += -np.int64(exponent) if sign == _MINUS else np.int64(exponent)  # type: ignore[assignment]
    if digits <= _word(1 << 53) and -22 <= power <= 0:
        value = np.int64(digits) / _EXACT_TENS[_word(-power)]
    else:
        value = _rounded(digits, power)
        end = at if np.isnan(value) else end
    return end, value * _SIGNS[_word(negative)]


@kernel
def count_lines(text: Array) -> int:
    count = np.int32(0)
    for at in range(len(text)):
        count = np.int32(count + (text[at] == _LF))
    return count  # type: ignore[return-value]


@inline
def _text_end(text: Array, at: int, closer: int, quote: int) -> int:
    while True:
        mark = text[_word(at)]
        if (mark == closer) | (mark == quote) | (mark == _LF) | (mark == _CR):
            return at
        at += 1


@inline
def _after_spaces(text: Array, at: int) -> int:
    while text[_word(at)] == _SPACE:
        at += 1
    return at


@kernel
def scan(text: Array, marks: Ints, barred: Mask, slots: Ints, numbers: Floats, bounds: Array) -> bool:
    """Read as many lines, each ending in LF or CR LF, as `numbers` has rows. Returns whether all were plain.

    `marks` are the separator, the decimal mark and the quote. No line may start with a `barred` byte.
    For each column, `slots` gives its column in `numbers` and its row in `bounds`, or -1. A row of `bounds`
    gets the start and the end of that cell in each line; the last row gets those of the line itself.
    An empty cell is NaN, but every line must hold a number.
    """
    separator, point, quote = marks[0], marks[1], marks[2]
    at = 0
    for row in range(len(numbers)):
        if barred[text[_word(_after_spaces(text, at))]]:
            return False
        bounds[-1, 2 * row] = at
        filled, mark = False, separator
        for column in range(len(slots)):
            if mark != separator:
                return False
            quoted = False
            if text[_word(at)] < _PLUS:  # spaces, quotes and line ends come before all that starts a number
                at = _after_spaces(text, at)
                quoted = text[_word(at)] == quote
                at += quoted
                if separator == _SPACE and (text[_word(at)] == _LF or text[_word(at)] == _CR):
                    return False
            start = at
            if slots[column, 0] >= 0:
                at, value = _number(text, at, point)
                numbers[row, _word(slots[column, 0])] = value
                filled |= at > start
            else:
                at = _text_end(text, at, quote if quoted else separator, quote)
            if slots[column, 1] >= 0:
                bounds[slots[column, 1], 2 * row], bounds[slots[column, 1], 2 * row + 1] = start, at
            if quoted:
                if text[_word(at)] != quote:
                    return False
                at += 1
            mark = text[_word(at)]
            at += 1
        bounds[-1, 2 * row + 1] = at - 1
        if mark == _CR:
            mark = text[_word(at)]
            at += 1
        if mark != _LF or not filled:
            return False
    return True
