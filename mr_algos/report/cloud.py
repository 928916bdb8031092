"""A sample of rows, and the flat views of it that show its groups best."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array

from mr_algos.arrays import Array, Floats, Ints
from mr_algos.report.chart import FEW_PINS, MOST_PINS, Chart, Pin
from mr_algos.report.colours import INK
from mr_algos.report.markup import Content, Html
from mr_algos.report.rulers import Ruler, category_ruler, date_ruler, number_ruler
from mr_algos.report.terminal import counted, date_text, number, percent
from mr_algos.scaling import Scaling

MOST_DOTS = 5000
_GRID = 360
_BINS = 8
_FEW_VALUES = 12
_NEAR_DOTS = 9

Painter = Callable[[Axes, Floats, Floats], None]  # is given the values across and up of a grid that fills the axes


class Column(NamedTuple):
    """Its kind is number, date, share (0 or 1 in a row) or category (a place in `categories`)."""

    name: str
    kind: str = "number"
    categories: Sequence[str] = ()

    def text(self, value: float, spread: float) -> str:
        """A value, to about a hundredth of the column's standard deviation."""
        if self.kind != "number":
            return date_text(value) if self.kind == "date" else percent(value, 0)
        if not (1e-4 < spread < 1e9 and abs(value) < 1e12):
            return number(value, 6)
        places = max(2 - math.floor(math.log10(spread)), 0)
        return f"{round(value, places) + 0.0:{',' * (abs(value) >= 1e4)}.{places}f}"


def columns_of(scaling: Scaling) -> list[Column]:
    kinds = {"category": "share"}
    return [Column(name, kinds.get(f.kind, f.kind)) for f in scaling.features for name in f.columns]


def ranked(values: Floats, bins: int) -> Ints:
    """Each value's bin, among bins with about as many rows each. Equal values share one."""
    return np.searchsorted(np.sort(values), values) * bins // len(values)


@dataclass(frozen=True)
class Cloud:
    """Rows (n x columns) in the input's units and in random order, each in a group that has a colour."""

    columns: Sequence[Column]
    rows: Floats
    groups: Ints
    tints: Sequence[str]

    def telling_columns(self, unlike: Sequence[int] = ()) -> list[int]:
        """The column that sorts the groups most purely, and the one that best adds to it, if there is another.

        They are numbers or dates where possible, which plot best. With `unlike`, the first is any column but those.
        """
        every = range(len(self.columns))
        smooth = [column for column in every if self.columns[column].kind in ("number", "date")]
        bins = [ranked(values, _BINS) for values in self.rows.T]
        firsts = [column for column in every if column not in unlike] if unlike else smooth or every
        first = max(firsts, key=lambda column: self._purity(bins[column]))
        seconds = [column for column in (smooth if set(smooth) - {first} else every) if column != first]
        second = max(seconds, key=lambda column: self._purity(bins[first] * _BINS + bins[column]), default=first)
        # Categories go up the side, where their names have room.
        return sorted({first, second}, key=lambda column: (column not in smooth, column))

    def _purity(self, cells: Ints) -> float:
        """How many rows would be placed rightly by taking the group of a random row in their cell."""
        pairs, counts = np.unique(cells * len(self.tints) + self.groups, return_counts=True)
        return float((counts**2 / np.bincount(cells)[pairs // len(self.tints)]).sum())

    def chart(self, chosen: Sequence[int], pins: Sequence[Pin], caption: Content, paint: Painter | None = None) -> Html:
        """The rows as dots on one or two columns, over whatever `paint` lays down. Under one, they are spread out."""
        random = np.random.default_rng(0)
        lines = [_laid_out(self.columns[column], self.rows[:, column], random) for column in chosen]
        (across, xs), (up, ys) = [*lines, (Ruler("", -1, 1, {}), random.uniform(-0.8, 0.8, len(self.rows)))][:2]
        chart = Chart(across, up, 1.25 if len(chosen) > 1 else 2.4)
        xs, ys = across.places(xs), up.places(ys)
        seen = (xs >= 0) & (xs <= 1) & (ys >= 0) & (ys <= 1)
        with chart.painting() as axes:
            if paint:
                paint(axes, across.values(_GRID), up.values(round(_GRID / chart.aspect)))
            size = float(np.clip(800 / np.sqrt(len(xs)) - 5, 6, 60))
            tints = to_rgba_array(self.tints, 0.85)[self.groups[seen]]
            axes.scatter(xs[seen], ys[seen], size, tints, linewidths=size / 80, edgecolors="white", zorder=3)
            if centres := [pin for pin in pins if pin.is_centre]:
                places = across.places(np.array([c.x for c in centres])), up.places(np.array([c.y for c in centres]))
                size = 110 if len(centres) <= FEW_PINS else 2000 / max(len(centres), 50)
                axes.scatter(
                    *places, size, [c.tint for c in centres], marker="D", edgecolors=INK, linewidths=1.2, zorder=4
                )
        unseen = f" Not shown, as far out or missing: {counted(int((~seen).sum()), 'row')}." * (not seen.all())
        return chart.html(f"Rows by {' and '.join(ruler.title for ruler, _ in lines)}", [caption, unseen], pins)


def _laid_out(column: Column, values: Floats, random: np.random.Generator) -> tuple[Ruler, Floats]:
    """A column's ruler, which a few far rows do not stretch, and its values, shaken apart if many are equal."""
    shaken = random.uniform(-0.3, 0.3, len(values))
    if column.kind in ("category", "share"):
        return category_ruler(column.name, column.categories or ["no", "yes"]), values + shaken
    known = values[np.isfinite(values)] if np.isfinite(values).any() else np.zeros(1)
    low, high = np.quantile(known, [0.005, 0.995], method="nearest")
    known = known[(known >= 2 * low - high) & (known <= 2 * high - low)] if low < high else known
    distinct, margin = np.unique(known), 0.0
    if 1 < len(distinct) <= min(_FEW_VALUES, len(known) // 10):
        margin = 0.3 * np.diff(distinct).min()
        values = values + shaken * margin / 0.3
    ends = column.name, distinct[0] - margin, distinct[-1] + margin
    return date_ruler(*ends) if column.kind == "date" else number_ruler(*ends), values


def paint_areas(axes: Axes, groups: Array, tints: Sequence[str]) -> None:
    """Tint a grid (up x across) by its groups."""
    image = to_rgba_array(tints, 0.17)[groups]
    axes.imshow(image, origin="lower", extent=(0, 1, 0, 1), aspect="auto", interpolation="bilinear", zorder=1)


def grid_rows(xs: Floats, ys: Floats, columns: int) -> Floats:
    """A painter's grid as rows of one or two columns, a line of the picture after another."""
    return np.column_stack([values.ravel() for values in np.meshgrid(xs, ys)][:columns])


def middle_pins(cloud: Cloud, chosen: Sequence[int], names: Sequence[str]) -> list[Pin]:
    """The named groups, largest first, each on the row nearest its median; but none that is lost among others."""
    known = np.isfinite(cloud.rows[:, chosen]).all(axis=1)
    rows, groups = cloud.rows[:, chosen][known], cloud.groups[known]
    pins, sizes = [], np.bincount(groups, minlength=len(names))[: len(names)]
    for group in np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes), MOST_PINS)]:
        own, spread = rows[groups == group], np.abs(rows - np.median(rows, axis=0)).mean(axis=0) + 1e-300
        middle = own[(np.abs(own - np.median(own, axis=0)) / spread).sum(axis=1).argmin()]
        near = (np.abs(rows - middle) / spread).sum(axis=1).argsort(kind="stable")[: min(_NEAR_DOTS, len(own))]
        if (groups[near] == group).mean() > 0.5:
            pins.append(Pin(middle[0], middle[1:].sum(), names[group], cloud.tints[group]))
    return pins


def flattened(cloud: Cloud, prepared: Floats) -> tuple[Cloud, Callable[[Floats], Floats], str]:
    """The cloud on the first two principal components of its prepared rows; the projection; and a caption."""
    middle = prepared.mean(axis=0)
    centred = prepared - middle
    centred /= np.abs(centred).max() or 1
    # Subspace iteration, since a full decomposition of thousands of columns would outlast the run.
    basis = np.random.default_rng(0).normal(size=(prepared.shape[1], min(prepared.shape[1], 12)))
    for _ in range(8):
        basis = np.linalg.qr(centred.T @ (centred @ basis))[0]
    spreads, turns = np.linalg.eigh((centred @ basis).T @ (centred @ basis))
    axes = basis @ turns[:, :-3:-1]
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), [0, 1]])
    share = spreads[-2:].sum() / ((centred**2).sum() or 1)

    def project(rows: Floats) -> Floats:
        return np.asarray((rows - middle) @ axes)

    flat = Cloud([Column("first component"), Column("second component")], project(prepared), cloud.groups, cloud.tints)
    caption = (
        f"All {len(middle):,} columns, flattened to two principal components that keep {share:.0%} of the variance."
    )
    return flat, project, caption
