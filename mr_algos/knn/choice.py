"""Which index will search soonest. No answer depends on the choice."""

import numpy as np

from mr_algos.arrays import Floats
from mr_algos.distances import Euclidean, Norm
from mr_algos.nearest import cost_table

_FEWEST_QUERIES = 2000  # for fewer, a scan costs less than building the tree
_FEW_COLUMNS = 5
_SMALL_TREE = 8000  # rows x columns; so small a tree wins even if it can prune nothing
# With more columns, a tree still wins if rows spread in few directions, as when units differ, or if most distances tie.
_MOST_COLUMNS, _MOST_DIMENSION, _MOST_TIED_COLUMNS = 16, 4.5, 10
_MOST_ROWS_PER_QUERY = 6
ROOMY_COLUMNS = 8  # up to so many, `row_bytes` has room for a tree
_MOST_WIDE_CELLS = 8_000_000  # beyond them, a tree must be small
_PROBES, _PROBED_ROWS, _NEAR, _FAR = 32, 16_000, 4, 32


def _neighbourhoods_suit_tree(rows: Floats) -> bool:
    """Judge by some rows' nearest in a sample. Along d directions, the rows in a ball grow as its radius to the d."""
    sample = rows[:: len(rows) // _PROBED_ROWS + 1]
    costs = cost_table(sample[:: len(sample) // _PROBES].copy(), sample.T.copy(), Euclidean())
    nearest = np.sort(np.partition(costs, _FAR)[:, : _FAR + 1])
    few_directions = nearest[:, _NEAR] <= nearest[:, _FAR] * (_NEAR / _FAR) ** (2 / _MOST_DIMENSION)
    tied = nearest[:, 1:] == nearest[:, :-1]
    return bool(few_directions.mean() > 0.5 or (tied.mean() > 0.5 and rows.shape[1] <= _MOST_TIED_COLUMNS))


def suits_tree(rows: Floats, norm: Norm, queries: int) -> bool:
    """Whether a k-d tree would be quicker than cells."""
    count, columns = rows.shape
    if queries < _FEWEST_QUERIES or not norm.p.is_integer():  # other powers need a filter
        return False
    if columns <= _FEW_COLUMNS or rows.size <= _SMALL_TREE:
        return True
    has_room = columns <= ROOMY_COLUMNS or (columns <= _MOST_COLUMNS and rows.size <= _MOST_WIDE_CELLS)
    return has_room and count <= _MOST_ROWS_PER_QUERY * queries and _neighbourhoods_suit_tree(rows)
