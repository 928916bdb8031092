"""The metrics, defined once for kNN and K-Means.

Rows are compared by *cost*: the float64 sum, left to right and with no fused multiply-add, of each
feature's term (for Chebyshev, the largest). The distance is the cost's root, taken only for output.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from mr_algos.arrays import Floats
from mr_algos.compiled import inline
from mr_algos.errors import DataError
from mr_algos.lanes import if_less
from mr_algos.options import MetricName

_MOST_MULTIPLICATIONS = 16

# Each norm is a type of its own, so that a kernel is compiled for it and does not branch on it.
# `add_term` takes floats or Lanes.


class Euclidean(NamedTuple):
    p: float = 2.0

    def add_term(self, total: Any, difference: Any) -> Any:
        return total + difference * difference


class Manhattan(NamedTuple):
    p: float = 1.0

    def add_term(self, total: Any, difference: Any) -> Any:
        return total + abs(difference)


class Chebyshev(NamedTuple):
    p: float = 1.0  # its cost is its distance

    def add_term(self, total: Any, difference: Any) -> Any:
        return if_less(total, abs(difference), abs(difference), total)


class Minkowski(NamedTuple):
    p: float

    def add_term(self, total: Any, difference: Any) -> Any:
        size = term = abs(difference)
        if self.p > _MOST_MULTIPLICATIONS or self.p != int(self.p):
            return total + size**self.p
        for _ in range(int(self.p) - 1):
            term = term * size
        return total + term


Norm = Euclidean | Manhattan | Chebyshev | Minkowski


def add_term(self: Norm, total: Any, difference: Any) -> Any:
    """A running cost with one more feature's difference in it."""
    return self.add_term(total, difference)


overload(add_term, strict=False, jit_options={"forceinline": True})(
    lambda self, total, difference: self.instance_class.add_term
)


@inline
def cost_between(norm: Norm, a: Floats, row_a: int, b: Floats, row_b: int) -> float:
    """The cost between a[row_a] and b[row_b]."""
    total = 0.0
    for feature in range(a.shape[1]):
        total = add_term(norm, total, a[row_a, feature] - b[row_b, feature])
    return total


def root(norm: Norm, costs: Floats) -> Floats:
    """Costs as lengths, which obey the triangle inequality."""
    return np.sqrt(costs) if norm.p == 2 else costs if norm.p == 1 else costs ** (1 / norm.p)


@dataclass(frozen=True)
class Metric:
    """A metric by name. Cosine distance is half the Euclidean cost between rows of unit length."""

    name: MetricName = "euclidean"
    p: float | None = None

    @property
    def norm(self) -> Norm:
        p = {"manhattan": 1, "chebyshev": math.inf, "minkowski": self.p or 2}.get(self.name, 2)
        special: dict[float, Norm] = {1: Manhattan(), 2: Euclidean(), math.inf: Chebyshev()}
        return special.get(p, Minkowski(float(p)))

    def distances(self, costs: Floats) -> Floats:
        return costs / 2 if self.name == "cosine" else root(self.norm, costs)

    def inertias(self, costs: Floats) -> Floats:
        """Each row's part of the inertia: its squared distance, or for cosine the distance itself."""
        if self.name == "cosine":
            return self.distances(costs)
        return costs if self.norm.p == 2 else self.distances(costs) ** 2

    def check(self, costs: Floats) -> None:
        """Refuse costs that a high power has taken beyond a float64, where all would tie."""
        if isinstance(self.norm, Minkowski) and not np.isfinite(costs).all():
            raise DataError(f"distances overflow at --p {self.p:g}; use --scale, a lower --p or --metric chebyshev")
