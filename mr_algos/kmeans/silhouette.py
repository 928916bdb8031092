"""The silhouette (Rousseeuw, 1987), by which a range of k is judged."""

import math

import numpy as np

from mr_algos.arrays import Floats
from mr_algos.kmeans.points import Points, Space
from mr_algos.nearest import cost_table

_MOST_ROWS = 2000
_MOST_TERMS = 2_000_000_000


class Silhouettes:
    """Scores sets of centres on the first rows of a sample, with a row of weight w counted as w rows."""

    def __init__(self, space: Space, sample: Points) -> None:
        points = sample.take(slice(min(_MOST_ROWS, math.isqrt(_MOST_TERMS // sample.rows.shape[1]))))
        self.space, self.points = space, Points(points.rows, points.weights / min(points.weights.min(), 1))
        costs = cost_table(points.rows, np.ascontiguousarray(points.rows.T), space.metric.norm)
        self._weighted_distances = space.metric.distances(costs) * self.points.weights[:, None]

    def of(self, centres: Floats) -> float | None:
        """The mean of (b - a) / max(a, b): a is a row's mean distance to its cluster, and b to the next nearest."""
        _, owners = np.unique(self.space.nearest(self.points.rows, centres).centres, return_inverse=True)
        sizes, rows = np.bincount(owners, self.points.weights), np.arange(len(owners))
        if len(sizes) < 2:
            return None
        sums = np.array([self._weighted_distances[owners == cluster].sum(axis=0) for cluster in range(len(sizes))])
        others = sizes[owners] - 1
        within = sums[owners, rows] / np.where(others > 0, others, 1)
        sums[owners, rows] = np.inf
        between = (sums / sizes[:, None]).min(axis=0)
        widest = np.maximum(within, between)
        scores = np.divide(between - within, widest, out=np.zeros(len(rows)), where=(others > 0) & (widest > 0))
        return self.points.total(scores) / float(sizes.sum())
