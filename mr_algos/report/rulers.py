"""A chart's axes: their ranges, and their ticks as people would write them."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.ticker import MaxNLocator

from mr_algos.arrays import Array, Floats
from mr_algos.report.terminal import FIRST_DATE, LAST_DATE

_MARGIN = 0.05
_MOST_TICKS = 7
_LARGE = {1e9: "bn", 1e6: "M", 1e3: "k"}
_DATE_UNITS = {"Y": (1, 2, 5, 10, 20, 50, 100, 500, 2500), "M": (1, 2, 3, 6), "D": (1, 2, 7, 14), "h": (1, 3, 6, 12)}


class Ruler(NamedTuple):
    title: str
    low: float
    high: float
    ticks: Mapping[float, str]

    def place(self, value: float) -> float:
        """Where a value lies, from 0 at the low end to 1 at the high."""
        return (value - self.low) / (self.high - self.low)

    def places(self, values: Array) -> Floats:
        return (values - self.low) / (self.high - self.low)

    def values(self, count: int) -> Floats:
        """So many values, evenly from end to end."""
        return np.linspace(self.low, self.high, count)


def _widened(low: float, high: float) -> tuple[float, float]:
    margin = max(_MARGIN * (high - low), 1e-12 * abs(high), 1e-280) if high > low else abs(high) / 10 or 1.0
    return float(low - margin), float(high + margin)


def number_ruler(title: str, low: float, high: float, whole: bool = False, shares: bool = False) -> Ruler:
    """A ruler that takes in `low` and `high`. Its ticks have just the digits that tell them apart."""
    low, high = _widened(low, high)
    locator = MaxNLocator(_MOST_TICKS, steps=[1, 2, 5, 10], integer=whole, min_n_ticks=1 if whole else 2)
    ticks = [float(tick) for tick in locator.tick_values(low, high)]
    step, size = ticks[1] - ticks[0], max(abs(low), abs(high))
    unit, sign = (0.01, "%") if shares else next(((u, s) for u, s in _LARGE.items() if step >= u < size / 10), (1, ""))
    order = math.floor(math.log10(step / unit) + 1e-3)

    def text(tick: float) -> str:
        if abs(tick) < step / 2:
            return "0"
        if not 1e-4 < size < 1e13:
            return f"{tick:.{max(math.floor(math.log10(size)) - math.floor(math.log10(step)), 0) + 1}g}"
        return f"{tick / unit:{',' * (size / unit >= 1e4)}.{max(-order, 0)}f}{sign}"

    texts = {tick: text(tick) for tick in ticks if low <= tick <= high and not (shares and tick > 1 + step / 2)}
    return Ruler(title, low, high, _thinned(texts))


def _thinned(ticks: dict[float, str]) -> dict[float, str]:
    """Every other tick, if they would run together on a phone."""
    return dict(list(ticks.items())[:: 1 + (sum(len(text) + 2 for text in ticks.values()) > 44)])


def date_ruler(title: str, low: float, high: float) -> Ruler:
    """A ruler for seconds since 1970, with ticks at the starts of years, months, days, hours or minutes."""
    if not FIRST_DATE <= low <= high <= LAST_DATE:
        return number_ruler(title, low, high)
    low, high = _widened(low, high) if high - low > 60 else (low - 60, high + 60)
    for unit, steps in reversed([*_DATE_UNITS.items(), ("m", (1, 5, 15, 30))]):
        first, last = np.array([low, high]).astype("datetime64[s]").astype(f"datetime64[{unit}]").astype(np.int64)
        if fitting := [step for step in steps if last - first <= step * _MOST_TICKS]:
            break
    step = fitting[0]
    starts = np.arange((first // step + 1) * step, last + 1, step).astype(f"datetime64[{unit}]")
    texts = np.datetime_as_string(starts, "m" if unit == "h" else None).tolist()
    seconds = starts.astype("datetime64[s]").astype(np.float64).tolist()
    return Ruler(
        title, low, high, _thinned({at: text.replace("T", " ") for at, text in zip(seconds, texts, strict=True)})
    )


def category_ruler(title: str, names: Sequence[str]) -> Ruler:
    """Category n lies from n - 0.5 to n + 0.5. Of many, only some are named."""
    return Ruler(title, -0.5, len(names) - 0.5, dict(list(enumerate(names))[:: len(names) // 9 + 1]))
