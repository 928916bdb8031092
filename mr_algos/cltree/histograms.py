"""What one column's histogram says: whether it is uneven, where it dips, and where CLTree would cut it.

A histogram is two running totals over its bin edges, both from 0: `rows`, and `width` as a share.
"""

import math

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
def _larger_g(best: float, inside: float, total: float, width: float) -> float:
    """The larger of `best` and the likelihood ratio G for `inside` of `total` rows in a share `width`."""
    expected = total * width
    # G is at most twice chi-squared, which spares most of the logarithms.
    if not 0 < width < 1 or 2 * (inside - expected) ** 2 <= best * expected * (1 - width):
        return best
    return max(best, 2 * (log_ratio(inside, expected) + log_ratio(total - inside, total * (1 - width))))


@inline
def unevenness(rows: Floats, width: Floats, bins: int, categorical: bool, needed: float) -> float:
    """The largest G over prefixes and, for numbers, windows of 1, 2, 4... bins; 0 if not above `needed`."""
    price = CATEGORY_PRICE * (bins - 1) if categorical else 0.0
    best = needed + price
    for edge in range(1, bins):
        best = _larger_g(best, rows[edge], rows[bins], width[edge])
    window = 1
    while window < bins and not categorical:
        for edge in range(window, bins + 1):
            start = edge - window
            best = _larger_g(best, rows[edge] - rows[start], rows[bins], width[edge] - width[start])
        window *= 2
    return best - price if best > needed + price else 0.0


@inline
def valley(rows: Floats, width: Floats, bins: int, scratch: Floats) -> tuple[float, int]:
    """The clearest dip between two peaks, as (z, its middle edge). z = (peak - low) / sqrt(peak + low + 1).

    `scratch` has two rows as long as the histogram.
    """
    best, middle, window = 0.0, 0, 2
    while window <= WIDEST_VALLEY and 3 * window <= bins:
        starts, narrowest, highest = bins - window + 1, 1.0, 0.0
        for start in range(starts):
            narrowest = min(narrowest, width[start + window] - width[start])
        for start in range(starts - 1, -1, -1):
            stretch = (width[start + window] - width[start]) / narrowest
            scratch[0, start] = (rows[start + window] - rows[start]) / stretch
            scratch[1, start] = highest = max(highest, scratch[0, start])
        highest = 0.0
        for start in range(window, starts - window):
            highest = max(highest, scratch[0, start - window])
            low, peak = scratch[0, start], min(highest, scratch[1, start + window])
            z = (peak - low) / math.sqrt(peak + low + 1)
            if peak > VALLEY_DEPTH * low and z > best:
                best, middle = z, start + window // 2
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
    best, chosen = -math.inf, 0
    for edge in range(start + 1, end):
        left_real, left_virtual = rows[edge] - rows[start], virtual * (width[edge] - width[start]) / span
        after = _information(left_real, left_virtual) + _information(real - left_real, virtual - left_virtual)
        score, left = (before - after) / (real + virtual), (left_real + left_virtual) / (real + virtual)
        if min(left, 1 - left) < least_side:
            score -= 1  # a gain is below 1, so a sliver wins only among slivers
        elif by_ratio:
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
