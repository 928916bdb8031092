"""K-Means's report."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from mr_algos.arrays import Floats, Ints
from mr_algos.distances import Metric
from mr_algos.nearest import nearest_centres
from mr_algos.report.chart import FEW_PINS, Pin, curves, legend, side_by_side
from mr_algos.report.cloud import MOST_DOTS, Cloud, Column, columns_of, flattened, grid_rows, paint_areas
from mr_algos.report.colours import BLUE, ORANGE, colour, wash
from mr_algos.report.markup import Content, Html, tag
from mr_algos.report.page import (
    Headline,
    agreement,
    bar,
    cells,
    chip,
    file_named,
    largest,
    left_out,
    named,
    page,
    section,
    table,
    tally,
    work_facts,
)
from mr_algos.report.terminal import Summary, counted, number, percent
from mr_algos.scaling import Scaling

_MOST_COLUMNS = 10
_TRAIT = 0.5  # a centre this many standard deviations from the mean is worth a word
_MOST_TRAITS = 3


def kmeans_page(
    summary: Summary, source: str, scaling: Scaling, metric: Metric, centres: Floats, rows: Floats, weights: Floats
) -> str:
    """report.html. `centres` and the sampled `rows` are prepared; the rows are in random order."""
    names, columns = list(summary["sizes"]), columns_of(scaling)
    tints = [colour(cluster) for cluster in range(len(names))]
    owners = nearest_centres(rows, centres, metric.norm).centres
    cloud = Cloud(columns, scaling.to_units(rows[:MOST_DOTS]), owners[:MOST_DOTS], tints)
    sections = [
        _clusters(summary, cloud, scaling, metric, centres, rows[:MOST_DOTS]),
        _sweep(summary),
        _profiles(summary, columns, tints, scaling.to_units(rows), weights),
        _convergence(summary),
    ]
    ending = "converged" if summary["converged"] else "stopped before converging"
    headlines = [
        tally(summary["rows"], "row", f"in {counted(len(columns), 'column')}"),
        tally(len(names), "cluster", "the best k by silhouette" * ("by_k" in summary)),
        *_explained(summary, rows, weights, owners),
        tally(summary["iterations"], "iteration", ending),
        *agreement(summary),
    ]
    facts = {"Input": source, **work_facts(summary), "Inertia": number(summary["inertia"], 7)}
    facts |= {"Metric": metric.name, "Columns": "scaled" if scaling.scales else "not scaled"}
    title = [f"{counted(len(names), 'cluster')} in ", file_named(source)]
    return page("K-Means", title, headlines, sections, facts | {"Algorithm": summary["method"]})


def _explained(summary: Summary, rows: Floats, weights: Floats, owners: Ints) -> list[Headline]:
    """The share of the sample's variance that lies between its clusters' means."""
    is_sample = summary["rows"] not in (len(rows), weights.sum())
    centred, weights = rows - np.average(rows, 0, weights), weights / weights.max()
    centred /= np.abs(centred).max() or 1
    total, masses = weights @ (centred**2).sum(axis=1), np.bincount(owners, weights)
    sums = np.zeros((len(masses), rows.shape[1]))
    np.add.at(sums, owners, centred * weights[:, None])
    between = ((sums**2).sum(axis=1)[masses > 0] / masses[masses > 0]).sum()
    remark = "in a sample" * is_sample
    return [Headline(percent(min(between / total, 1), 0), "of the variance explained", remark)] if total else []


def _clusters(summary: Summary, cloud: Cloud, scaling: Scaling, metric: Metric, centres: Floats, rows: Floats) -> Html:
    names, sizes = list(summary["sizes"]), list(summary["sizes"].values())

    def pins(places: Floats) -> list[Pin]:
        order = np.argsort(sizes, kind="stable")[::-1]
        return [Pin(places[n, 0], places[n, 1:].sum(), names[n], cloud.tints[n], is_centre=True) for n in order]

    def paint(axes: Axes, xs: Floats, ys: Floats) -> None:
        grid = scaling.from_units(grid_rows(xs, ys, centres.shape[1]))
        paint_areas(axes, nearest_centres(grid, centres, metric.norm).centres.reshape(len(ys), -1), cloud.tints)

    chosen = cloud.telling_columns()
    marks = pins(scaling.to_units(centres)[:, chosen])
    if centres.shape[1] <= 2:
        charts = [cloud.chart(chosen, marks, "Each tinted area is nearest to one centre.", paint)]
    else:
        flat, project, caption = flattened(cloud, rows)
        telling = cloud.chart(chosen, marks, "Two columns, chosen to tell the clusters apart.")
        charts = [telling, flat.chart([0, 1], pins(project(centres)), caption)]
    drawn = "a row" if len(rows) == summary["rows"] else f"one of {counted(len(rows), 'distinct row')}"
    key = legend(names, cloud.tints) if len(names) <= FEW_PINS else None
    unit = " Rows are scaled to length 1, as cosine distance sees them." * (metric.name == "cosine")
    return section("The clusters", f"Each dot is {drawn}. Diamonds are the centres.{unit}", key, side_by_side(charts))


def _profiles(summary: Summary, columns: Sequence[Column], tints: Sequence[str], rows: Floats, weights: Floats) -> Html:
    names, sizes = list(summary["centres"]), list(summary["sizes"].values())
    centres = np.array(list(summary["centres"].values()))
    weights = weights / weights.max()
    spreads = np.sqrt(np.average((rows - np.average(rows, 0, weights)) ** 2, 0, weights))
    varied = spreads > 1e-12 * np.abs(rows).max(axis=0)
    gaps = (centres - np.average(rows, 0, weights)) / np.where(varied, spreads, np.inf)
    shown = largest(np.average(np.minimum(np.abs(gaps), 1e6) ** 2, 0, sizes).tolist(), _MOST_COLUMNS)
    lines = [
        [
            cells(
                [chip(names[n], tints[n]), tag("small", _traits(columns, gaps[n]))],
                [
                    f"{sizes[n]:,} · ",
                    tag("em", percent(sizes[n] / sum(sizes), 0)),
                    bar((sizes[n] / max(sizes), tints[n])),
                ],
            ),
            [
                tag(
                    "td",
                    columns[c].text(float(centres[n, c]), spreads[c] * varied[c]),
                    style=wash(ORANGE if gap > 0 else BLUE, abs(gap) / 2.5),
                )
                for c, gap in zip(shown, gaps[n, shown], strict=True)
            ],
        ]
        for n in largest(sizes)
    ]
    explanation = [
        "The centres, in the input's units. The deeper the colour, the further a value is ",
        [tag("mark", "above", style=wash(ORANGE, 0.6)), " or ", tag("mark", "below", style=wash(BLUE, 0.6))],
        " the mean of all rows.",
        f" These are the {len(shown)} columns of {len(columns):,} that differ most." * (len(shown) < len(columns)),
    ]
    profiles = table(["Cluster", "Rows", *(named(columns[c].name, 40) for c in shown)], lines, "profiles")
    return section("What sets each cluster apart", explanation, profiles, left_out(len(names), len(lines)))


def _traits(columns: Sequence[Column], gaps: Floats) -> Content:
    """Such as "high spend, low age"."""
    words = {"date": ("early", "late"), "share": ("seldom", "often")}
    marked = [c for c in np.argsort(-np.abs(gaps), kind="stable")[:_MOST_TRAITS] if abs(gaps[c]) >= _TRAIT]
    traits = [
        [words.get(columns[c].kind, ("low", "high"))[int(gaps[c] > 0)], " ", named(columns[c].name, 24)] for c in marked
    ]
    return [[", " * (place > 0), trait] for place, trait in enumerate(traits)] or "near the mean"


def _sweep(summary: Summary) -> Html | None:
    if not (by_k := summary.get("by_k")):
        return None
    ks = [scores["k"] for scores in by_k]
    charts = [
        curves("k", score, ks, {score: [scores[score] for scores in by_k]}, summary["clusters"])
        for score in ("silhouette", "inertia")
    ]
    explanation = (
        "The silhouette is high when clusters are tight and far apart; the dashed line marks the best. "
        "Inertia falls as k grows, so look there for a bend."
    )
    explanation += " The best k is the largest tried, so a wider range may do better." * (ks[-1] == summary["clusters"])
    return section("Choosing k", explanation, side_by_side(charts))


def _convergence(summary: Summary) -> Html | None:
    inertias = summary["inertia_by_iteration"]
    if len(set(inertias)) < 2:
        settled = "The seeds were already the means of their clusters, so the centres did not need to move."
        settled += " Seeds are refined on a sample first; --init range starts from rough ones." * (
            "moved" not in summary
        )
        return section("Convergence", settled) if summary["converged"] else None
    explanation = (
        f"Inertia measures how far rows lie from their centres. It was {number(inertias[0], 5)} at the seeds, "
        f"and {number(inertias[-1], 5)} after {counted(len(inertias) - 1, 'iteration')}."
    )
    chart = curves("iteration", "inertia", range(len(inertias)), {"inertia": inertias})
    return section("Convergence", explanation, side_by_side(chart))
