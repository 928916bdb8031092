"""Charts. matplotlib paints the marks, and the browser sets every word and number over them.

So text keeps its size on a phone, takes the reader's fonts whatever the script, and is never read as mathtext.
"""

from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from io import BytesIO
from typing import NamedTuple

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mr_algos.arrays import Floats
from mr_algos.report.colours import colour
from mr_algos.report.markup import Content, Html, tag
from mr_algos.report.page import chip, named
from mr_algos.report.rulers import Ruler, number_ruler
from mr_algos.report.terminal import width

_WIDTH, _DOTS_PER_INCH = 6.0, 200
FEW_PINS, MOST_PINS = 12, 60
_MOST_MARKERS = 40


class Pin(NamedTuple):
    """A name set on a chart: at a place, or just above it if a centre is marked there."""

    x: float
    y: float
    name: str
    tint: str
    is_centre: bool = False


class Chart:
    """A picture with two rulers. Paint it, and then take its `html`."""

    def __init__(self, across: Ruler, up: Ruler, aspect: float) -> None:
        self.across, self.up, self.aspect = across, up, aspect
        self._png = BytesIO()

    @contextmanager
    def painting(self) -> Iterator[Axes]:
        """Axes that fill the picture, and run from 0 to 1 both ways: see `Ruler.places`."""
        with style.context("default"):  # a user's matplotlibrc could crop the picture under the text
            figure = Figure((_WIDTH, _WIDTH / self.aspect), _DOTS_PER_INCH)
            axes = figure.add_axes((0, 0, 1, 1), xlim=(0, 1), ylim=(0, 1), autoscale_on=False)
            axes.set_axis_off()
            lines = {"colors": "#e9ecf1", "linewidths": 0.8, "zorder": 0}
            axes.vlines(self.across.places(np.array(list(self.across.ticks))), 0, 1, **lines)  # type: ignore[arg-type]
            axes.hlines(self.up.places(np.array(list(self.up.ticks))), 0, 1, **lines)  # type: ignore[arg-type]
            yield axes
            figure.savefig(self._png, format="png", metadata={"Software": None})

    def html(self, description: str, caption: Content = None, pins: Sequence[Pin] = ()) -> Html:
        across, up = self.across, self.up
        picture = tag(
            "img", src=Html("data:image/png;base64," + b64encode(self._png.getvalue()).decode()), alt=description
        )
        left = [tag("span.y", named(text), style=f"bottom:{up.place(at):.2%}") for at, text in up.ticks.items()]
        under = [tag("span.x", named(text), style=f"left:{across.place(at):.2%}") for at, text in across.ticks.items()]
        margin = min(max(map(width, up.ticks.values()), default=0) + 2, 14)
        room = f"margin-left:{margin}ch;--room:{100 // max(len(under), 1)}%"
        return tag(
            "figure" + ".low" * (self.aspect > 1.5),
            tag("div.up", up.title and ["↑ ", named(up.title)]),
            tag("div.plot", picture, left, under, self._pins(pins), style=room),
            tag("div.across", named(across.title), " →"),
            caption and tag("figcaption", caption),
        )

    def _pins(self, pins: Sequence[Pin]) -> Iterator[Html]:
        """Earlier pins come first, and one that would cover another is left out."""
        taken: list[tuple[float, float, float]] = []
        kind, letter = ("span.pin", 0.021) if len(pins) <= FEW_PINS else ("span.pin.small", 0.015)
        for pin in pins[:MOST_PINS]:
            x, y, reach = self.across.place(pin.x), self.up.place(pin.y), letter * (min(width(pin.name), 15) + 2) / 2
            covers = any(abs(x - a) < reach + r and abs(y - b) < 2 * letter * self.aspect for a, b, r in taken)
            if 0 <= x <= 1 and 0 <= y <= 1 and not covers:
                taken.append((x, y, reach))
                shift = min(x / reach, 1) + max(1 - (1 - x) / reach, 0)  # 1 centres it; at an edge it moves inside
                place = f"left:{x:.2%};bottom:{y:.2%};border-color:{pin.tint};--shift:{shift:.2f}"
                yield tag(kind + ".above" * pin.is_centre, named(pin.name), style=place)


def side_by_side(*charts: Content) -> Html:
    return tag("div.charts", charts)


def legend(names: Sequence[str], tints: Sequence[str]) -> Html:
    return tag("div.legend", map(chip, names, tints))


def curves(
    across: str,
    up: str,
    xs: Sequence[int],
    series: Mapping[str, Sequence[float | None]],
    chosen: int | None = None,
    shares: bool = False,
) -> Html | None:
    """Lines over whole numbers, with an upright one at `chosen`. There is no chart if no value is known."""
    ys: Floats = np.array(list(series.values()), np.float64)
    if not np.isfinite(ys).any():
        return None
    x_ruler = number_ruler(across, min(xs), max(xs), whole=True)
    y_ruler = number_ruler(up, ys[np.isfinite(ys)].min(), ys[np.isfinite(ys)].max(), shares=shares)
    chart, tints = Chart(x_ruler, y_ruler, 1.8), [colour(place) for place in range(len(ys))]
    with chart.painting() as axes:
        if chosen is not None:
            axes.axvline(x_ruler.place(chosen), color="#56606e", linestyle=(0, (3, 3)), linewidth=1.2)
        for line, tint in reversed(list(zip(ys, tints, strict=True))):
            marker = "o" * (len(xs) <= _MOST_MARKERS)
            axes.plot(x_ruler.places(np.array(xs)), y_ruler.places(line), color=tint, linewidth=2.4, marker=marker)
    return chart.html(f"{up} by {across}", legend(list(series), tints) if len(series) > 1 else None)
