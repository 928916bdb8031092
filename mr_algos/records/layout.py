"""A file's layout: its dialect, its columns and the lines that are not rows. The driver finds it once."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import chain, islice

from mr_algos.errors import DataError
from mr_algos.limits import MAX_COLUMNS
from mr_algos.options import Options
from mr_algos.records.dates import day_comes_first
from mr_algos.records.dialect import DELIMITER_NAMES, ORIGINAL, SPACES, Dialect, commonest_width, find_dialect
from mr_algos.records.numbers import Kind, cell_kind, column_kind, decimal_mark, points_may_group

LABEL_NAMES = ("label", "class")
# With no capital to set it off, `id` is told from the end of `acid` or `paid` by the word before it.
_IDENTIFIED = (
    "account|case|client|cust|customer|emp|employee|item|member|movie|object|order|passenger|patient|person|"
    "product|record|row|sample|session|store|student|subject|transaction|trip|user|gu|uu"
)
_ID_NAME = re.compile(
    rf"(?i:(.*[ _.-]|{_IDENTIFIED})?id|id[ _.-]?(number|no\.?)|#|index|unnamed: 0|row[. _]?(names?|number))"
    r"|.*[a-z](ID|Id)"
)
_SPREADSHEET_ERROR = re.compile(r"#(N/A|DIV/0|VALUE|REF|NUM|NAME|NULL|##)")
_TOTALS = re.compile(r"(grand )?totals?|sum", re.IGNORECASE)
_SAMPLE_LINES, _SAMPLE_BYTES = 1000, 40_000


@lru_cache(maxsize=MAX_COLUMNS)
def name_key(name: str) -> str:
    """What two column names must share to be one column."""
    return " ".join(unicodedata.normalize("NFC", name).split()).casefold()


def is_id_name(name: str) -> bool:
    return _ID_NAME.fullmatch(name) is not None


def check_width(file: str, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise DataError(f"{file} has {columns:,} columns; the limit is {MAX_COLUMNS:,}")


def distinct_names(cells: Sequence[str]) -> tuple[str, ...]:
    """Column names from a header: an unnamed first column holds row names, and repeats are numbered."""
    seen: Counter[str] = Counter()
    names = []
    for number, cell in enumerate(cells, 1):
        name = cell or ("row.names" if number == 1 else f"column {number}")
        seen[name_key(name)] += 1
        names.append(name if seen[name_key(name)] == 1 else f"{name} (column {number})")
    return tuple(names)


@dataclass(frozen=True)
class Layout:
    """Everything that a task needs to read any part of a file."""

    names: tuple[str, ...]
    kinds: tuple[Kind, ...]
    description: str
    dialect: Dialect | None = None  # None: the file is staged as packed blocks
    named: bool = True  # False: the file has no header, so its columns are known by position
    decimal: str | None = None
    ignored: frozenset[str] = frozenset()  # titles and headers, known by content in any split
    comment_marks: str = "#"
    totals: str | None = None  # a last line that sums the others
    sparse: bool = False  # a column that the file lacks is 0
    lead: int = 0  # in the original's format, how many columns stand before the features
    day_first: bool | None = None  # in dates such as 01/02/2024
    multiline: bool = False  # staging has joined rows that had line ends inside quotes

    @cached_property
    def positions(self) -> dict[str, int]:
        return {name_key(name): position for position, name in enumerate(self.names)}

    @property
    def filler(self) -> str:
        """A line of nothing but these is blank."""
        return f' \t"{self.dialect.delimiter if self.dialect else ""}'

    @property
    def indent(self) -> str:
        """What may stand before a comment."""
        return " " if self.dialect and self.dialect.delimiter == "\t" else " \t"

    def is_comment(self, line: str) -> bool:
        """Whether a line is a comment, and not a row that starts with `#17` or `#DIV/0!`."""
        line = line.lstrip(self.indent)
        if not line or line[0] not in self.comment_marks or _SPREADSHEET_ERROR.match(line):
            return False
        could_be_row = line[0] == "#" and line[1:2] != " " and self.kinds[0] == "category"
        return not (could_be_row and self.dialect and len(self.dialect.cells(line)) == len(self.names))

    def is_row(self, line: str) -> bool:
        return bool(line.strip(self.filler)) and line not in self.ignored and not self.is_comment(line)

    def fits(self, lines: list[str]) -> bool:
        """Whether another part that starts with these lines has the same layout."""
        assert self.dialect
        if lines[0] in self.ignored:
            return self.ignored.issubset(lines)
        cells = self.dialect.cells(lines[0])
        kinds = [cell_kind(cell) for cell, kind in zip(cells, self.kinds, strict=False) if kind == "number"]
        return len(cells) == len(self.names) and set(kinds) == {"number"}

    def with_last_line(self, line: str) -> "Layout":
        """Note a totals row, which would otherwise pass for a row whose id is `Total`."""
        if not (self.dialect and _TOTALS.search(line)):
            return self
        first = next(filter(None, self.dialect.cells(line)), "")
        return replace(self, totals=line) if _TOTALS.fullmatch(first.rstrip(":")) else self


def _kinds(rows: list[list[str]], width: int) -> tuple[Kind, ...]:
    even = [row for row in rows if len(row) == width] or [[""] * width]
    return tuple(column_kind(cells) for cells in zip(*even, strict=True))


def _counts_up(cells: list[str]) -> bool:
    """Whether numbers read like the column names that pandas writes: 0, 1, 2 and so on."""
    return len(cells) >= 3 and cells == list(map(str, range(len(cells))))


def _are_years(cells: list[str]) -> bool:
    return len(cells) > 1 and all(re.fullmatch(r"(19|20)\d\d", cell) for cell in cells) and cells == sorted(set(cells))


def _is_header(file: str, cells: list[str], below: list[list[str]], kinds: tuple[Kind, ...]) -> bool:
    """Whether the first full line, which has numbers where the rows do, is a header all the same."""
    in_number_columns = [cell for cell, kind in zip(cells, kinds, strict=True) if kind in ("number", "date")]
    numbers = [cell for cell in cells if cell_kind(cell) == "number"]
    repeats = any(cell == other for row in below if row != cells for cell, other in zip(cells, row, strict=False))
    if not in_number_columns:
        return not numbers and not repeats
    named = any(is_id_name(cell) or name_key(cell) in LABEL_NAMES for cell in cells)
    has_index = not cells[0] and (
        _counts_up(numbers) or _are_years(numbers) or cells[1:] == ["0", "1"]
    )  # as pandas writes
    if (named and not repeats) or has_index:
        return True
    is_years = _are_years(numbers) and not any(
        _are_years(list(filter(str.isdecimal, row))) for row in below if row != cells
    )
    if _counts_up(numbers) or is_years or "category" in map(cell_kind, in_number_columns):
        shown = ", ".join(cells[:6])
        raise DataError(f"{file}: the first line ({shown}) may be a header or a row; add --header or --no-header")
    return False


def _find_header(file: str, rows: list[list[str]], forced: bool | None) -> tuple[int | None, int]:
    """Return the index of the header, if there is one, and that of the first line after any titles."""
    width = commonest_width(rows)
    kinds = _kinds(rows[-max(len(rows) * 3 // 4, 1) :], width)

    def holds_values(row: list[str]) -> bool:
        if len(row) != width:
            return False
        found = Counter(cell_kind(c) for c, kind in zip(row, kinds, strict=True) if kind in ("number", "date"))
        values = found["number"] + found["date"]
        return values >= max(found["category"], 1) or not (found["category"] or row.count("") * 2 > width)

    first = next((index for index, row in enumerate(rows) if holds_values(row)), 0)
    # A line with numbers in it is never dropped as a title unless a header follows it.
    words = [index for index in range(first) if "number" not in map(cell_kind, rows[index])]
    filled = {index: len(set(rows[index]) - {""}) for index in range(first)}
    wide = [i for i in range(first) if 2 * filled[i] >= width and (i in words or len(rows[i]) == width)]
    wide = [index for index in wide if filled[index] > 1 or len(rows[index]) >= width]
    if wide and forced is not False:
        header = max(wide, key=lambda i: (abs(len(rows[i]) - width) <= 1, filled[i], i if width == 1 else -i))
        return header, header + 1
    padded = [i for i in words if filled[i] == 1 and rows[i][0] and kinds[0] == "number"]  # as in `Title,,,`
    titles = next((i for i in range(first) if i not in words or (len(rows[i]) == width and i not in padded)), first)
    if forced is None and titles == first and len(rows[first]) == width:
        forced = _is_header(file, rows[first], rows[first + 1 :], kinds)
    return (titles, titles + 1) if forced else (None, titles)


def _header_cells(header: list[str], rows: list[list[str]]) -> list[str]:
    """Square a header with rows that have R's row names, or where only one of them ends in a separator."""
    width = commonest_width(rows) if rows else len(header)
    if len(header) == width - 1:
        if all(not row[-1] for row in rows):
            return [*header, ""]
        if len({row[0] for row in rows}) == len(rows):
            return ["", *header]
    return header[:-1] if len(header) == width + 1 and not header[-1] else header


def _commented_header(line: str, dialect: Dialect, width: int) -> list[str]:
    """The names in a header that starts with a hash sign, as numpy.savetxt writes one, or with a column named `#`."""
    first, *others = dialect.cells(line)
    names = [first.lstrip("# ") or "#", *others]
    is_header = line.startswith("#") and dialect.delimiter != SPACES and 1 < len(names) == width
    return names if is_header and all(cell_kind(name) == "category" for name in names) else []


def _sample(lines: list[str]) -> list[str]:
    """The first lines that are neither blank nor comments."""
    marked = [line for line in lines if "#" in line and line.lstrip()[0] == "#" and not _SPREADSHEET_ERROR.match(line)]
    hashed = sum(re.match(r"#[^\s#]", line) is not None for line in marked)
    # Where most lines start with a hash sign, it belongs to their first cell.
    comments = {line for line in marked if hashed <= len(lines) - len(marked) or line.startswith("# ")}
    filled = list(islice((line for line in lines if line.strip(' \t,;|"') and line not in comments), _SAMPLE_LINES))
    return filled[: max(_SAMPLE_BYTES // (len(filled[-1]) + 1), 20)] if filled else []


def _decimal(file: str, dialect: Dialect, rows: list[list[str]], kinds: Sequence[Kind]) -> str | None:
    if dialect.delimiter == ORIGINAL:
        return "."
    columns = [cells for cells, kind in zip(zip(*rows, strict=True), kinds, strict=False) if kind == "number"]
    mark = decimal_mark(chain.from_iterable(columns))
    if dialect.delimiter == ";" and mark == "." and (doubtful := points_may_group(columns)):
        raise DataError(f"{file}: the point in {doubtful} may mark decimals or thousands; add --decimal . or ,")
    return mark


def _arff_layout(file: str, lines: list[str]) -> Layout:
    declared = re.findall(r"""(?im)^\s*@attribute\s+('[^']*'|"[^"]*"|[^\s{]+)\s*(\S+)""", "\n".join(lines))
    rows = [line.strip() for line in lines if line.strip()[:1] not in "%@"]
    if not declared or any(row.startswith("{") for row in rows):
        raise DataError(f"{file}: only dense ARFF with @attribute lines can be read; save it as CSV")
    types: dict[str, Kind] = {"numeric": "number", "real": "number", "integer": "number", "date": "date"}
    names = distinct_names([name.strip("'\"") for name, _ in declared])
    kinds = tuple(types.get(kind.lower(), "category") for _, kind in declared)
    delimiter = "," if not rows or "," in rows[0] else SPACES
    dialect = Dialect(delimiter, '"' if any(re.search('(^|, ?)"', row) for row in rows) else "'")
    return Layout(names, kinds, "ARFF", dialect, decimal=".", comment_marks="%@")


def _is_arff(lines: list[str]) -> bool:
    return next((line for line in lines if line.strip()[:1] not in "%"), "").strip().lower().startswith("@relation")


def dialect_of(file: str, lines: list[str], options: Options) -> Dialect | None:
    """Find a text file's dialect from its first lines. Returns None if they hold no table."""
    if _is_arff(lines):
        return _arff_layout(file, lines).dialect
    if not (sample := _sample(lines)):
        return None
    if len(longest := max(sample, key=len)) > MAX_COLUMNS:  # before any work for each cell
        check_width(file, len(find_dialect([longest[:1000]], options.delimiter, options.decimal).cells(longest)))
    return find_dialect(sample, options.delimiter, options.decimal)


def find_layout(file: str, lines: list[str], dialect: Dialect, options: Options) -> Layout | None:
    """Find the rest of a text file's layout from its first lines. Returns None if they hold no table."""
    if _is_arff(lines):
        return _arff_layout(file, lines)
    if not (sample := _sample(lines)):
        return None
    rows = [dialect.cells(line) for line in sample]
    check_width(file, commonest_width(rows))
    above, forced = lines[max(lines.index(sample[0]) - 1, 0)], options.header
    commented = [] if forced is False else _commented_header(above, dialect, commonest_width(rows))
    header, start = _find_header(file, rows, None if commented else forced)
    rows, width = rows[start:], commonest_width(rows[start:] or rows)
    cells = [] if header is None else _header_cells(dialect.cells(sample[header]), rows)
    ignored = sample[:start] if cells or not commented else [*sample[:start], above]
    cells = cells or commented
    names = distinct_names(cells) if cells else tuple(f"column {number + 1}" for number in range(width))
    kinds = _kinds(rows, len(names))
    decimal = options.decimal or _decimal(file, dialect, [row for row in rows if len(row) == len(kinds)], kinds)
    notes = [DELIMITER_NAMES.get(dialect.delimiter, repr(dialect.delimiter)), "header" if cells else "no header"]
    notes += ["decimal commas"] * (decimal == ",")
    notes += [f"{titles} title line(s) skipped"] if (titles := start - (header is not None)) else []
    dates = (cell for row in rows for cell, kind in zip(row, kinds, strict=False) if kind == "date")
    day_first = day_comes_first(dates) if "date" in kinds else None
    lead = commonest_width([line.split(";") for line in sample]) - 1 if dialect.delimiter == ORIGINAL else 0
    return Layout(
        names,
        kinds,
        ", ".join(notes),
        dialect,
        bool(cells),
        decimal,
        frozenset(ignored),
        lead=lead,
        day_first=day_first,
    )
