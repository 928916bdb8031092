"""Which dense leaves belong together.

Where distances between rows mean something, the sample's rows find the peaks of density and each leaf
follows its rows (`peaks`). They do not among categories, or for clusters that are narrow along only some of
the axes: there, leaves are grouped by the faces that they share (`faces`).
"""

import numpy as np

from mr_algos.arrays import Floats, Ints, Mask
from mr_algos.cltree.faces import NO_GROUP, fill_basins, group_by_faces
from mr_algos.cltree.grid import MISSING, Cells
from mr_algos.cltree.leaves import Leaves
from mr_algos.cltree.peaks import group_by_peaks, group_by_valleys, neighbour_count
from mr_algos.cltree.settings import FEWEST_ROWS

FEW_AXES = 4  # distances along so few need no weights
MOST_AXES = 64  # of more, those of most weight are kept
PLANE_ROWS, FEWEST_SEARCHED = 50_000, 4000  # the rows that find peaks: fewer as more axes slow the search
MOST_EVEN = 0.3  # distances cannot see clusters that spread evenly along more than this share of the axes
MOST_STRETCH = 4.0  # more, and one axis drowns out the rest
SMALL_TABLE_ROWS = 1000  # its leaves are so coarse that weights learnt from them are a last resort


def group_leaves(leaves: Leaves, axes: Mask, cells: Cells, row_leaves: Ints, smallest: float) -> Ints:
    """Each leaf's group, or NO_GROUP, from the telling `axes` and some rows' cells and leaves."""
    count = int(axes.sum())
    rows = min(len(cells), max(PLANE_ROWS // max(count - 1, 1), FEWEST_SEARCHED))
    smallest_drawn = smallest * min(rows / leaves.total_rows, 1)
    if count == 0 or leaves.grid.categorical[axes].any() or rows < FEWEST_ROWS:
        return group_by_faces(leaves, smallest)
    if rows < leaves.total_rows and smallest_drawn < neighbour_count(rows) / 3:
        return group_by_faces(leaves, smallest)

    # Rows are spread within their cells, and missing numbers within their leaves, so that none coincide.
    cells, row_leaves = cells[:rows, axes], row_leaves[:rows]
    low, sides = leaves.low[:, axes][row_leaves], (leaves.high - leaves.low)[:, axes][row_leaves]
    spread = np.random.default_rng(0).random(cells.shape)
    points = np.where(cells == MISSING, low + spread * sides, cells + spread)
    if count == 1:  # here any chance gap would part a row from its neighbours
        return _vote(leaves, row_leaves, group_by_valleys(points[:, 0]))
    if count > FEW_AXES and _even_share(points, sides, leaves.grid.sizes[axes]) > MOST_EVEN:
        return group_by_faces(leaves, smallest)

    points /= points.std(axis=0)
    if count <= FEW_AXES or leaves.total_rows <= SMALL_TABLE_ROWS:
        hills = group_by_peaks(points, smallest_drawn / 2)
        if count <= FEW_AXES or hills.any():
            return _vote(leaves, row_leaves, hills)
    weighted = _weighted(points, group_by_faces(leaves, smallest)[row_leaves])
    return _vote(leaves, row_leaves, group_by_peaks(weighted, smallest_drawn / 2))


def _even_share(points: Floats, sides: Ints, sizes: Ints) -> float:
    """The share of the rows that lie in wide leaves and form an even layer along an axis; a mean over axes."""
    eighths = np.where(2 * sides > sizes, 8 * points // sizes, -1)
    return float(8 * np.min([(eighths == eighth).mean(axis=0) for eighth in range(8)], axis=0).mean())


def _weighted(points: Floats, groups: Ints) -> Floats:
    """Scale axes of variance 1 by the spread within rough groups, and stretch those that tell the groups apart."""
    groups = np.unique(groups, return_inverse=True)[1]
    means = np.array([np.bincount(groups, column) for column in points.T]) / np.bincount(groups)
    within = np.maximum((points - means.T[groups]).var(axis=0), 1e-12)
    weights = np.minimum(1 / within, MOST_STRETCH) / np.sqrt(within)
    stretched: Floats = (points * weights)[:, np.argsort(-weights, kind="stable")[:MOST_AXES]]
    return stretched


def _vote(leaves: Leaves, row_leaves: Ints, hills: Ints) -> Ints:
    """Give each dense leaf to the hill that holds most of its drawn rows, or failing those, by its faces."""
    votes = np.zeros((len(leaves.rows), hills.max() + 1), np.int32)
    np.add.at(votes, (row_leaves, hills), 1)
    voted = leaves.dense[votes[leaves.dense].any(axis=1)]
    groups = np.full(len(leaves.rows), NO_GROUP)
    groups[voted] = len(groups) + votes[voted].argmax(axis=1)  # clear of the numbers that new basins take
    fill_basins(leaves, groups)
    return groups
