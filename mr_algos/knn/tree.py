"""The search for few columns: a k-d tree, all in float64.

Queries go through it in *squads* of near ones, a query in each lane, so that one branch serves them all.

A box's cost from a query is summed just as a row's is, from differences that are no larger. Rounding
keeps order, so it is a lower bound on the cost of every row in the box, with no allowance needed.
"""

from typing import NamedTuple

import numpy as np

from mr_algos.arrays import Floats, Ints, aligned_zeros
from mr_algos.compiled import inline, kernel
from mr_algos.distances import Norm, add_term
from mr_algos.knn.lists import NO_ROW, Advance, Groups, Lists
from mr_algos.lanes import DOUBLE_LANES, Lanes, at_most, if_less, load, lowest_bit, splat, store
from mr_algos.parallel import parallel_map, slices

_LEAF_ROWS = 40
_MAX_DEPTH = 200
_QUERIES_PER_THREAD = 4096
_LOCATED_AT_ONCE = 32

# A tuple as long as a row. Its length is part of its type, so loops over the columns are unrolled.
Width = tuple[int, ...]


class _Nodes(NamedTuple):
    """Node i covers rows[spans[i, 0]:spans[i, 1]]. Its children are children[i] and the node after."""

    spans: Ints
    children: Ints  # 0 for a leaf, and -1 for a leaf of equal rows
    axes: Ints
    cuts: Floats
    boxes: Floats  # nodes x (lows, highs) x columns


class _Squad(NamedTuple):
    """Room to search for some queries at once. The last axis of all but `stack` is the lanes."""

    features: Floats
    costs: Floats  # the lists, k x lanes
    numbers: Floats  # of the rows in the lists; infinite where there is none yet
    leaves: Ints
    groups: Ints
    barred: Floats  # infinite where the row in hand is of the query's own group, and otherwise 0
    stack: Ints  # nodes to visit; a query's own leaf is written as ~leaf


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
            nodes.children[node], nodes.axes[node] = min(axis, 0), 0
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
def _locate(nodes: _Nodes, queries: Floats, leaves: Ints, places: Ints) -> None:
    """Find each query's leaf. Sorting `places`, which hold its first row and the query, puts near queries together."""
    for first in range(0, len(queries), _LOCATED_AT_ONCE):
        several = range(np.uint64(first), np.uint64(min(first + _LOCATED_AT_ONCE, len(queries))))
        moving = True
        while moving:  # a level at a time, so that no query waits for another's loads
            moving = False
            for query in several:
                node = np.uint64(leaves[query])
                left = nodes.children[node]
                child = left + (queries[query, np.uint64(nodes.axes[node])] >= nodes.cuts[node])
                leaves[query] += (child - leaves[query]) * (left > 0)
                moving |= left > 0
        for query in several:
            places[query] += nodes.spans[leaves[query], 0] << 32


@inline
def _box_costs(norm: Norm, boxes: Floats, node: int, features: Floats) -> Lanes:
    total, at = splat(0.0), np.uint64(node)
    for column in range(len(features)):
        values = load(features, column * DOUBLE_LANES)
        low, high = splat(boxes[at, 0, column]), splat(boxes[at, 1, column])
        inside = if_less(low, values, values, low)
        total = add_term(norm, total, values - if_less(inside, high, inside, high))
    return total


@inline
def _lead(squad: _Squad, at: int, costs: Lanes, numbers: Lanes) -> Lanes:
    """Negative in the lanes where a row belongs ahead of the one at this offset in the lists."""
    gaps = costs - load(squad.costs, at)
    return if_less(splat(0.0), abs(gaps), gaps, numbers - load(squad.numbers, at))


@inline
def _insert(squad: _Squad, costs: Lanes, numbers: Lanes) -> None:
    """Put a row in the lists where it belongs. From the far end, each entry that it beats moves back."""
    at, zero = squad.costs.size - DOUBLE_LANES, splat(0.0)
    lead = _lead(squad, at, costs, numbers)
    while True:
        cost = if_less(lead, zero, costs, load(squad.costs, at))
        number = if_less(lead, zero, numbers, load(squad.numbers, at))
        ahead = at - DOUBLE_LANES
        if ahead < 0 or (at % (16 * DOUBLE_LANES) == 0 and not at_most(costs, load(squad.costs, ahead))):
            store(squad.costs, at, cost)
            store(squad.numbers, at, number)
            return
        lead = _lead(squad, ahead, costs, numbers)
        store(squad.costs, at, if_less(lead, zero, load(squad.costs, ahead), cost))
        store(squad.numbers, at, if_less(lead, zero, load(squad.numbers, ahead), number))
        at = ahead


@inline
def _scan(norm: Norm, rows: Floats, numbers: Ints, nodes: _Nodes, leaf: int, groups: Groups, squad: _Squad) -> None:
    last = squad.costs.size - DOUBLE_LANES
    for row in range(np.uint64(nodes.spans[leaf, 0]), np.uint64(nodes.spans[leaf, 1])):
        costs = splat(0.0)
        for column in range(rows.shape[1]):
            costs = add_term(norm, costs, load(squad.features, column * DOUBLE_LANES) - splat(rows[row, column]))
        if not at_most(costs, load(squad.costs, last)):
            continue
        number = splat(float(numbers[row]))
        if nodes.children[leaf] < 0 and not at_most(_lead(squad, last, costs, number), splat(0.0)):
            return  # the rest are equal rows that come later
        if len(groups.of_rows):
            group = groups.of_rows[numbers[row]]
            for lane in range(DOUBLE_LANES):
                squad.barred[lane] = np.inf if squad.groups[lane] == group else 0.0
            costs, number = costs + load(squad.barred, 0), number + load(squad.barred, 0)
        _insert(squad, costs, number)


@inline
def _walk(norm: Norm, rows: Floats, numbers: Ints, nodes: _Nodes, groups: Groups, squad: _Squad) -> None:
    """Fill a squad's lists. The queries' own leaves come first, since they shorten the reaches soonest."""
    stack, waiting = squad.stack, 1
    stack[0] = 0
    for leaf in squad.leaves:
        stack[waiting] = ~leaf
        waiting += stack[waiting - 1] != ~leaf
    while waiting:
        waiting -= 1
        node = max(stack[waiting], ~stack[waiting])
        limits = load(squad.costs, squad.costs.size - DOUBLE_LANES)
        reaching = at_most(_box_costs(norm, nodes.boxes, node, squad.features), limits)
        left = nodes.children[node]
        if reaching and left > 0:
            right_first = squad.features[nodes.axes[node], lowest_bit(reaching)] >= nodes.cuts[node]
            stack[waiting], stack[waiting + 1] = left + 1 - right_first, left + right_first
            waiting += 2
        elif reaching:
            scanned = False
            for lane in range(DOUBLE_LANES):
                scanned |= squad.leaves[lane] == stack[waiting]
            if not scanned:
                _scan(norm, rows, numbers, nodes, node, groups, squad)


@kernel
def _search(
    norm: Norm, rows: Floats, numbers: Ints, nodes: _Nodes,
    queries: Floats, leaves: Ints, order: Ints, groups: Groups, lists: Lists, squad: _Squad,
) -> None:  # fmt: skip
    for first in range(0, len(order), DOUBLE_LANES):
        count = min(DOUBLE_LANES, len(order) - first)
        for lane in range(DOUBLE_LANES):
            query = np.uint64(order[first + min(lane, count - 1)])
            for column in range(queries.shape[1]):
                squad.features[column, lane] = queries[query, column]
            squad.leaves[lane] = leaves[query]
            if len(groups.of_rows):
                squad.groups[lane] = groups.of_queries[query]
        for at in range(0, squad.costs.size, DOUBLE_LANES):
            store(squad.costs, at, splat(np.inf))
            store(squad.numbers, at, splat(np.inf))
        _walk(norm, rows, numbers, nodes, groups, squad)
        for lane in range(count):
            query = np.uint64(order[first + lane])
            for place in range(len(squad.costs)):
                number = squad.numbers[place, lane]
                lists.costs[query, place] = squad.costs[place, lane]
                lists.rows[query, place] = int(number) if number < np.inf else NO_ROW


class Tree:
    """A k-d tree over training rows."""

    def __init__(self, rows: Floats, norm: Norm) -> None:
        count, columns = rows.shape
        self.norm, self.rows, self.numbers = norm, rows.copy(), np.arange(count)
        # Room for the worst case. Pages that are never written cost nothing.
        spans, (children, axes) = np.empty((2 * count, 2), np.int64), np.empty((2, 2 * count), np.int64)
        self.nodes = _Nodes(spans, children, axes, np.empty(2 * count), np.empty((2 * count, 2, columns)))
        spare, stack = np.empty((count + 1, columns)), np.empty((_MAX_DEPTH + 2, 2), np.int64)
        _build((0,) * columns, self.rows, self.numbers, spare, np.empty(count + 1, np.int64), self.nodes, stack)

    def search(self, queries: Floats, groups: Groups, lists: Lists, advance: Advance) -> None:
        leaves, order = np.zeros(len(queries), np.int64), np.arange(len(queries))
        parts = slices(len(queries), _QUERIES_PER_THREAD)
        parallel_map(lambda part: _locate(self.nodes, queries[part], leaves[part], order[part]), parts)
        order.sort()
        order &= 0xFFFF_FFFF

        def search(part: slice) -> None:
            k = lists.costs.shape[1]
            features, costs, numbers = (aligned_zeros((size, DOUBLE_LANES)) for size in (queries.shape[1], k, k))
            own, of_lanes, stack = (np.empty(n, np.int64) for n in (DOUBLE_LANES, DOUBLE_LANES, 2 * _MAX_DEPTH))
            squad = _Squad(features, costs, numbers, own, of_lanes, np.empty(DOUBLE_LANES), stack)
            _search(self.norm, self.rows, self.numbers, self.nodes, queries, leaves, order[part], groups, lists, squad)
            advance(part.stop - part.start)

        parallel_map(search, parts)
