"""Numbers, dates and categories as people would write them."""

import math
from collections.abc import Iterable

import numpy as np

from mr_algos.cltree.grid import CategoryAxis, NumberAxis
from mr_algos.report.terminal import FIRST_DATE, LAST_DATE, one_line


def roundest(axis: NumberAxis, value: float, reach: float) -> float:
    """The shortest number or date from `value` to `value + reach`; `reach` may be negative."""
    low, high = sorted((value, value + reach))
    if axis.kind == "date" and FIRST_DATE <= low <= high <= LAST_DATE:
        for unit in ("Y", "M", "D", "h", "m", "s"):
            start = np.datetime64(math.floor(high), "s").astype(f"datetime64[{unit}]")
            if (seconds := float(start.astype("datetime64[s]").astype(np.int64))) >= low:
                return seconds
    if low <= 0 <= high:
        return 0.0
    for digits in range(17):
        if low <= (rounded := float(f"{(low + high) / 2:.{digits}e}")) <= high:
            return rounded
    return value


def value_text(axis: NumberAxis, value: float) -> str:
    if axis.kind == "date" and FIRST_DATE <= value <= LAST_DATE:
        text = str(np.datetime64(round(value * 1000), "ms"))
        return text.removesuffix(".000").removesuffix(":00").removesuffix("T00:00")
    return repr(value).removesuffix(".0")


def category_texts(axis: CategoryAxis, cells: Iterable[int]) -> list[str]:
    """The categories in alphabetical order, then "(missing)" and "(other)"."""
    chosen = set(cells)
    special = [text for cell, text in ((axis.missing, "(missing)"), (axis.other, "(other)")) if cell in chosen]
    return sorted(axis.texts[cell] for cell in chosen if cell < axis.missing) + special


def membership_text(axis: CategoryAxis, cells: Iterable[int], negated: bool = False) -> str:
    texts = category_texts(axis, cells)
    if len(texts) == 1:
        return one_line(f"{axis.name} {'!=' if negated else '='} {texts[0]}")
    return one_line(f"{axis.name} {'not in' if negated else 'in'} {{{', '.join(texts)}}}")
