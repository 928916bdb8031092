"""How many rows K-Means holds at a time, and how hard it works on them.

These decide the answer, so they depend on the table's shape and on k, and never on the machine or --memory.
"""

_MOST_CELLS = 3_000_000
_FAR_CELLS = 200_000
_BOOKKEEPING = 8  # cells for each kept row: its hash, copies and rank, and room to sort them


def sample_rows(k: int, columns: int) -> int:
    return max(min(max(600 * k, 30_000), _MOST_CELLS // columns), 4 * k)


def restarts(k: int) -> int:
    """Among many centres, luck evens out and starts differ little."""
    return 4 if k <= 200 else 2


def swap_rounds(rows: int, sampled: int, k: int, columns: int) -> int:
    """Swapping may cost a few hundredths of a second, or about as much as two passes over the table."""
    cost_of_row = k * (columns + 1) + 8 * columns + 100
    return min(max(3_000_000_000 // cost_of_row, 2 * rows) // (40 * sampled) + 2, 24)


def edge_rows(rows: int, k: int, columns: int, sets: int) -> int:
    """How many rows near a boundary a pass keeps, for each of this many sets of centres."""
    wanted = max(rows // 10, 100 * k, _MOST_CELLS // 10 // columns)
    return max(min(wanted, _MOST_CELLS // ((columns + _BOOKKEEPING) * sets)), 1) if k > 1 else 0


def far_rows(k: int, columns: int) -> int:
    """How many of the farthest rows the first pass keeps. Later ones keep k, for empty clusters."""
    return max(min(1000, _FAR_CELLS // columns), k)
