"""Summaries for people, as tidy tables."""

import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

Summary = Mapping[str, Any]

_MOST_ROWS = 60
_MOST_MATRIX_CLASSES = 16
_MOST_FEATURES = 8
_WIDEST_CELL = 40


def printable(text: str) -> str:
    """Users' text with its control characters spelt out, so that it cannot drive the terminal."""
    return "".join(mark if mark.isprintable() or mark in "\n\u200d" else ascii(mark)[1:-1] for mark in text)


def _width(text: str) -> int:
    return sum(0 if unicodedata.combining(m) else 1 + (unicodedata.east_asian_width(m) in "WF") for m in text)


def cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else str(value)


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.2%}"


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Columns under a header: the first set left, and the others right."""
    cells = [[printable(cell(value)).replace("\n", " ") for value in row] for row in [header, *rows[:_MOST_ROWS]]]
    cells = [[text if len(text) <= _WIDEST_CELL else text[: _WIDEST_CELL - 3] + "..." for text in row] for row in cells]
    widths = [max(map(_width, column)) for column in zip(*cells, strict=True)]
    lines = []
    for row in cells:
        gaps = [" " * (width - _width(text)) for text, width in zip(row, widths, strict=True)]
        lines.append("  ".join([row[0] + gaps[0], *map(str.__add__, gaps[1:], row[1:])]).rstrip())
    more = [f"... and {len(rows) - _MOST_ROWS:,} more"] * (len(rows) > _MOST_ROWS)
    return "\n".join(lines + more)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 'es' if noun.endswith('s') else 's'}"


def work_done(summary: Summary) -> str:
    skipped = summary["skipped"] + summary.get("training_skipped", 0)
    parts = [counted(summary["rows"], "row"), *[f"{skipped:,} skipped"] * bool(skipped)]
    return f"{', '.join(parts)}; {counted(summary['passes'], 'pass')}"


def knn_summary(summary: Summary) -> str:
    parts = []
    if by_k := summary.get("by_k"):
        rows = [[percent(v) if "accuracy" in name else v for name, v in scores.items()] for scores in by_k]
        parts.append(table([name.replace("_", " ") for name in by_k[0]], rows))
        parts.append(f"Best k by {summary['k_chosen_on']}: {summary['k']}")
    if classes := summary.get("classes"):
        shown = list(classes) if len(classes) <= _MOST_MATRIX_CLASSES else []
        rows = [
            [
                name,
                *(summary["confusion"][name].get(given, 0) for given in shown),
                found["rows"],
                percent(found["precision"]),
                percent(found["recall"]),
            ]
            for name, found in classes.items()
        ]
        parts.append(table(["label \\ given" if shown else "label", *shown, "rows", "precision", "recall"], rows))
        parts.append(
            f"Correct: {summary['correct']:,} of {summary['scored']:,} ({percent(summary['accuracy'])}); "
            f"always guessing the commonest class: {percent(summary['baseline_accuracy'])}"
        )
    if "rmse" in summary:
        parts.append(f"RMSE {cell(summary['rmse'])}, R² {cell(summary['r2'])}")
    return "\n\n".join([*parts, f"kNN with k = {summary['k']}, plan {summary['plan']}: {work_done(summary)}"])


def _size_cells(summary: Summary, name: str) -> list[object]:
    return [name, summary["sizes"][name], percent(summary["sizes"][name] / summary["rows"])]


def cluster_scores(summary: Summary) -> list[str]:
    """A line of those scores that a clustering has, if it has any."""
    names = {"inertia": "Inertia", "rand_index": "Rand index", "adjusted_rand_index": "adjusted"}
    scores = [f"{name} {cell(summary[key])}" for key, name in names.items() if key in summary]
    return ["; ".join(scores)] if scores else []


def kmeans_summary(summary: Summary) -> str:
    parts = []
    if by_k := summary.get("by_k"):
        parts.append(table(list(by_k[0]), [list(scores.values()) for scores in by_k]))
        parts.append(f"Best k by silhouette: {summary['clusters']}")
    features, moved = summary["features"], summary.get("moved", {})
    header = ["cluster", "rows", "share", *["moved"] * bool(moved), *features[:_MOST_FEATURES]]
    rows = [
        [*_size_cells(summary, name), *([moved[name]] if moved else []), *centre[:_MOST_FEATURES]]
        for name, centre in summary["centres"].items()
    ]
    more = f"\n... and {counted(len(features) - _MOST_FEATURES, 'more column')}" * (len(features) > _MOST_FEATURES)
    ending = f"{'converged' if summary['converged'] else 'not converged'} after"
    done = f"K-Means, {ending} {counted(summary['iterations'], 'iteration')}: {work_done(summary)}"
    return "\n\n".join([*parts, table(header, rows) + more, *cluster_scores(summary), done])


def predict_summary(summary: Summary) -> str:
    sizes = table(["cluster", "rows", "share"], [_size_cells(summary, name) for name in summary["sizes"]])
    return "\n\n".join([sizes, *cluster_scores(summary), f"Labelled {work_done(summary)}"])
