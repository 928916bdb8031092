"""Each cluster as a naive Bayes model, which gives any row its likeliest cluster."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mr_algos.arrays import Floats, Ints, Mask
from mr_algos.cltree.grid import MISSING, CategoryAxis, Cells, Grid
from mr_algos.compiled import kernel

DIGITS = 6  # enough for a likelihood, and short in SQL


class Profile(NamedTuple):
    """A row's cost, -2 ln(likelihood), is `cost` plus one term for each axis, added left to right.

    A number's `terms` are (mean, weight, offset), for (x - mean) * (x - mean) * weight + offset, or 0 if
    x is missing. A category's are the cost of each of its cells.
    """

    cost: float
    terms: tuple[tuple[float, ...], ...]


def fit_profiles(grid: Grid, features: Floats, cells: Cells, clusters: Ints, count: int) -> tuple[Profile, ...]:
    """Fit a profile to each of `count` clusters of rows within the fences, then one to the rows of none (-1)."""
    clusters, count = np.where(clusters < 0, count, clusters), count + 1
    sizes = np.bincount(clusters, minlength=count)
    terms = []
    for index, axis in enumerate(grid.axes):
        # One imaginary row, spread like the whole table, keeps every estimate defined.
        if isinstance(axis, CategoryAxis):
            seen = np.bincount(clusters * axis.size + cells[:, index], minlength=count * axis.size)
            odds = (seen.reshape(count, axis.size) + axis.shares) / (sizes[:, None] + 1)
            terms.append([_rounded(costs) for costs in (-2 * np.log(odds)).tolist()])
            continue
        known = cells[:, index] != MISSING
        values, owners = features[known, axis.position], clusters[known]
        rows, span = np.bincount(owners, minlength=count), axis.edge(axis.size) - axis.edge(0)
        totals = np.bincount(owners, values, count)
        means = np.where(rows > 0, totals / np.maximum(rows, 1), axis.edge(axis.size / 2))
        squares = np.bincount(owners, (values - means[owners]) ** 2, count) + span**2 / 12 / (rows + 1)
        variances = squares / (rows + 1) + (span / axis.size) ** 2 / 12
        moments = zip(means.tolist(), variances.tolist(), strict=True)
        terms.append([(mean, *_rounded([1 / variance, math.log(variance)])) for mean, variance in moments])
    costs = _rounded((-2 * np.log(sizes + 1)).tolist())
    return tuple(Profile(cost, tuple(own)) for cost, *own in zip(costs, *terms, strict=True))


def _rounded(values: list[float]) -> tuple[float, ...]:
    return tuple(float(f"{value:.{DIGITS}g}") for value in values)


def likeliest(grid: Grid, profiles: Sequence[Profile], features: Floats) -> Ints:
    """The profile of least cost for each row; a tie goes to the first."""
    return _cheapest(grid, profiles, features)[0]


def mean_log_density(grid: Grid, profiles: Sequence[Profile], features: Floats) -> float:
    """How well the profiles describe some rows, against an even spread over the grid."""
    costs, cells = _cheapest(grid, profiles, features)[1], grid.cells(features)
    total = -costs.mean() / 2 - np.logaddexp.reduce([-profile.cost / 2 for profile in profiles])
    for axis, column in zip(grid.axes, cells.T, strict=True):
        if isinstance(axis, CategoryAxis):
            total -= np.log(axis.shares)[column].mean()
        else:
            span = axis.edge(axis.size) - axis.edge(0)
            total += math.log(span / math.sqrt(2 * math.pi)) * (column != MISSING).mean()
    return float(total)


def _cheapest(grid: Grid, profiles: Sequence[Profile], features: Floats) -> tuple[Ints, Floats]:
    terms = np.zeros((len(profiles), len(grid.axes), max(3, grid.shares.shape[1])))
    for cluster, profile in enumerate(profiles):
        for axis, own in enumerate(profile.terms):
            terms[cluster, axis, : len(own)] = own
    cells, values = grid.cells(features), np.ascontiguousarray(features[:, grid.positions], np.float64)
    costs, chosen = np.array([profile.cost for profile in profiles]), np.zeros(len(cells), np.int64)
    least = np.full(len(cells), np.inf)
    _choose_cheapest(values, cells, grid.categorical, costs, terms, chosen, least)
    return chosen, least


@kernel
def _choose_cheapest(
    values: Floats, cells: Cells, categorical: Mask, costs: Floats, terms: Floats, chosen: Ints, least: Floats
) -> None:
    for row in range(len(cells)):
        for cluster in range(len(costs)):
            cost = costs[cluster]
            for axis in range(len(categorical)):
                if categorical[axis]:
                    cost += terms[cluster, axis, cells[row, axis]]
                elif cells[row, axis] != MISSING:
                    gap = values[row, axis] - terms[cluster, axis, 0]
                    cost += gap * gap * terms[cluster, axis, 1] + terms[cluster, axis, 2]
            if cost < least[row]:
                least[row], chosen[row] = cost, cluster
