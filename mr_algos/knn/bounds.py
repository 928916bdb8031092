"""Lower bounds that let a search pass over rows without taking their exact cost.

Bounds are taken in a *filter norm*: Euclidean, Manhattan or Chebyshev, whichever is nearest the metric.
A query's *reach* is a distance in that norm beyond which no row can enter its list.
"""

import math
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from mr_algos.arrays import Floats
from mr_algos.compiled import inline
from mr_algos.distances import Chebyshev, Euclidean, Manhattan, Norm
from mr_algos.parallel import parallel_map, slices

FilterNorm = Euclidean | Manhattan | Chebyshev

# Covers float64 rounding in a sum of MAX_COLUMNS terms, 1e-11 at most, many times over.
ROUNDING = 1e-9
# Covers terms that underflow in such a sum.
UNDERFLOW = 1e-300
# A projected row's last column is the root of a difference, so it is good to about the root of the
# rounding in that difference (3e-10 of the row's squared length, at MAX_COLUMNS).
PROJECTION_BLUR = 1e-4

_FEWEST_COLUMNS_TO_PROJECT = 128
_MOST_AXES = 127
_VARIANCE_TO_KEEP = 0.95
_VARIANCE_WORTH_KEEPING = 0.8


class Filter(NamedTuple):
    """A distance in `norm` is at most `stretch` times the metric's; `dual` is the dual of `norm`."""

    norm: FilterNorm
    dual: FilterNorm
    stretch: float


def filter_for(norm: Norm, columns: int) -> Filter:
    """The stretches come from Hölder's inequality."""
    if isinstance(norm, Chebyshev) or norm.p > 6:
        return Filter(Chebyshev(), Manhattan(), 1.0)
    if norm.p < 2:
        return Filter(Manhattan(), Chebyshev(), float(columns ** (1 - 1 / norm.p)))
    return Filter(Euclidean(), Euclidean(), float(columns ** (1 / 2 - 1 / norm.p)))


@inline
def root(norm: Norm, cost: float) -> float:
    return math.sqrt(cost) if norm.p == 2 else cost if norm.p == 1 else float(cost ** (1 / norm.p))


@inline
def reach_of(norm: Norm, bounds: Filter, cost: float) -> float:
    """The reach of a query whose list ends at this cost."""
    return root(norm, cost + UNDERFLOW) * bounds.stretch * (1 + ROUNDING)


@inline
def could_reach(to_cell: float, to_own: float, radius: float, dual_gap: float, reach: float) -> bool:
    """Whether a query could reach a row of another cell, whose centre is c, from its own, whose centre is o.

    `to_cell` and `to_own` are its Euclidean costs to c and o, `radius` is the largest from c to a row of
    that cell, and `dual_gap` is the length of c - o in the dual norm. g(y) = |y - c|^2 - |y - o|^2 is at
    most 0 for the rows of that cell, and changes by at most 2 * dual_gap for each unit of distance.
    """
    allowance = ROUNDING * (to_cell + to_own + radius) + UNDERFLOW
    return not to_cell - to_own - allowance > 2 * dual_gap * reach


class Projection(NamedTuple):
    """Leading principal components, then the length of what they leave. It brings no two rows further apart."""

    mean: Floats
    axes: Floats  # columns x components, orthonormal

    @classmethod
    def fit(cls, rows: Floats) -> "Projection | None":
        """None unless a few components hold most of the variance of many columns."""
        count, columns = rows.shape
        if columns < _FEWEST_COLUMNS_TO_PROJECT or count < 16 * _MOST_AXES:
            return None
        generator = np.random.default_rng(0)
        sample = rows[generator.choice(count, 16 * _MOST_AXES, replace=False)]
        sample -= (mean := sample.mean(axis=0))
        sample /= np.abs(sample).max() or 1
        axes = sample[: min(_MOST_AXES, columns // 3)].T
        with threadpool_limits(1):
            for _ in range(2):  # subspace iteration
                axes = np.linalg.qr(sample.T @ (sample @ axes))[0]
            kept = np.cumsum(((sample @ axes) ** 2).sum(axis=0)) / (np.vdot(sample, sample) or 1)
        if kept[-1] < _VARIANCE_WORTH_KEEPING:
            return None
        return cls(mean, np.ascontiguousarray(axes[:, : np.searchsorted(kept, _VARIANCE_TO_KEEP) + 8]))

    def apply(self, rows: Floats) -> Floats:
        projected = np.empty((len(rows), self.axes.shape[1] + 1))

        def project(part: slice) -> None:
            centred = rows[part] - self.mean
            leading = projected[part, :-1] = centred @ self.axes
            rest = np.vecdot(centred, centred) - np.vecdot(leading, leading)
            projected[part, -1] = np.sqrt(np.maximum(rest, 0))

        with threadpool_limits(1):
            parallel_map(project, slices(len(rows), 256))
        return projected
