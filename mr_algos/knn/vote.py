"""From a query's neighbours to its label, its share of each class, or its mean."""

import numpy as np

from mr_algos.arrays import Array, Floats, Ints
from mr_algos.compiled import kernel

_EQUAL = np.empty((0, 0))


def distance_weights(distances: Floats) -> Floats:
    """1 / distance. Where a query has neighbours at distance 0, they alone count, and equally."""
    with np.errstate(divide="ignore"):
        return np.where(distances[:, :1] == 0, distances == 0, 1 / distances)


@kernel
def _count(
    labels: Array, weights: Floats, divisors: Floats, nearest_wins: bool, ks: Ints,
    votes: Floats, ranks: Ints, winners: Ints,
) -> None:  # fmt: skip
    for query in range(len(labels)):
        winner, best, column, unanimous = labels[query, 0], 0.0, 0, True
        for place in range(ks[-1]):
            unanimous &= labels[query, place] == winner
        if unanimous:
            for each in range(len(ks)):
                winners[each, query] = winner
            continue
        for place in range(ks[-1] - 1, -1, -1):
            label = labels[query, place]
            votes[label], ranks[label] = 0.0, place if nearest_wins else label
        for place in range(ks[-1]):
            label = labels[query, place]
            votes[label] += weights[query, place] if len(weights) else 1.0
            score = votes[label] / divisors[label]
            if (score > best) | ((score == best) & (ranks[label] < ranks[winner])):
                winner, best = label, score
            if place + 1 == ks[column]:
                winners[column, query] = winner
                column += 1


def vote(labels: Array, weights: Floats | None, divisors: Floats, ks: list[int], nearest_wins: bool) -> Ints:
    """The winning class of each query for each of `ks` (ks x queries).

    `labels` and `weights` are queries x k, nearest first. Each class's votes are divided by its divisor.
    A tie goes to the lowest class, or with `nearest_wins` to the tied class that has the nearest neighbour.
    """
    winners = np.empty((len(ks), len(labels)), np.int64)
    room = np.empty(len(divisors)), np.empty(len(divisors), np.int64)
    weights = _EQUAL if weights is None else np.ascontiguousarray(weights)
    _count(np.ascontiguousarray(labels), weights, divisors, nearest_wins, np.array(ks), *room, winners)
    return winners


def shares(labels: Array, weights: Floats | None, divisors: Floats) -> Floats:
    """Each class's share of each query's votes (queries x classes)."""
    cells = (np.arange(len(labels))[:, None] * len(divisors) + labels).ravel()
    totals = np.bincount(cells, None if weights is None else weights.ravel(), len(labels) * len(divisors))
    votes = totals.reshape(-1, len(divisors)) / divisors
    found: Floats = votes / votes.cumsum(axis=1)[:, -1:]  # cumsum adds in one order on every machine
    return found


def means(values: Floats, weights: Floats | None, ks: list[int]) -> Floats:
    """The weighted mean of each query's first k values, for each of `ks` (ks x queries)."""
    weights = np.ones_like(values) if weights is None else weights
    found: Floats = ((values * weights).cumsum(axis=1) / weights.cumsum(axis=1)).T[np.array(ks) - 1]
    return found
