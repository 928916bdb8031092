"""Mend seeds that a sample misled: it may lack a small, distant group, or make too much of a stray row."""

import numpy as np

from mr_algos.arrays import Floats
from mr_algos.kmeans.census import Move
from mr_algos.kmeans.points import Points, Space
from mr_algos.kmeans.seeding import Fit, add_centres, polished, swapped

_TRIES = 16
_ROUNDS = 3
_WORTH_A_PASS = 2e-3  # as a share of the inertia


def _corrected(space: Space, sample: Points, move: Move) -> Points:
    """The farthest rows as they are, and the rest of the sample weighted to give each cluster its true weight."""
    k, far = len(move.before), space.nearest(move.far.rows, move.before)
    owners, costs, _ = space.nearest(sample.rows, move.before)
    near = costs < far.costs.min()
    sample, owners = sample.take(near), owners[near]
    wanted = np.maximum(move.weights - np.bincount(far.centres, move.far.weights, k), 0)
    weights = sample.weights * wanted[owners] / np.bincount(owners, sample.weights, k)[owners]
    return Points(np.vstack([sample.rows, move.far.rows]), np.append(weights, move.far.weights))


def rescued(space: Space, sample: Points, move: Move, random_seed: int) -> Floats | None:
    """Centres that promise a lower inertia in the light of a full pass, if swaps find any."""
    if len(move.before) == 1 or not len(move.far.rows):
        return None
    points, random = _corrected(space, sample, move), np.random.default_rng(random_seed)
    start = best = Fit(space.inertia(points, move.before), move.before)
    for _ in move.before:
        more = add_centres(space, move.far, best.centres, 1, random, _TRIES)
        found = swapped(space, points, best, add_centres(space, points, more, 1, random, _TRIES // 4))
        if not found.inertia < (1 - _WORTH_A_PASS) * best.inertia:
            break
        best = found
    return None if best is start else polished(space, points, best, _ROUNDS, random_seed)
