"""Which leaves touch. Two do if they abut along one axis and overlap along the rest; disjoint sets abut."""

from typing import NamedTuple

import numpy as np

from mr_algos.arrays import Floats, Ints, Mask
from mr_algos.cltree.grid import Grid
from mr_algos.cltree.tree import Region, Tree
from mr_algos.compiled import inline, kernel
from mr_algos.lanes import if_less

_NOT_YET = -1


class Contacts(NamedTuple):
    """Some leaves that touch one, the share of its face that each covers, and the axis crossed."""

    leaves: Ints
    covers: Floats
    axes: Ints


class _Nodes(NamedTuple):
    """For each node of the tree."""

    cuts: Ints  # as in `Tree.tables`
    first_ranks: Ints  # the lowest rank among its leaves
    spans: Ints  # its cells (low, high) along the axis that its parent cuts
    allowed: Mask  # and its categories there


class ContactFinder:
    """Walks the tree for the leaves of lower rank that touch a leaf, reusing its arrays from call to call."""

    def __init__(self, grid: Grid, tree: Tree, regions: list[Region], ranks: Ints) -> None:
        """`regions` are those of all the nodes."""
        count = len(tree.cuts)
        first_ranks, axes = ranks[tree.first_leaf].tolist(), [0] * count
        for node in reversed(range(count)):
            if cut := tree.cuts[node]:
                right = tree.right_child[node]
                first_ranks[node] = min(first_ranks[node + 1], first_ranks[right])
                axes[node + 1] = axes[right] = cut.axis
        spans = [(region.low[axis], region.high[axis]) for region, axis in zip(regions, axes, strict=True)]
        allowed = [region.allowed[axis] for region, axis in zip(regions, axes, strict=True)]
        self._nodes = _Nodes(tree.tables[0], np.array(first_ranks), np.array(spans), np.array(allowed))
        self._shares, self._ranks = grid.shares, ranks
        self._regions = tree.of_leaves(regions)
        self._waiting, self._found = (
            Contacts(np.empty(count, np.int64), np.empty(count), np.empty(count, np.int64)) for _ in range(2)
        )

    def of(self, leaf: int) -> Contacts:
        """The contacts of a leaf. The next call overwrites them."""
        leaves, covers, axes = self._found
        own = *self._regions[leaf], int(self._ranks[leaf]), self._shares
        count = _walk(*own, *self._nodes, *self._waiting, *self._found)
        return Contacts(leaves[:count], covers[:count], axes[:count])


@inline
def _shared_width(first: Mask, second: Mask, shares: Floats) -> float:
    width = 0.0
    for category in range(len(shares)):
        width += shares[category] if first[category] and second[category] else 0.0
    return width


@kernel
def _walk(
    low: Ints, high: Ints, own: Mask, rank: int, shares: Floats,
    cuts: Ints, first_ranks: Ints, spans: Ints, allowed: Mask,
    nodes: Ints, node_covers: Floats, crossings: Ints, leaves: Ints, covers: Floats, axes: Ints,
) -> int:  # fmt: skip
    """A node holds the leaf until a face is crossed. From then on, each cut divides its cover of that face.

    Each child is written to both lists and counted in one or neither, since a branch could not be predicted.
    """
    count, place, held = 0, 0, int(cuts[0, 0] >= 0)
    nodes[0], node_covers[0], crossings[0] = 0, 1.0, _NOT_YET
    while place < held:
        node, cover, crossed = np.uint64(nodes[place]), node_covers[place], crossings[place]
        axis, edge, left, right = cuts[node, 0], cuts[node, 1], node + np.uint64(1), np.uint64(cuts[node, 2])
        place += 1
        if edge == 0:
            on_left = _shared_width(own[axis], allowed[left], shares[axis])
            on_right = _shared_width(own[axis], allowed[right], shares[axis])
        else:  # below 0 where there is a gap
            on_left = float(min(high[axis], edge) - max(low[axis], spans[left, 0]))
            on_right = float(min(high[axis], spans[right, 1]) - max(low[axis], edge))
        whole = max(on_left, 0.0) + max(on_right, 0.0)
        for side in range(2):
            child, overlap = right if side else left, on_right if side else on_left
            abuts = (overlap == 0) & ((crossed == _NOT_YET) | (crossed == axis))
            wanted = ((overlap > 0) | abuts) & (first_ranks[child] < rank)
            nodes[held], leaves[count] = child, cuts[child, 2]
            node_covers[held] = covers[count] = cover * if_less(0.0, overlap, overlap / whole, 1.0)
            crossings[held] = axes[count] = axis if abuts else crossed
            held += wanted & (cuts[child, 0] >= 0)
            count += wanted & (cuts[child, 0] < 0)
    return count
