"""Lloyd's iteration on rows that one task holds: a sample, or the rows nearest a boundary."""

from typing import NamedTuple

import numpy as np

from mr_algos.arrays import Floats, Ints
from mr_algos.compiled import kernel
from mr_algos.distances import root
from mr_algos.kmeans.points import Points, Space
from mr_algos.nearest import Nearest

_MOST_ITERATIONS = 300


class Clusters(NamedTuple):
    """Running totals. Each cluster's sum is taken from its origin, so that a large offset costs no precision."""

    origins: Floats
    sums: Floats
    weights: Floats
    counts: Ints

    @classmethod
    def empty(cls, origins: Floats) -> "Clusters":
        return cls(origins, np.zeros(origins.shape), np.zeros(len(origins)), np.zeros(len(origins), np.int64))


class Settled(NamedTuple):
    centres: Floats
    owners: Ints  # the clusters of which the centres are the means
    still: bool  # whether no row would change cluster
    at_first: Nearest  # with the centres as they were given


@kernel
def _reassign(points: Points, chosen: Ints, new_owners: Ints, owners: Ints, clusters: Clusters) -> int:
    """Give the chosen rows their new owners, and say how many changed. An owner of -1 is none."""
    origins, sums, weights, counts = clusters
    changed = 0
    for index in range(len(chosen)):
        row = chosen[index]
        if owners[row] != new_owners[index]:
            for cluster, sign in ((owners[row], -1), (new_owners[index], 1)):
                if cluster >= 0:
                    weight = sign * points.weights[row]
                    total, values, origin = sums[cluster], points.rows[row], origins[cluster]
                    for feature in range(len(total)):
                        total[feature] += weight * (values[feature] - origin[feature])
                    weights[cluster] += weight
                    counts[cluster] += sign
            owners[row] = new_owners[index]
            changed += 1
    return changed


def settle(space: Space, points: Points, centres: Floats, least_gain: float, held: Clusters | None = None) -> Settled:
    """Iterate until no row changes cluster, or an iteration's move gains at most `least_gain` of inertia.

    `held` has the totals of a whole table of which these are some rows; its other rows stay where they are.
    A row is looked at again only when the centres have moved far enough to close its gap (Hamerly, 2010).
    """
    norm, clusters = space.metric.norm, held or Clusters.empty(centres)
    owners, gaps = np.full(len(points.rows), -1), np.zeros(len(points.rows))
    at_first = space.nearest(points.rows, centres)
    for iteration in range(_MOST_ITERATIONS):
        doubtful = np.flatnonzero(gaps <= 0)
        if not iteration:
            found = at_first
        elif 2 * len(doubtful) > len(gaps):
            doubtful, found = np.arange(len(gaps)), space.nearest(points.rows, centres)
        else:
            found = space.nearest(points.rows.take(doubtful, axis=0), centres)
        gaps[doubtful] = root(norm, found.second_costs) - root(norm, found.costs)
        if held and not iteration:
            owners = found.centres.copy()
        elif not _reassign(points, doubtful, found.centres, owners, clusters):
            return Settled(centres, owners, True, at_first)
        filled = (clusters.counts > 0) & (clusters.weights > 0)
        means = clusters.origins + clusters.sums / np.where(filled, clusters.weights, 1)[:, None]
        before, centres = centres, np.where(filled[:, None], space.project(means), centres)
        costs = space.costs_between(before, centres)
        if (clusters.weights * space.metric.inertias(costs)).sum() < least_gain:
            break
        moves = root(norm, costs)
        gaps -= (moves + moves.max()).take(owners)
    return Settled(centres, owners, False, at_first)
