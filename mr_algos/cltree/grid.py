"""The grid that turns each value into a 16-bit cell, so that the tree is grown on integers."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from mr_algos.arrays import Floats, Hashes, Ints
from mr_algos.cltree.settings import Settings
from mr_algos.compiled import inline, kernel

Cells = NDArray[np.uint16]

MISSING = 65_535  # the cell of a missing number
OUTSIDE = 65_534  # the cell of a number beyond its fences
MOST_CELLS = 65_000
MOST_CATEGORIES = 254  # with "missing" and "other", one for each bin of a histogram
STEP_DIGITS = 5  # short edges, yet a step such as 1/3 stays in phase over thousands of cells
EXTREME = 1e150  # spans beyond this, or below its inverse, overflow when squared
UNSEEN_ROWS = 1e-3  # the rows credited to a category that the sample lacks, so that it has some width


@dataclass(frozen=True)
class Sample:
    """Distinct rows (rows x columns) in order of hash, with their copies, from a table of `table_rows`."""

    rows: Floats
    hashes: Hashes
    copies: Ints
    table_rows: int

    @property
    def is_whole(self) -> bool:
        return int(self.copies.sum()) == self.table_rows

    def draw(self, most: int) -> Ints:
        """The positions of at most `most` rows, each repeated in proportion to its copies."""
        passed = self.copies.cumsum()
        total = int(self.copies.sum())
        count = min(most, total)
        return np.searchsorted(passed, np.arange(count) * total // max(count, 1), side="right")


@dataclass(frozen=True)
class NumberAxis:
    """Equal cells along column `position`. Cell c starts at (origin + c * step) / scale, a short decimal."""

    name: str
    position: int
    kind: str
    size: int
    origin: float
    step: float
    scale: float
    low_fence: float
    high_fence: float

    def edge(self, cell: float) -> float:
        return (self.origin + cell * self.step) / self.scale


@dataclass(frozen=True)
class CategoryAxis:
    """A cell for each common category, in order of code, then one for missing and one for any other.

    A cell's width is its share of the rows, so only a link between columns makes a category dense.
    """

    name: str
    position: int
    codes: tuple[float, ...]
    texts: tuple[str, ...]
    shares: tuple[float, ...]

    @property
    def size(self) -> int:
        return len(self.shares)

    @property
    def missing(self) -> int:
        return len(self.codes)

    @property
    def other(self) -> int:
        return len(self.codes) + 1


Axis = NumberAxis | CategoryAxis


@dataclass(frozen=True)
class Grid:
    """An axis for each column that can be cut. `ignored` names the constant and id-like ones."""

    axes: tuple[Axis, ...]
    ignored: tuple[str, ...] = ()

    @cached_property
    def sizes(self) -> Ints:
        return np.array([axis.size for axis in self.axes], np.int64)

    @cached_property
    def positions(self) -> Ints:
        return np.array([axis.position for axis in self.axes], np.int64)

    @cached_property
    def categorical(self) -> NDArray[np.bool_]:
        return np.array([isinstance(axis, CategoryAxis) for axis in self.axes], np.bool_)

    @cached_property
    def shares(self) -> Floats:
        """Each category's width (axes x most categories); zero along number axes."""
        shares = np.zeros((len(self.axes), self.sizes[self.categorical].max(initial=0)))
        for index, axis in enumerate(self.axes):
            if isinstance(axis, CategoryAxis):
                shares[index, : axis.size] = axis.shares
        return shares

    @cached_property
    def _rulers(self) -> tuple[Floats, Floats]:
        rulers, codes = np.zeros((len(self.axes), 6)), np.zeros(self.shares.shape)
        for index, axis in enumerate(self.axes):
            if isinstance(axis, CategoryAxis):
                codes[index, : axis.missing] = axis.codes
            else:
                fences = axis.low_fence, axis.high_fence
                rulers[index] = axis.origin, axis.step, axis.scale, 1 / axis.step, *fences
        return rulers, codes

    def cells(self, features: Floats) -> Cells:
        """The cells (rows x axes) of a block (rows x columns)."""
        if features.ndim != 2 or features.shape[1] <= self.positions.max(initial=-1):
            raise ValueError(f"a block of shape {features.shape} lacks some of the grid's columns")
        cells = np.empty((len(features), len(self.axes)), np.uint16)
        features = np.ascontiguousarray(features, np.float64)
        _fill_cells(features, self.positions, self.categorical, self.sizes, *self._rulers, cells)
        return cells


def build_grid(
    sample: Sample, names: Sequence[str], kinds: Sequence[str], texts: Mapping[float, str], settings: Settings
) -> Grid:
    """Lay a grid over the sample. A kind is "number", "date" or "category"; `texts` names the categories."""
    axes: list[Axis | None] = []
    for position, (name, kind) in enumerate(zip(names, kinds, strict=True)):
        values = np.ascontiguousarray(sample.rows[:, position])
        if kind == "category":
            axes.append(_category_axis(name, position, values, sample.copies, texts))
        else:
            axes.append(_number_axis(name, position, kind, values, sample.copies, settings))
    ignored = tuple(name for name, axis in zip(names, axes, strict=True) if axis is None)
    return Grid(tuple(axis for axis in axes if axis is not None), ignored)


def _number_axis(
    name: str, position: int, kind: str, values: Floats, copies: Ints, settings: Settings
) -> NumberAxis | None:
    known = np.isfinite(values)
    if not known.any():
        return None
    order = np.argsort(values[known])
    values, passed = values[known][order], copies[known][order].cumsum()

    # Too few rows to be a cluster must not stretch the axis: the empty space would make all else dense.
    rows = int(passed[-1])
    tail = min(int(settings.smallest_cluster(rows)) // 2, rows // 10)
    low, high = (values[np.searchsorted(passed, [tail + 1, rows - tail])] + 0.0).tolist()
    if not 1 / EXTREME < high - low < EXTREME:
        return None
    fences = low - (high - low) / 2, high + (high - low) / 2
    values = values[(values >= fences[0]) & (values <= fences[1])]
    first, last = float(values[0]), float(values[-1])

    # Cells hold whole steps of the data's own precision, or rounding would look like structure.
    gaps = np.diff(values)
    gaps = gaps[gaps > 0]
    middle = (len(gaps) - 1) // 2
    gap = max(float(np.partition(gaps, middle)[middle]), (last - first) / MOST_CELLS**2)
    scale = float(f"1e{STEP_DIGITS - 1 - math.floor(math.log10(gap))}")
    unit = round(gap * scale)
    origin = float(round(first * scale - unit / 2))
    span = last * scale - origin
    step = float(unit * (span // unit // MOST_CELLS + 1))
    below, above = ((fence * scale - origin) // step for fence in fences)
    fences = (origin + below * step) / scale, (origin + (above + 1) * step) / scale
    return NumberAxis(name, position, kind, int(span // step) + 1, origin, step, scale, *fences)


def _category_axis(
    name: str, position: int, values: Floats, copies: Ints, texts: Mapping[float, str]
) -> CategoryAxis | None:
    known = ~np.isnan(values)
    codes, category = np.unique(values[known], return_inverse=True)
    counts = np.bincount(category, copies[known], len(codes))
    common = np.sort(np.argsort(-counts, kind="stable")[:MOST_CATEGORIES])
    rows = np.append(counts[common], [copies[~known].sum(), counts.sum() - counts[common].sum()])
    repeated = rows[:-1][rows[:-1] > 1].sum()
    if np.count_nonzero(rows) < 2 or repeated < copies.sum() / 2:
        return None
    kept = tuple(codes[common].tolist())
    shares = np.maximum(rows, UNSEEN_ROWS) / copies.sum()
    return CategoryAxis(name, position, kept, tuple(texts[code] for code in kept), tuple(shares.tolist()))


@inline
def _number_cell(value: float, rulers: Floats, axis: int, size: int) -> int:
    if not rulers[axis, 4] <= value <= rulers[axis, 5]:
        return MISSING if math.isnan(value) else OUTSIDE
    origin, step, scale = rulers[axis, 0], rulers[axis, 1], rulers[axis, 2]
    # Comparing with the nearest edge itself makes `cell < c` the same test as `value < edge(c)` in SQL.
    nearest = np.floor((value * scale - origin) * rulers[axis, 3] + 0.5)
    return min(max(int(nearest) - int(value < (origin + nearest * step) / scale), 0), size - 1)


@inline
def _category_cell(value: float, codes: Floats, axis: int, count: int) -> int:
    if math.isnan(value):
        return count
    low, high = 0, count
    while high - low > 1:
        middle = (low + high) // 2
        if codes[axis, middle] <= value:
            low = middle
        else:
            high = middle
    return low if codes[axis, low] == value else count + 1


@kernel
def _fill_cells(
    features: Floats,
    positions: Ints,
    categorical: NDArray[np.bool_],
    sizes: Ints,
    rulers: Floats,
    codes: Floats,
    cells: Cells,
) -> None:
    for row in range(len(features)):
        for axis in range(len(positions)):
            value = features[row, positions[axis]]
            if categorical[axis]:
                cells[row, axis] = _category_cell(value, codes, axis, sizes[axis] - 2)
            else:
                cells[row, axis] = _number_cell(value, rulers, axis, sizes[axis])
