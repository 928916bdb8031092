"""What a pass gathers against one set of centres, and how the centres then move."""

from copy import copy
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mr_algos.arrays import Floats, Ints
from mr_algos.distances import Euclidean
from mr_algos.errors import DataError
from mr_algos.kmeans.lloyd import Clusters, settle
from mr_algos.kmeans.points import Points, Space, sampled_points, with_weights
from mr_algos.sampling import Keeper, Sample
from mr_algos.sums import Sums, exact_products


@dataclass(frozen=True)
class Totals:
    """Each cluster's rows, their weight and their weighted sum, all exact."""

    counts: Ints
    weights: Sums
    sums: Sums

    @classmethod
    def of(cls, rows: Floats, weights: Floats | None, owners: Ints, k: int, copies: Ints | None = None) -> "Totals":
        counts = np.bincount(owners, copies, k).astype(np.int64)
        if weights is None:
            return cls(counts, Sums.of(counts.astype(np.float64), np.arange(k), k), Sums.of(rows, owners, k))
        if (np.abs(weights) == 1).all():  # these products need no rounding
            return cls(counts, Sums.of(weights, owners, k), Sums.of(rows * weights[:, None], owners, k))
        return cls(counts, Sums.of(weights, owners, k), exact_products(rows, weights[:, None], owners, k))

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(self.counts + other.counts, self.weights + other.weights, self.sums + other.sums)

    def moved(self, points: Points, copies: Ints, sources: Ints, targets: Ints) -> "Totals":
        """The totals once these rows have gone from one cluster to another."""
        k = len(self.counts)
        gone = Totals.of(points.rows, -points.weights, sources, k, -copies)
        return self + gone + Totals.of(points.rows, points.weights, targets, k, copies)

    def means(self, otherwise: Floats) -> Floats:
        means = self.sums.over(self.weights)
        return np.where((self.counts > 0)[:, None] & ~np.isnan(means), means, otherwise)


class Request(NamedTuple):
    """Centres, and which rows a pass is to keep beside the totals."""

    centres: Floats
    far_rows: int  # this many, farthest from their centres
    edge_rows: int = 0  # at most this many, nearest a boundary
    widest_gap: float = np.inf  # and none whose two lowest costs are further apart than this


class Move(NamedTuple):
    """One pass's work on one set of centres."""

    before: Floats
    inertia: float  # of `before`
    weights: Floats  # of its clusters
    far: Points  # the rows that it serves worst
    centres: Floats
    counts: Ints  # of the rows that the new centres are the means of
    gain: float  # the fall in inertia. For metrics whose inertia a mean does not minimise, the size of the move.
    still: bool  # whether another pass would change nothing
    refilled: bool  # whether an empty cluster took a row


class Census:
    """Gathers rows in any order and grouping, with the same result."""

    def __init__(self, space: Space, request: Request, weighted: bool, random_seed: int) -> None:
        self.space, self.request = space, request
        k, columns = request.centres.shape
        self.totals = Totals.of(np.empty((0, columns)), None, np.empty(0, np.int64), k)
        self.inertia = Sums.of(np.empty(0))
        self.far = Keeper(request.far_rows, columns + weighted, random_seed, -np.finfo(np.float64).smallest_subnormal)
        self.edge = Keeper(request.edge_rows, columns + weighted, random_seed, request.widest_gap)

    def add(self, rows: Floats, weights: Floats | None) -> None:
        """Take prepared rows, whose weights are above 0."""
        centres = self.request.centres
        owners, costs, second_costs = self.space.nearest(rows, centres)
        self.totals += Totals.of(rows, weights, owners, len(centres))
        inertias = self.space.metric.inertias(costs)
        self.inertia += Sums.total(inertias if weights is None else inertias * weights)
        rows = with_weights(rows, weights)
        self.far.offer(rows, -costs)
        if self.request.edge_rows:
            self.edge.offer(rows, second_costs - costs)

    def trimmed(self) -> "Census":
        """Let go of the rows that are held but will not be kept."""
        self.far.sample(), self.edge.sample()
        return self

    def merged(self, other: "Census") -> "Census":
        """A new census of both, since one may have been sent to several reducers."""
        both = copy(self)
        both.totals, both.inertia = self.totals + other.totals, self.inertia + other.inertia
        both.far, both.edge = copy(self.far), copy(self.edge)
        both.far.merge(other.far.sample())
        both.edge.merge(other.edge.sample())
        return both

    def move(self, tolerance: float) -> Move:
        """Take each centre to the mean of its rows, after any changes of cluster that the kept rows show."""
        space, before = self.space, self.request.centres
        if not self.totals.counts.any():
            raise DataError("every weight is 0; check --weight")
        inertia, weights = float(self.inertia.floats()[0, 0]), self.totals.weights.floats()[:, 0]
        far, edge = self.far.sample(), self.edge.sample()
        totals, loss, still = self._refilled(far), 0.0, False
        refilled = totals is not self.totals
        if len(edge.rows) and not refilled:
            totals, loss, still = self._settled(edge, weights, tolerance * inertia)
        means = totals.means(before)
        centres = np.where((totals.counts > 0)[:, None], space.project(means), before)
        masses = totals.weights.floats()[:, 0]
        if space.metric.name == "cosine":
            masses *= np.sqrt(space.costs_between(means, 0 * means))
        gain = float((masses * space.metric.inertias(space.costs_between(before, centres))).sum())
        gain -= loss * isinstance(space.metric.norm, Euclidean)
        still = (still and bool(totals.counts.all())) or np.array_equal(before, centres)
        far_points = sampled_points(far, before.shape[1])
        return Move(before, inertia, weights, far_points, centres, totals.counts, gain, still, refilled)

    def _refilled(self, far: Sample) -> Totals:
        """Give each empty cluster the farthest row whose own cluster can spare it."""
        centres, counts = self.request.centres, self.totals.counts.copy()
        empty = np.flatnonzero(counts == 0)
        if not len(empty):
            return self.totals
        points = sampled_points(far, centres.shape[1])
        taken: list[int] = []
        owners = self.space.nearest(points.rows, centres).centres
        for row in far.ranks.argsort(kind="stable"):
            if len(taken) < len(empty) and counts[owners[row]] > far.copies[row]:
                counts[owners[row]] -= far.copies[row]
                taken.append(row)
        if not taken:
            return self.totals
        rows = np.array(taken)
        return self.totals.moved(points.take(rows), far.copies[rows], owners[rows], empty[: len(rows)])

    def _settled(self, edge: Sample, weights: Floats, tolerance: float) -> tuple[Totals, float, bool]:
        """Iterate on the rows near a boundary, with all others held in their clusters.

        Returns the new totals, what the changes of cluster would cost if the centres stayed, and whether
        every row of the table is now with its nearest centre.
        """
        space, centres, totals = self.space, self.request.centres, self.totals
        points = sampled_points(edge, centres.shape[1])
        is_whole = bool(edge.copies.sum() == totals.counts.sum())
        held = Clusters(
            centres, (totals.means(centres) - centres) * weights[:, None], weights.copy(), totals.counts + 0
        )
        found = settle(space, points, centres, 0 if is_whole else tolerance / 200, held)
        owners, costs, _ = found.at_first
        changed = np.flatnonzero(owners != found.owners)
        points, targets, inertias = points.take(changed), found.owners[changed], space.metric.inertias
        loss = points.total(inertias(space.costs_between(points.rows, centres[targets])) - inertias(costs[changed]))
        return totals.moved(points, edge.copies[changed], owners[changed], targets), loss, is_whole and found.still
