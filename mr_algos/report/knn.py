"""kNN's report."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex

from mr_algos.arrays import Array, Floats
from mr_algos.report.chart import curves, legend, side_by_side
from mr_algos.report.cloud import Cloud, columns_of, flattened, grid_rows, middle_pins, paint_areas
from mr_algos.report.colours import colour
from mr_algos.report.confusion import classes_section, confusion_section
from mr_algos.report.markup import Content, Html
from mr_algos.report.page import Headline, file_named, largest, page, section, sizes_table, tally, work_facts
from mr_algos.report.terminal import Summary, counted, number, percent
from mr_algos.scaling import Scaling

_BANDS = 7
_MOST_IN_LEGEND = 60


class Training(NamedTuple):
    """What the report is told of the training set. `rows` are a sample, scaled and in random order."""

    name: str
    scaling: Scaling
    class_sizes: dict[str, int]
    rows: Floats
    answers: Array  # each sampled row's place among the classes, or its numeric label
    k: int  # of the two searches below
    # The answers that the sample alone gives to queries, in the input's units, that have only the chosen columns.
    decide: Callable[[Sequence[int], Floats], Array]
    # From some sampled rows to their k nearest among the others (rows x k).
    distances: Callable[[], Floats]


def knn_page(summary: Summary, queries: str, training: Training, result: str, settings: dict[str, str]) -> str:
    """report.html, for a `--result`. `settings` are shown as they are."""
    rows, columns = counted(summary["rows"], "row"), counted(len(training.scaling.columns), "column")
    chosen = f"the best of {len(summary['by_k'])} tried" if "by_k" in summary else ""
    headlines = [
        *_scores(summary),
        tally(summary["rows"], "row", "as queries"),
        tally(summary["training_rows"], "training row", f"in {columns}"),
        Headline(f"k = {summary['k']:,}", "nearest neighbours", chosen),
    ]
    sections: list[Content] = [_by_k(summary), _map(summary, training, result)]
    if result == "neighbours":
        title = [f"The {summary['k']:,} nearest neighbours of {rows} in ", file_named(queries)]
        sections.append(_distances(summary, training))
    elif result == "mean":
        title = [f"Estimates for {rows} in ", file_named(queries)]
    elif "confusion" in summary:
        title = [f"{summary['correct']:,} of {counted(summary['scored'], 'row')} in ", file_named(queries)]
        title.append(" classified correctly")
        sections = [confusion_section(summary), sections, classes_section(summary, list(training.class_sizes))]
    else:
        title = [f"{rows} of ", file_named(queries), " classified"]
        advice = "The queries have no labels to score. To see how accurate kNN is here, run it with --leave-one-out."
        sections.append(section("Classes in the training set", advice, sizes_table("Class", training.class_sizes)))
    facts = {"Queries": queries, "Training set": training.name, **work_facts(summary), **settings}
    return page("kNN", title, headlines, sections, facts | {"Plan": summary["plan"]})


def _scores(summary: Summary) -> list[Headline]:
    if "accuracy" in summary:
        baseline = f"guessing the commonest class gets {percent(summary['baseline_accuracy'], 1)}"
        return [
            Headline(percent(summary["accuracy"], 1), "accuracy", baseline),
            Headline(percent(summary["balanced_accuracy"], 1), "balanced accuracy", "every class counts the same"),
        ]
    if "rmse" in summary:
        return [
            Headline(number(summary["rmse"]), "RMSE", "a typical error, in the label's units"),
            Headline(number(summary["r2"], 3), "R²", "1 is perfect; guessing the mean gets 0"),
        ]
    return []


def _by_k(summary: Summary) -> Html | None:
    if not (by_k := summary.get("by_k")):
        return None
    shares = "accuracy" in by_k[0]
    scores = ("accuracy", "balanced_accuracy") if shares else ("rmse",)
    series = {score.replace("_", " "): [found[score] for found in by_k] for score in scores}
    chart = curves("k", "accuracy" if shares else "RMSE", [found["k"] for found in by_k], series, summary["k"], shares)
    scored = "the queries, which flatters the best k a little"
    if summary["k_chosen_on"] != "queries":
        scored = "the training set, with each row left out in turn"
    explanation = f"Measured on {scored}. The dashed line marks k = {summary['k']:,}, which was used."
    return section(f"{'Accuracy' if shares else 'Error'} by k", explanation, side_by_side(chart))


def _groups(training: Training, result: str) -> tuple[list[str], list[str], Callable[[Array], Array]]:
    """The names and colours of the classes, or of bands of a numeric label; and the group of each answer."""
    if result != "mean":
        names = list(training.class_sizes) or ["training row"]
        return names, [colour(place) for place in range(len(names))], lambda answers: answers
    edges = np.unique(np.quantile(training.answers, np.linspace(0, 1, _BANDS + 1)[:-1], method="lower"))
    tints = [to_hex(tint) for tint in colormaps["viridis"](np.linspace(0.05, 0.9, len(edges)))]
    names = [f"from {number(edge)}" for edge in edges]
    return names, tints, lambda answers: np.searchsorted(edges[1:], answers, side="right")


def _map(summary: Summary, training: Training, result: str) -> Html:
    scaling, (names, tints, group_of) = training.scaling, _groups(training, result)
    cloud = Cloud(columns_of(scaling), scaling.to_units(training.rows), group_of(training.answers), tints)
    chosen, width, pinned = cloud.telling_columns(), len(cloud.columns), names * bool(training.class_sizes)
    is_whole = len(training.rows) == summary["training_rows"]

    def paint(axes: Axes, xs: Floats, ys: Floats) -> None:
        answers = training.decide(chosen, grid_rows(xs, ys, len(chosen)))
        paint_areas(axes, group_of(answers).reshape(len(ys), -1), tints)

    caption = "The tint is the answer that a query there would get"
    caption += f" from the nearest {counted(training.k, 'dot')}" * (not is_whole or training.k != summary["k"])
    caption += ", if only these two columns counted" * (width > 2) + "."
    pins = middle_pins(cloud, chosen, pinned)
    charts = [cloud.chart(chosen, pins, *(("", None) if result == "neighbours" else (caption, paint)))]
    if width > 2:
        flat, _, caption = flattened(cloud, training.rows)
        charts.append(flat.chart([0, 1], middle_pins(flat, [0, 1], pinned), caption))
    shown = largest(np.bincount(cloud.groups, minlength=len(names)).tolist(), _MOST_IN_LEGEND)
    key = legend([names[n] for n in shown], [tints[n] for n in shown]) if len(names) > 1 else None
    drawn = "a training row" if is_whole else f"one of {counted(len(cloud.rows), 'sampled training row')}"
    title = "The training set" if result == "neighbours" else "Decision regions"
    return section(
        title, f"Each dot is {drawn}{', coloured by its label' * (len(names) > 1)}.", key, side_by_side(charts)
    )


def _distances(summary: Summary, training: Training) -> Html | None:
    distances = training.distances()
    if not distances.size:
        return None
    shares = {"9 in 10 rows are within": 0.9, "half are within": 0.5, "1 in 10 are within": 0.1}
    series = {name: np.quantile(distances, share, axis=0).tolist() for name, share in shares.items()}
    explanation = "The distance from a training row to its nearest others, which is a guide to --max-distance."
    if len(training.rows) < summary["training_rows"]:
        explanation += " It is measured in the sample; among all the rows, neighbours are nearer."
    chart = curves("neighbour", "distance", range(1, distances.shape[1] + 1), series)
    return section("How near neighbours are", explanation, side_by_side(chart))
