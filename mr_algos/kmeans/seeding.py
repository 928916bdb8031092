"""Seeds: from the columns' ranges, or the best centres that can be found for a sample."""

import math
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from mr_algos.arrays import Floats
from mr_algos.kmeans.lloyd import settle
from mr_algos.kmeans.points import Points, Space
from mr_algos.nearest import cost_table
from mr_algos.parallel import parallel_map

# Shares of the inertia: the gain at which an iteration on the sample is the last, and that a swap must beat.
_ROUGH, _FINE, _WORTH_A_SWAP = 3e-4, 2e-5, 2e-4


class Fit(NamedTuple):
    inertia: float
    centres: Floats


def diagonal_seeds(lows: Floats, highs: Floats, k: int) -> Floats:
    """The midpoints, the maxima and the minima; then the quarters of that diagonal, its eighths, and so on."""
    places = [0.5, 1.0, 0.0]
    for level in range(2, k.bit_length() + 1):
        places += [step / 2**level for step in range(2**level - 1, 0, -2)]
    shares = np.array(places[:k])[:, None]
    seeds: Floats = shares * highs + (1 - shares) * lows
    return seeds


def _draw(chances: Floats, count: int, random: Generator) -> list[int]:
    running = chances.cumsum()
    drawn: list[int] = np.searchsorted(running[:-1], random.random(count) * running[-1], side="right").tolist()
    return drawn


def add_centres(space: Space, points: Points, centres: Floats, count: int, random: Generator, tries: int) -> Floats:
    """Add rows as centres by greedy K-Means++: each is the best of `tries` drawn in proportion to their inertia."""
    metric, columns, chosen = space.metric, np.ascontiguousarray(points.rows.T), []
    inertias = metric.inertias(space.nearest(points.rows, centres).costs) * points.weights
    for _ in range(count):
        drawn = _draw(inertias, tries, random)
        after = metric.inertias(cost_table(points.rows[drawn], columns, metric.norm))
        after *= points.weights
        best = int(np.minimum(after, inertias, out=after).sum(axis=1).argmin())
        chosen.append(drawn[best])
        inertias = after[best]
    return np.vstack([centres, points.rows[chosen]])


def _drop_centres(space: Space, points: Points, centres: Floats, count: int) -> Floats:
    """Drop the centres that would be missed least, but never one together with its nearest neighbour."""
    found, inertias = space.nearest(points.rows, centres), space.metric.inertias
    losses = points.weights * (inertias(found.second_costs) - inertias(found.costs))
    worth = np.bincount(found.centres, losses, len(centres))
    dropped: list[int] = []
    for _ in range(count):
        dropped.append(min(set(range(len(centres))) - set(dropped), key=worth.__getitem__))
        costs = space.costs_between(centres, centres[dropped[-1:]])
        costs[dropped] = np.inf
        worth[costs.argmin()] = np.inf
    return np.delete(centres, dropped, axis=0)


def fitted(space: Space, points: Points, centres: Floats, tolerance: float = _ROUGH) -> Fit:
    centres = settle(space, points, centres, tolerance * space.inertia(points, centres)).centres
    return Fit(space.inertia(points, centres), centres)


def swapped(space: Space, points: Points, fit: Fit, more_centres: Floats) -> Fit:
    """Settle with more centres than are wanted, drop the spare ones, and settle again (Fritzke, 2020)."""
    least_gain = _ROUGH * fit.inertia
    centres = settle(space, points, more_centres, least_gain).centres
    centres = _drop_centres(space, points, centres, len(centres) - len(fit.centres))
    centres = settle(space, points, centres, least_gain).centres
    return Fit(space.inertia(points, centres), centres)


def _tries(k: int) -> int:
    return min(2 + int(math.log(k)), 6)


def _restart(space: Space, points: Points, k: int, greedy: bool, random: Generator) -> Floats:
    if greedy:
        first = points.rows[_draw(points.weights, 1, random)]
        seeds = add_centres(space, points, first, k - 1, random, _tries(k))
    else:
        seeds = points.rows[np.resize(random.random(len(points.rows)).argsort(kind="stable"), k)]
    return fitted(space, points, seeds).centres


def sample_seeds(space: Space, sample: Points, k: int, *, greedy: bool, restarts: int, swaps: int, seed: int) -> Floats:
    """The best of several restarts on part of a sample, improved on all of it by rounds of swapped centres.

    The sample is in random order. Seeds repeat if it has under k distinct rows.
    """
    part = sample.take(slice(max(len(sample.rows) // 4, 20 * k, 2000)))

    def restart(number: int) -> Fit:
        centres = _restart(space, part, k, greedy, np.random.default_rng([seed, k, 0, number]))
        return Fit(space.inertia(sample, centres), centres)

    best = min(parallel_map(restart, range(restarts)), key=lambda fit: fit.inertia)
    return polished(space, sample, fitted(space, sample, best.centres), swaps * greedy, seed)


def polished(space: Space, points: Points, best: Fit, rounds: int, seed: int) -> Floats:
    """Improve centres by rounds of two swaps. A swap moves fewer centres after each round that fails."""
    k = len(best.centres)
    count = math.isqrt(k)

    def swap(number: int) -> Fit:
        random = np.random.default_rng([seed, k, 1, number])
        return swapped(space, points, best, add_centres(space, points, best.centres, count, random, _tries(k)))

    for first in range(0, 2 * rounds if k > 1 else 0, 2):
        found = min(parallel_map(swap, [first, first + 1]), key=lambda fit: fit.inertia)
        if not found.inertia < (1 - _WORTH_A_SWAP) * best.inertia:
            count = max(count // 2, 1)
        best = min(best, found, key=lambda fit: fit.inertia)
    return fitted(space, points, best.centres, _FINE).centres
