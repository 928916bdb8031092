"""Result lines: what is kept of a row, then its result, as tab-separated text or as CSV."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mr_algos.arrays import Array, Mask
from mr_algos.records.files import readable
from mr_algos.records.lines import joined
from mr_algos.records.numbers import PLAIN_NUMBER, QUOTED_LINE_END

_ESCAPES = {"\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r", QUOTED_LINE_END: "\\n"}


def _holds(cells: pa.Array, marks: str) -> bool:
    text = joined(cells)
    return any(mark.encode() in text for mark in marks)


@dataclass(frozen=True)
class Style:
    """How cells are written: escaped for Hive, or quoted for a spreadsheet."""

    csv: bool = False

    @property
    def separator(self) -> str:
        return "," if self.csv else "\t"

    @property
    def null(self) -> str:
        return "" if self.csv else "\\N"

    def text(self, cells: pa.Array | Sequence[str]) -> pa.Array:
        """Make users' text safe to stand in a line. In CSV, what would run as a formula gains a `'`."""
        cells = cells.cast(pa.string()) if isinstance(cells, pa.Array) else pa.array(map(readable, cells), pa.string())
        if not self.csv:
            for mark, escape in _ESCAPES.items() if _holds(cells, "".join(_ESCAPES)) else ():
                cells = pc.replace_substring(cells, mark, escape)
            return cells.fill_null(self.null)
        if _holds(cells, "=+-@\t\r"):
            number = pc.match_substring_regex(cells, f"^{PLAIN_NUMBER.replace(chr(92) + '.', '[.,]')}$")
            cells = pc.if_else(number, cells, pc.replace_substring_regex(cells, "^([=+\\-@\t\r])", "'\\1"))
        if _holds(cells, f',"\r\n{QUOTED_LINE_END}'):
            cells = pc.replace_substring_regex(cells, "\r\n?|\n", QUOTED_LINE_END)
            quoted = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
            cells = pc.if_else(pc.match_substring_regex(cells, f'[,"{QUOTED_LINE_END}]'), quoted, cells)
            cells = pc.replace_substring(cells, QUOTED_LINE_END, " ")
        return cells.fill_null(self.null)

    def numbers(self, values: Array) -> pa.Array:
        """Write numbers with the fewest digits that read back exactly. NaN is written as null."""
        return pa.array(values, mask=values != values).cast(pa.string()).fill_null(self.null)

    def join(self, columns: Sequence[pa.Array]) -> pa.Array:
        return pc.binary_join_element_wise(*columns, self.separator) if len(columns) > 1 else columns[0]

    def header(self, names: Sequence[str]) -> bytes:
        return (self.separator.join(self.text(names).to_pylist()) + "\n").encode()

    def lines(self, kept: pa.Array | None, usable: Mask | None, results: Sequence[pa.Array]) -> bytes:
        """One line for each row. `results` are columns for the usable rows; the others get nulls."""
        if usable is not None:
            nulls = self.separator.join([self.null] * len(results)) or '""'
            results = [self.join(results).take(pa.array(usable.cumsum() - 1, mask=~usable)).fill_null(nulls)]
        *cells, last = results if kept is None else [kept, *results]
        return joined(self.join([*cells, pc.binary_join_element_wise(last, "\n", "")]))

    def named_lines(self, kept: pa.Array | None, usable: Mask | None, names: Sequence[str], indexes: Array) -> bytes:
        """`lines` for a result that is one of a few names."""
        if usable is not None:
            return self.lines(kept, usable, [self.text(names).take(indexes)])
        ends = _line_ends(self, tuple(names), kept is not None)
        if kept is None:
            return joined(ends.take(indexes))
        order = np.empty((len(kept), 2), np.int32)
        order[:, 0], order[:, 1] = np.arange(len(kept)), indexes + np.int64(len(kept))
        return joined(pa.concat_arrays([kept, ends]).take(order.reshape(-1)))


@lru_cache(maxsize=4)
def _line_ends(style: Style, names: tuple[str, ...], after_kept: bool) -> pa.Array:
    return pc.binary_join_element_wise(style.separator * after_kept, style.text(names), "\n", "")
