"""Rows as K-Means compares them: prepared, and weighted."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mr_algos.arrays import Array, Floats
from mr_algos.distances import Metric
from mr_algos.nearest import Nearest, nearest_centres
from mr_algos.sampling import Sample
from mr_algos.scaling import Scaling, unit_rows


class Points(NamedTuple):
    """Rows (n x d), and the weight that each stands for."""

    rows: Floats
    weights: Floats

    def take(self, chosen: Array | slice) -> "Points":
        return Points(self.rows[chosen], self.weights[chosen])

    def total(self, values: Floats) -> float:
        return float((self.weights * values).sum())


def with_weights(rows: Floats, weights: Floats | None) -> Floats:
    """Rows with any weights as one more column, which is how a sample carries them."""
    return rows if weights is None else np.column_stack([rows, weights])


def sampled_points(sample: Sample, columns: int) -> Points:
    """Undo `with_weights`, for rows of this many columns. Each row stands for all its copies."""
    weights = sample.copies.astype(np.float64) * (sample.rows[:, columns] if sample.rows.shape[1] > columns else 1.0)
    return Points(np.ascontiguousarray(sample.rows[:, :columns]), weights)


@dataclass(frozen=True)
class Space:
    """Where rows and centres are compared: after scaling, and for cosine at unit length."""

    scaling: Scaling
    metric: Metric

    def prepare(self, features: Floats) -> Floats:
        return self.project(self.scaling.apply(features))

    def project(self, rows: Floats) -> Floats:
        """Bring scaled rows, or means of prepared ones, into the space."""
        return unit_rows(rows) if self.metric.name == "cosine" else rows

    def nearest(self, rows: Floats, centres: Floats) -> Nearest:
        found = nearest_centres(rows, centres, self.metric.norm)
        self.metric.check(found.costs)
        return found

    def inertia(self, points: Points, centres: Floats) -> float:
        return points.total(self.metric.inertias(self.nearest(points.rows, centres).costs))

    def costs_between(self, a: Floats, b: Floats) -> Floats:
        """The cost from each row of `a` to the same row of `b`."""
        return nearest_centres(a - b, np.zeros((1, a.shape[1])), self.metric.norm).costs
