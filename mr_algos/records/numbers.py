"""What a cell's text means: a number, a date, a category or nothing."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from hashlib import blake2b
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mr_algos.arrays import Floats, Ints
from mr_algos.records.dates import is_date, seconds_of

Kind = Literal["number", "date", "category", "empty"]

# Staging puts this in place of a line end inside quotes, so that a row is always one line.
QUOTED_LINE_END = "\x1e"

MISSING = ("", "NA", "?", "NaN", "\\N")
MISSING_NUMBERS = (*MISSING, "nan", "N/A", "n/a", "#N/A", "null", "NULL", "None")
# Readers give NaN for a missing cell, and this for one that holds something else.
UNREADABLE = np.inf

PLAIN_NUMBER = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?"
_CURRENCY = "(?:[A-Z]{0,2}[$]|[€£¥₹₩₽₺₪]|USD|EUR|GBP|CHF|JPY)"
_SPACES = " \u00a0\u202f'"
_MINUS = "\u2212"
_AMOUNT = re.compile(
    rf"[-+({_MINUS}]?{_CURRENCY}?\s*[-(]?(\d+([.,]\d*|[{_SPACES}]\d{{3}})*|[.,]\d+)([eE][+-]?\d+)?"
    rf"\s?(%|{_CURRENCY})?[-)]?|-?{_CURRENCY}[\d.,]+ ?[kKmMB]|[+-]?(?i:inf|infinity|nan)"
)
_WITH_UNIT = re.compile(r"[-+]?\d[\d.,]*\s?([^\W\d]{1,4}|°[CF]?)")
_DOTTED = re.compile(r"\d+\.\d{1,2}\.\d+(\.\d+)*|\d+\.\d+\.\d{1,2}(\.\d+)*")
_POINT_GROUPS = re.compile(r"[+-]?[1-9]\d?\d?\.\d{3}")


@lru_cache(maxsize=1 << 16)
def cell_kind(cell: str) -> Kind:
    """An amount such as `$1,200` or `12%` is a number here, whether or not it can then be read."""
    if cell in MISSING_NUMBERS:
        return "empty"
    if _AMOUNT.fullmatch(cell) and not _DOTTED.fullmatch(cell):
        return "number"
    return "date" if is_date(cell) else "category"


def column_kind(cells: Sequence[str]) -> Kind:
    """The kind of most of a column's cells, so that a typing slip is a bad row and not a category."""
    kinds = Counter(map(cell_kind, cells))
    filled = len(cells) - kinds["empty"]
    if not filled:
        return "empty"
    for kind in ("number", "date"):
        if 2 * kinds[kind] >= filled:
            return kind
    units = Counter(match[1] for match in map(_WITH_UNIT.fullmatch, cells) if match)
    return "number" if len(units) == 1 and units.total() + kinds["number"] == filled else "category"


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that these numbers show, if any does: `1,234` and `1.234` show none."""
    text = "\n".join(cells)

    def shows(mark: str, other: str) -> int:
        clear = rf"\d[{mark}](\d\d?|\d{{4,}})(?![\d.,])|(?<![\d.,])(0|\d{{4,}})[{mark}]\d"
        return len(re.findall(rf"{clear}|[{other}]\d{{3}}[.,]\d", text))

    commas = shows(",", ".") if "," in text else 0
    if commas and commas > shows(".", ","):
        return ","
    return "." if re.search(r"[.$£]|,\d{3},", text) else None


def points_may_group(columns: Sequence[Sequence[str]]) -> str | None:
    """A number such as `1.250`, if all points are so placed and it shares a column with one such as `980`."""
    if any("." in cell and not _POINT_GROUPS.fullmatch(cell) for cells in columns for cell in cells):
        return None
    mixed = (cells for cells in columns if any(map(str.isdecimal, cells)))
    return next((cell for cells in mixed for cell in cells if "." in cell), None)


def to_floats(cells: pa.Array) -> Floats:
    """A numeric column as a new float64 array, with NaN for nulls."""
    return np.array(cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))


def _plain_spelling(cells: pa.Array, decimal: str | None) -> pa.Array:
    """Respell amounts as plain numbers. What is in doubt, such as `1,234` with no known mark, stays."""
    cells = pc.replace_substring(cells, _MINUS, "-")
    cells = pc.replace_substring_regex(cells, f"^([+-]?){_CURRENCY}[{_SPACES}]*|[{_SPACES}]?{_CURRENCY}$", r"\1")
    cells = pc.replace_substring_regex(cells, f"[{_SPACES}]?%$", "e-2")
    group = f"[{_SPACES}{ {'.': ',', ',': '.', None: ''}[decimal] }]"
    grouped = rf"^[+-]?[1-9]\d?\d?({group}\d\d\d)+([{decimal or '.'}]\d*)?(e-2)?$"
    joined = pc.replace_substring_regex(cells, group, "")
    cells = pc.if_else(pc.match_substring_regex(cells, grouped), joined, cells)
    if decimal == ",":
        cells = pc.replace_substring(pc.replace_substring(cells, ".", "point"), ",", ".")
    return cells


def read_numbers(cells: pa.Array, decimal: str | None) -> Floats:
    """Read a column of trimmed text, or of numbers, as float64."""
    if decimal != "," or not pa.types.is_string(cells.type):
        with suppress(pa.ArrowInvalid):
            return to_floats(cells)

    def plain_numbers(cells: pa.Array) -> Floats:
        return to_floats(pc.if_else(pc.match_substring_regex(cells, f"^{PLAIN_NUMBER}$"), cells, None))

    numbers = np.full(len(cells), np.nan) if decimal == "," else plain_numbers(cells)
    odd = np.flatnonzero(np.isnan(numbers))
    cells = cells.take(odd).fill_null("")
    missing = pc.or_(pc.is_in(cells, pa.array(MISSING_NUMBERS)), pc.match_substring_regex(cells, "(?i)^[+-]?nan$"))
    respelt = plain_numbers(_plain_spelling(cells, decimal))
    respelt[np.isnan(respelt) & ~missing.to_numpy(zero_copy_only=False)] = UNREADABLE
    numbers[odd] = respelt
    return numbers


def _seconds(cell: str | None, day_first: bool | None) -> float:
    if cell is None or cell in MISSING_NUMBERS:
        return np.nan
    try:
        return seconds_of(cell, day_first)
    except ValueError:
        return UNREADABLE


def read_dates(cells: pa.Array, day_first: bool | None = None) -> Floats:
    """Read dates as seconds since 1970. A time with no zone is in UTC."""
    for zone in (None, "UTC"):
        with suppress(pa.ArrowInvalid):
            stamps = cells.cast(pa.timestamp("us", zone), safe=False)
            return to_floats(stamps.cast(pa.int64())) / 1e6
    coded = cells.cast(pa.string()).dictionary_encode(null_encoding="encode")
    seconds: Floats = np.array([_seconds(cell, day_first) for cell in coded.dictionary.to_pylist()])
    return np.asarray(seconds.take(coded.indices.to_numpy()))


def _plain_name(cell: str | None) -> str:
    """One spelling for names that look the same, whatever their accents' form, kind of space or NUL padding."""
    name = unicodedata.normalize("NFC", cell or "")
    return name.replace("\u00a0", " ").replace(QUOTED_LINE_END, "\n").strip("\0 ")


def read_names(cells: pa.Array) -> tuple[Ints, list[str]]:
    """Read labels or categories as (an index for each row, or -1 where missing; the distinct names)."""
    coded = cells.cast(pa.string()).dictionary_encode(null_encoding="encode")
    names: dict[str, int] = {}
    indexes = [
        -1 if name in MISSING else names.setdefault(name, len(names))
        for name in map(_plain_name, coded.dictionary.to_pylist())
    ]
    return np.array(indexes, np.int64)[coded.indices.to_numpy()], list(names)


def category_number(name: str) -> float:
    """The whole number that stands for a category among the features: 52 bits of its name's hash."""
    return float(int.from_bytes(blake2b(name.encode(), digest_size=8).digest()) >> 12)
