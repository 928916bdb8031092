"""The search for few columns: a k-d tree, all in float64.

A box's cost from a query is summed just as a row's is, from differences that are no larger. Rounding
keeps order, so it is a lower bound on the cost of every row in the box, with no allowance needed.
"""

from typing import NamedTuple

import numpy as np

from mr_algos.arrays import Floats, Ints
from mr_algos.compiled import inline, kernel
from mr_algos.distances import Norm, add_term
from mr_algos.knn.lists import Groups, Lists, clear, offer
from mr_algos.parallel import parallel_map, slices

_LEAF_ROWS = 24
_MAX_DEPTH = 200
_QUERIES_PER_THREAD = 4096
_ORDERING_ROWS = 256  # queries are put in the order of the boxes of about this size that hold them

# A tuple as long as a row. Its length is part of its type, so loops over the columns are unrolled.
Width = tuple[int, ...]


class _Nodes(NamedTuple):
    """Node i covers rows[spans[i, 0]:spans[i, 1]]. Its children are children[i] and the node after."""

    spans: Ints
    children: Ints  # 0 for a leaf, and -1 for a leaf of equal rows
    axes: Ints
    cuts: Floats
    boxes: Floats  # nodes x (lows, highs) x columns


@inline
def _fit_box(width: Width, rows: Floats, nodes: _Nodes, node: int) -> int:
    """Fit a node's box to its rows. Returns its longest axis, or -1 if the rows are all equal."""
    axis, longest = -1, 0.0
    for column in range(len(width)):
        low, high = np.inf, -np.inf
        for row in range(np.uint64(nodes.spans[node, 0]), np.uint64(nodes.spans[node, 1])):
            value = rows[row, column]
            low, high = value if value < low else low, value if value > high else high
        nodes.boxes[node, 0, column], nodes.boxes[node, 1, column] = low, high
        if high - low > longest:
            axis, longest = column, high - low
    return axis


@inline
def _choose_cut(rows: Floats, nodes: _Nodes, node: int, axis: int, depth: int) -> float:
    """A value above the lowest: the middle of the box, or at times a row's own, which copes with skew."""
    low, high = nodes.boxes[node, 0, axis], nodes.boxes[node, 1, axis]
    cut = low + (high - low) / 2
    if depth > 30 and depth % 2:
        cut = rows[(nodes.spans[node, 0] + nodes.spans[node, 1]) // 2, axis]
    return float(cut if cut > low else high)


@kernel
def _build(
    width: Width, rows: Floats, numbers: Ints, spare: Floats, spare_numbers: Ints, nodes: _Nodes, stack: Ints
) -> None:
    nodes.spans[0, 0], nodes.spans[0, 1], stack[0, 0], stack[0, 1] = 0, len(rows), 0, 0
    count = waiting = 1
    while waiting:
        waiting -= 1
        node, depth = stack[waiting, 0], stack[waiting, 1]
        start, end = nodes.spans[node, 0], nodes.spans[node, 1]
        axis = _fit_box(width, rows, nodes, node)
        if axis < 0 or end - start <= _LEAF_ROWS or depth == _MAX_DEPTH:
            nodes.children[node] = min(axis, 0)
            continue
        cut = _choose_cut(rows, nodes, node, axis, depth)
        # A stable partition with no branch: each row is written to both sides, and one side keeps it.
        left, right = np.uint64(start), np.uint64(0)
        for row in range(np.uint64(start), np.uint64(end)):
            below = np.uint64(rows[row, axis] < cut)
            for column in range(len(width)):
                rows[left, column] = spare[right, column] = rows[row, column]
            numbers[left] = spare_numbers[right] = numbers[row]
            left, right = left + below, right + np.uint64(1) - below
        for row in range(right):
            for column in range(len(width)):
                rows[left + row, column] = spare[row, column]
            numbers[left + row] = spare_numbers[row]
        nodes.children[node], nodes.axes[node], nodes.cuts[node] = count, axis, cut
        nodes.spans[count, 0], nodes.spans[count, 1] = start, left
        nodes.spans[count + 1, 0], nodes.spans[count + 1, 1] = left, end
        for child in (count + 1, count):
            stack[waiting, 0], stack[waiting, 1] = child, depth + 1
            waiting += 1
        count += 2


@kernel
def _locate(nodes: _Nodes, queries: Floats, places: Ints) -> None:
    """Pack each query's index under the first row of its box, so that sorting puts near queries together."""
    for query in range(len(queries)):
        node = 0
        while nodes.children[node] > 0 and nodes.spans[node, 1] - nodes.spans[node, 0] > _ORDERING_ROWS:
            node = nodes.children[node] + (queries[query, nodes.axes[node]] >= nodes.cuts[node])
        places[query] += nodes.spans[node, 0] << 32


@inline
def _box_cost(norm: Norm, width: Width, boxes: Floats, node: int, queries: Floats, query: int) -> float:
    total, at, own = 0.0, np.uint64(node), np.uint64(query)
    for column in range(len(width)):
        value, low, high = queries[own, column], boxes[at, 0, column], boxes[at, 1, column]
        inside = value if value > low else low
        total = add_term(norm, total, value - (inside if inside < high else high))
    return total


@kernel
def _search(
    norm: Norm, width: Width, rows: Floats, numbers: Ints, nodes: _Nodes,
    queries: Floats, order: Ints, groups: Groups, lists: Lists, stack: Ints, bounds: Floats,
) -> None:  # fmt: skip
    children, spans, boxes = nodes.children, nodes.spans, nodes.boxes
    last = lists.costs.shape[1] - 1
    for query in order:
        clear(lists, query)
        stack[0], bounds[0], waiting, limit = 0, 0.0, 1, np.inf
        while waiting:
            waiting -= 1
            node, bound = stack[waiting], bounds[waiting]
            while bound <= limit and children[node] > 0:
                left = children[node]
                to_left = _box_cost(norm, width, boxes, left, queries, query)
                to_right = _box_cost(norm, width, boxes, left + 1, queries, query)
                go_right = to_right < to_left
                node, bound = left + go_right, to_right if go_right else to_left
                stack[waiting], bounds[waiting] = left + 1 - go_right, to_left if go_right else to_right
                waiting += 1
            if bound > limit:
                continue
            for row in range(np.uint64(spans[node, 0]), np.uint64(spans[node, 1])):
                cost = 0.0
                for column in range(len(width)):
                    cost = add_term(norm, cost, queries[np.uint64(query), column] - rows[row, column])
                if cost <= limit:
                    if not offer(lists, groups, query, cost, numbers[row]) and children[node] < 0:
                        break  # the rest are equal rows that come later
                    limit = lists.costs[query, last]


class Tree:
    """A k-d tree over training rows."""

    def __init__(self, rows: Floats, norm: Norm) -> None:
        count, columns = rows.shape
        self.norm, self.width = norm, (0,) * columns
        self.rows, self.numbers = rows.copy(), np.arange(count)
        # Room for the worst case. Pages that are never written cost nothing.
        spans, (children, axes) = np.empty((2 * count, 2), np.int64), np.empty((2, 2 * count), np.int64)
        self.nodes = _Nodes(spans, children, axes, np.empty(2 * count), np.empty((2 * count, 2, columns)))
        spare, stack = np.empty((count + 1, columns)), np.empty((_MAX_DEPTH + 2, 2), np.int64)
        _build(self.width, self.rows, self.numbers, spare, np.empty(count + 1, np.int64), self.nodes, stack)

    def search(self, queries: Floats, groups: Groups, lists: Lists) -> None:
        order = np.arange(len(queries))
        _locate(self.nodes, queries, order)
        order.sort()
        order &= 0xFFFF_FFFF

        def search(part: slice) -> None:
            stack, bounds = np.empty(_MAX_DEPTH + 2, np.int64), np.empty(_MAX_DEPTH + 2)
            index = self.norm, self.width, self.rows, self.numbers, self.nodes
            _search(*index, queries, order[part], groups, lists, stack, bounds)

        parallel_map(search, slices(len(queries), _QUERIES_PER_THREAD))
