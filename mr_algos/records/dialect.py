"""How a line of text divides into cells, and how that is found from the first lines of a file."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from itertools import chain

from mr_algos.errors import UsageError
from mr_algos.limits import MAX_LINE_BYTES
from mr_algos.records.numbers import cell_kind

SPACES = " "
# The original's `id;label;x,y`, in which both marks separate cells.
ORIGINAL = ";,"
HIVE = "\x01"
# Most telling first: a line with semicolons may hold decimal commas too, but seldom the other way round.
DELIMITER_NAMES = {
    HIVE: "Ctrl-A",
    "\t": "tabs",
    ";": "semicolons",
    "|": "bars",
    ",": "commas",
    SPACES: "spaces",
    ORIGINAL: "semicolons and commas",
}
_SPELLINGS = {"\\t": "\t", "tab": "\t", "space": SPACES, "\\x01": HIVE, "\\001": HIVE, "ctrl-a": HIVE}

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_BYTES))


@dataclass(frozen=True)
class Dialect:
    """A delimiter and a quote mark. `SPACES` stands for any run of spaces and tabs."""

    delimiter: str
    quote: str = '"'

    @property
    def separator(self) -> str:
        """The one character between cells after `tidy`."""
        return self.delimiter[-1]

    def tidy(self, lines: bytes) -> bytes:
        """Rewrite whole lines so that one `separator`, and no padding before a quote, stands between cells."""
        quote = self.quote.encode()
        quoted = bool(quote) and quote in lines
        cell = b'"(?:[^"\n]++|"")*+"?'.replace(b'"', quote)
        if self.delimiter == ORIGINAL:
            return lines.replace(b";", b",")
        if self.delimiter == SPACES:
            lines = lines.replace(b"\t", b" ")
            if quoted and b"  " in lines:
                lines = re.sub(b"((?<![^ \n])%s)| (?= )" % cell, rb"\1", lines)
            while not quoted and b"  " in lines:
                lines = lines.replace(b"  ", b" ")
            return lines.replace(b"\n ", b"\n").replace(b" \n", b"\n").removeprefix(b" ")
        if quoted and b" " + quote in lines:
            lines = re.sub(b"(?<![^%s\n]) *+(%s)" % (re.escape(self.separator.encode()), cell), rb"\1", lines)
        return lines

    def cells(self, line: str) -> list[str]:
        """The trimmed cells of one line. For headers and messages; blocks go through pyarrow."""
        tidy = self.tidy(line.encode() + b"\n").decode()[:-1]
        if self.quote and self.quote in tidy:
            cells = next(csv.reader([tidy], delimiter=self.separator, quotechar=self.quote))
        else:
            cells = tidy.split(self.separator)
        return [cell.strip() for cell in cells]


def commonest_width(rows: list[list[str]]) -> int:
    """The usual number of cells in a row; on a tie, the greater."""
    widths = Counter(map(len, rows))
    return max(widths, key=lambda width: (widths[width], width))


def _fit(dialect: Dialect, lines: list[str]) -> tuple[float, float]:
    """How evenly a dialect divides the lines, then a tie-breaker: the share of numbers among the cells."""
    rows = [dialect.cells(line) for line in lines]
    width = commonest_width(rows)
    even = [row for row in rows if len(row) == width]
    cells = list(chain.from_iterable(even[-5:]))
    words = [cell for cell in cells if cell_kind(cell) == "category"]
    if width == 1:
        return 0, 0
    leaves_delimiters = dialect.delimiter == SPACES and any(re.search("[,;|]", word) for word in words)
    doubt = 2 if len(words) == len(cells) or leaves_delimiters else 1
    return len(even) / len(rows) / doubt, 1 - len(words) / len(cells) if dialect.delimiter in ", " else 1


def _is_original(lines: list[str]) -> bool:
    """Whether lines are `id;label;x,y` or `id;x,y`, and not a table with decimal commas."""
    shaped = [line for line in lines if re.fullmatch(r'[^;,"]+;([^;,"]*;)?[^;,"]*,[^;"]*', line)]
    if 2 * len(shaped) <= len(lines):
        return False
    vectors = (line.rpartition(";")[2].strip() for line in shaped)
    return len(shaped) == len(lines) or not all(re.fullmatch(r"\D?[\d. ]+,\d+\D*", end) for end in vectors)


def find_dialect(lines: list[str], delimiter: str | None, decimal: str | None) -> Dialect:
    """Choose the dialect of some lines, none of them blank, unless the user has named the delimiter."""
    if delimiter is not None:
        delimiter = _SPELLINGS.get(delimiter.lower(), delimiter)
        if delimiter != ORIGINAL and (len(delimiter.encode()) != 1 or delimiter in '"\r\n\0'):
            raise UsageError(f"--delimiter is one ASCII character, tab, space or ctrl-a, not {delimiter!r}")
        return Dialect(delimiter, "" if delimiter == HIVE else '"')
    lines = [line for line in lines if line.count('"') % 2 == 0] or lines  # not parts of a row of several lines
    if decimal != "," and _is_original(lines):
        return Dialect(ORIGINAL)
    text = "".join(lines)
    present = [mark for mark in DELIMITER_NAMES if mark in text or (mark == SPACES and "\t" in text)]
    dialects = [find_dialect(lines, mark, decimal) for mark in present if mark not in (ORIGINAL, decimal)]
    if decimal == "," and '"' in text:
        dialects.append(Dialect(","))
    fits = {dialect: _fit(dialect, lines) for dialect in dialects}
    best = max(fits, key=fits.__getitem__, default=None)
    return best if best and fits[best][0] else Dialect(";" if decimal == "," else ",")
