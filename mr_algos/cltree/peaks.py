"""Grouping rows by the peaks of their density, which follows curves that boxes can only step along.

Density comes from the distances to a row's nearest neighbours. Rows are flooded from the densest down,
and two hills that meet become one unless both stand clear of the saddle between them.
"""

import math

import numpy as np

from mr_algos.arrays import Floats, Ints
from mr_algos.cltree.histograms import MOST_BINS, valley
from mr_algos.compiled import inline, kernel
from mr_algos.parallel import parallel_map, slices

NEIGHBOURS_PER_CUBE_ROOT = 2.0
MOST_NEIGHBOURS = 50
# A hill's mean log density must exceed its saddle's by this, times ln(rows) / sqrt(neighbours): the
# estimate's error falls with the neighbours, and the number of chance hills grows with the rows.
PROMINENCE = 0.29
CHANCE_ROWS = 5000  # beyond this the bar stops rising, or it would pass the height of real hills
ROWS_PER_TASK = 2000


def neighbour_count(rows: int) -> int:
    return min(int(NEIGHBOURS_PER_CUBE_ROOT * rows ** (1 / 3)), MOST_NEIGHBOURS, rows - 1)


def group_by_peaks(points: Floats, smallest: float) -> Ints:
    """Each row's hill, numbered from 0. Hills of under `smallest` rows join whatever they meet."""
    rows, axes = points.shape
    count = neighbour_count(rows)
    order = np.argsort(points[:, 0], kind="stable")
    points = np.ascontiguousarray(points[order])
    neighbours, distances = np.empty((rows, count), np.int64), np.empty((rows, count))

    def search(part: slice) -> None:
        _find_neighbours(points, part.start, neighbours[part], distances[part])

    parallel_map(search, slices(rows, ROWS_PER_TASK))
    density = -axes / 2 * np.log(distances.sum(axis=1))
    parents, sizes, totals = np.full(rows, -1), np.zeros(rows), np.zeros(rows)
    prominence = PROMINENCE * math.log(min(rows, CHANCE_ROWS)) / math.sqrt(count)
    densest_first = np.argsort(-density, kind="stable")
    _flood(densest_first, density, neighbours, prominence, float(smallest), parents, sizes, totals)
    hills = np.empty(rows, np.int64)
    hills[order] = np.unique(parents, return_inverse=True)[1]
    return hills


def group_by_valleys(values: Floats) -> Ints:
    """Each value's hill along a line, which is parted at every valley of its histogram that chance cannot make."""
    edges, waiting = [], [values]
    while waiting:
        part = waiting.pop()
        bins = min(int(2 * math.sqrt(len(part))), MOST_BINS)
        counts, places = np.histogram(part, bins)
        histogram = np.append(0.0, counts.cumsum()), np.linspace(0, 1, bins + 1), bins
        if edge := valley(*histogram, 2 * math.log(len(values)), np.zeros((2, bins + 1)))[1]:
            edges.append(places[edge])
            waiting += part[part < places[edge]], part[part >= places[edge]]
    return np.searchsorted(np.sort(edges), values, side="right")


@kernel
def _find_neighbours(points: Floats, first: int, neighbours: Ints, distances: Floats) -> None:
    """The nearest others of rows `first` onwards, with squared distances. Rows are sorted by column 0."""
    count = neighbours.shape[1]
    for query in range(len(neighbours)):
        row, found, furthest = first + query, 0, math.inf
        for step in range(1, len(points)):
            in_reach = False
            for other in (row - step, row + step):
                if not 0 <= other < len(points) or (points[row, 0] - points[other, 0]) ** 2 >= furthest:
                    continue
                in_reach, distance = True, 0.0
                for axis in range(points.shape[1]):
                    distance += (points[row, axis] - points[other, axis]) ** 2
                if distance < furthest:
                    found = min(found + 1, count)
                    place = found - 1
                    while place > 0 and distances[query, place - 1] > distance:
                        distances[query, place] = distances[query, place - 1]
                        neighbours[query, place] = neighbours[query, place - 1]
                        place -= 1
                    distances[query, place], neighbours[query, place] = distance, other
                    if found == count:
                        furthest = distances[query, count - 1]
            if not in_reach:
                break


@inline
def _summit(parents: Ints, row: int) -> int:
    while parents[row] != row:
        parents[row] = parents[parents[row]]
        row = parents[row]
    return row


@kernel
def _flood(
    order: Ints, density: Floats, neighbours: Ints, prominence: float, smallest: float,
    parents: Ints, sizes: Floats, totals: Floats,
) -> None:  # fmt: skip
    """Set each row's parent to the summit of its hill. A row joins its nearest denser neighbour."""
    for row in order:
        home = row
        for neighbour in neighbours[row]:
            if parents[neighbour] < 0:
                continue
            other = _summit(parents, neighbour)
            if home == row:
                home = other
            elif other != home:
                height = min(totals[home] / sizes[home], totals[other] / sizes[other]) - density[row]
                if height < prominence or min(sizes[home], sizes[other]) < smallest:
                    parents[other] = home
                    sizes[home] += sizes[other]
                    totals[home] += totals[other]
        parents[row] = home
        sizes[home] += 1
        totals[home] += density[row]
    for row in order:
        parents[row] = _summit(parents, row)
