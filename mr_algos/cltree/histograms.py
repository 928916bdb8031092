"""What one column's histogram says: whether it is uneven, where it dips, and where CLTree would cut it.

A histogram is two running totals over its bin edges, both from 0: `rows`, and `width` as a share.
"""

import math

import numpy as np

from mr_algos.arrays import Floats
from mr_algos.compiled import inline

MOST_BINS = 256
CATEGORY_PRICE = 1.4  # 2 ln 2: sorting by density lets each category choose its side
VALLEY_DEPTH = 1.25  # with many rows, even a shallower ripple is significant
WIDEST_VALLEY = 64
# Each side's least share of the real and virtual rows. Both criteria favour slivers, the ratio more so.
GAIN_SIDE = 0.1
RATIO_SIDE = 0.2


@inline
def log_ratio(count: float, expected: float) -> float:
    return count * math.log(count / expected) if count > 0 else 0.0


@inline
def _exceeds(needed: float, inside: float, total: float, width: float) -> bool:
    """Whether the likelihood ratio G for `inside` of `total` rows in a share `width` is above `needed`."""
    expected = total * width
    # G is at most twice chi-squared, which spares most of the logarithms.
    if 2 * (inside - expected) ** 2 <= needed * expected * (1 - width) or not 0 < width < 1:
        return False
    return 2 * (log_ratio(inside, expected) + log_ratio(total - inside, total * (1 - width))) > needed


@inline
def is_uneven(rows: Floats, width: Floats, bins: int, categorical: bool, needed: float) -> bool:
    """Whether G is above `needed` for some prefix or, for numbers, some window of 1, 2, 4... bins."""
    needed += CATEGORY_PRICE * (bins - 1) if categorical else 0.0
    for edge in range(1, bins):
        if _exceeds(needed, rows[edge], rows[bins], width[edge]):
            return True
    window = 1
    while window < bins and not categorical:
        for edge in range(window, bins + 1):
            if _exceeds(needed, rows[edge] - rows[edge - window], rows[bins], width[edge] - width[edge - window]):
                return True
        window *= 2
    return False


@inline
def valley(rows: Floats, width: Floats, bins: int, least: float, scratch: Floats) -> tuple[float, int]:
    """The clearest dip between two peaks, as (z squared, its middle edge), or (`least`, 0) if none is clearer.

    z = (peak - low) / sqrt(peak + low + 1). `scratch` has two rows as long as the histogram.
    """
    best, middle, window = least, 0, 2
    counts, peaks = scratch[0], scratch[1]
    while window <= WIDEST_VALLEY and 3 * window <= bins:
        starts, narrowest, highest = bins - window + 1, 1.0, 0.0
        later_rows, later_width = rows[window:], width[window:]
        for start in range(starts):
            narrowest = min(narrowest, later_width[start] - width[start])
        for start in range(starts):
            counts[start] = (later_rows[start] - rows[start]) / ((later_width[start] - width[start]) / narrowest)
        for start in range(starts - 1, -1, -1):
            peaks[np.uint64(start)] = highest = max(highest, counts[np.uint64(start)])
        highest, lows, later_peaks = 0.0, counts[window:], peaks[2 * window :]
        for start in range(starts - 2 * window):
            highest = max(highest, counts[start])
            low, peak = lows[start], min(highest, later_peaks[start])
            clarity = (peak - low) * abs(peak - low) / (peak + low + 1)
            if clarity > best and peak > VALLEY_DEPTH * low:
                best, middle = clarity, start + window + window // 2
        window *= 2
    return best, middle


@inline
def _information(first: float, second: float) -> float:
    """The entropy of two classes, times their rows."""
    return -log_ratio(first, first + second) - log_ratio(second, first + second)


@inline
def best_edge(rows: Floats, width: Floats, virtual: float, start: int, end: int, by_ratio: bool) -> int:
    """The edge between `start` and `end` that best parts real rows from `virtual` even ones; 0 if none."""
    real, span = rows[end] - rows[start], width[end] - width[start]
    if real == 0:
        return 0
    virtual = max(virtual * span, real)
    before, least_side = _information(real, virtual), RATIO_SIDE if by_ratio else GAIN_SIDE

    def on_left(edge: int) -> tuple[float, float, float]:
        left_real, left_virtual = rows[edge] - rows[start], virtual * (width[edge] - width[start]) / span
        return left_real, left_virtual, (left_real + left_virtual) / (real + virtual)

    first, last = start + 1, end - 1
    while first <= last and on_left(first)[2] < least_side:
        first += 1
    while first <= last and 1 - on_left(last)[2] < least_side:
        last -= 1
    if first > last:  # a sliver wins only among slivers
        first, last, by_ratio = start + 1, end - 1, False
    best, chosen = -math.inf, 0
    for edge in range(first, last + 1):
        # Gain is convex, so an edge loses to a neighbour if the running total bends there towards an even spread.
        surplus = (rows[edge] - rows[start]) * span - real * (width[edge] - width[start])
        below, above = width[edge] - width[edge - 1], width[edge + 1] - width[edge]
        bend = (rows[edge] - rows[edge - 1]) * above - (rows[edge + 1] - rows[edge]) * below
        if surplus * bend < 0 and first < edge < last:
            continue
        left_real, left_virtual, left = on_left(edge)
        after = _information(left_real, left_virtual) + _information(real - left_real, virtual - left_virtual)
        score = (before - after) / (real + virtual)
        if by_ratio:
            score /= _information(left, 1 - left)
        if score > best:
            best, chosen = score, edge
    return chosen


@inline
def _density(rows: Floats, width: Floats, virtual: float, one: int, other: int) -> float:
    return float((abs(rows[one] - rows[other]) + 1) / (virtual * abs(width[one] - width[other]) + 1))


@inline
def look_ahead(rows: Floats, width: Floats, bins: int, virtual: float, by_ratio: bool) -> tuple[float, int]:
    """Try up to three cuts, each beyond the last on its denser side (Liu, Xia and Yu's look-ahead).

    Returns the relative density of the sparsest strip found, and the edge that borders it.
    """
    start = 0
    first = best_edge(rows, width, virtual, start, bins, by_ratio)
    below, above = _density(rows, width, virtual, start, first), _density(rows, width, virtual, first, bins)
    sparsest, dense_end = min(below, above), start if below > above else bins
    second = best_edge(rows, width, virtual, min(first, dense_end), max(first, dense_end), by_ratio)
    if second == 0:
        return sparsest, first
    between = _density(rows, width, virtual, first, second)
    beyond = _density(rows, width, virtual, second, dense_end)
    density, edge = min(between, beyond), second
    if between <= beyond:
        third = best_edge(rows, width, virtual, min(first, second), max(first, second), by_ratio)
        if third > 0:
            near = _density(rows, width, virtual, first, third)
            density, edge = min(near, _density(rows, width, virtual, third, second)), third
    return (density, edge) if density < sparsest else (sparsest, first)
