"""The float32 filter: it scores four queries against a panel of rows at once, and rules most rows out.

In each cell, rows and queries are measured from the cell's centre and scaled by a power of two, so that
rows lie within 1 of it. Queries are clipped to a box round that, which brings them no further from a row.
Call the rounded query a, the rounded row b, the scaled reach R, the columns m, and u = 2^-24.

A row within reach has |b| <= |a| + R, up to rounding. The Euclidean score is |b|^2 - 2 a.b, which is
|a - b|^2 - |a|^2. Summing it errs by at most (m + 2) u (|b|^2 + 2 |a||b|) <= (m + 2) u (5 |a|^2 + 3 R^2),
and rounding a and b adds at most u (2 |a|^2 + 4 R^2). The other norms' scores err by at most
(m + 2) u (2 |a| + R). `score_limit` allows 8 (m + 8) u (|a|^p + R^p), which exceeds both.
"""

from typing import Any

import numpy as np
from numba.extending import overload

from mr_algos.arrays import Floats, Singles
from mr_algos.compiled import inline
from mr_algos.distances import Euclidean, add_term
from mr_algos.knn.bounds import FilterNorm
from mr_algos.lanes import SINGLE_LANES, Lanes, load, multiply_add, splat

_CLIP = 2.0**40  # the squares of clipped queries add up within a float32
_UNDERFLOW = 2.0**-80  # the most that a score loses to numbers too small for a float32


def _add_score(norm: FilterNorm, score: Lanes, row: Lanes, query: Lanes) -> Lanes:
    raise NotImplementedError("only for kernels")


def _choose_score(norm: Any, score: Any, row: Any, query: Any) -> Any:
    if norm.instance_class is Euclidean:
        return lambda norm, score, row, query: multiply_add(row, query, score)
    return lambda norm, score, row, query: add_term(norm, score, row - query)


overload(_add_score, strict=False, jit_options={"forceinline": True})(_choose_score)


@inline
def place_row(
    norm: FilterNorm, rows: Floats, row: int, centre: Floats, scale: float, panel: Singles, lane: int
) -> None:
    """Write a row into a panel (1 + columns x lanes), whose first line holds the score to start from."""
    total = 0.0
    for column in range(len(centre)):
        value = np.float32((rows[row, column] - centre[column]) * scale)
        panel[column + 1, lane] = -2 * value if norm.p == 2 else value
        total += np.float64(value) ** 2
    panel[0, lane] = total if norm.p == 2 else 0


@inline
def place_query(norm: FilterNorm, queries: Floats, query: int, centre: Floats, scale: float, placed: Singles) -> float:
    """Write a query as the filter sees it. Returns its cost from the centre."""
    for column in range(len(centre)):
        value = (queries[query, column] - centre[column]) * scale
        placed[column] = _CLIP if value > _CLIP else -_CLIP if value < -_CLIP else value
    total = 0.0
    for column in range(len(centre)):
        total = add_term(norm, total, np.float64(placed[column]))
    return total


@inline
def score_limit(norm: FilterNorm, columns: int, query_cost: float, reach: float) -> np.float32:
    """The highest score that a row within this scaled reach can get."""
    cost = reach * reach if norm.p == 2 else reach
    limit = cost + 8 * (columns + 8) * 2.0**-24 * (query_cost + cost) + _UNDERFLOW
    return np.float32(limit - query_cost if norm.p == 2 else limit)


@inline
def score_tile(
    norm: FilterNorm, panels: Singles, panel: int, placed: Singles, first: int
) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Score placed[first:first + 4] against the rows of one panel."""
    start, at = panel * panels.shape[1] * SINGLE_LANES, np.uint64(first)
    s0 = s1 = s2 = s3 = load(panels, start)
    for column in range(placed.shape[1]):
        rows = load(panels, start + (column + 1) * SINGLE_LANES)
        s0 = _add_score(norm, s0, rows, splat(placed[at, column]))
        s1 = _add_score(norm, s1, rows, splat(placed[at + np.uint64(1), column]))
        s2 = _add_score(norm, s2, rows, splat(placed[at + np.uint64(2), column]))
        s3 = _add_score(norm, s3, rows, splat(placed[at + np.uint64(3), column]))
    return s0, s1, s2, s3
