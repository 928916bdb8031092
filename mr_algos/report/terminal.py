"""Summaries for people, as tidy tables."""

import math
import shutil
import unicodedata
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

Summary = Mapping[str, Any]

_MOST_ROWS = 60
_MOST_MATRIX_CLASSES = 16
_MOST_FEATURES = 8
_WIDEST_CELL = 40
_NARROWEST_HEADER = 14
# Seconds in the years 1 to 9999, beyond which there is no ISO date to show.
FIRST_DATE, LAST_DATE = -62_135_596_800, 253_402_300_799


def one_line(text: str) -> str:
    """Users' text with its line ends and other control characters spelt out. Spaces and joiners stay."""
    return "".join(
        mark
        if mark.isprintable() or mark in "\u200c\u200d" or unicodedata.category(mark) == "Zs"
        else ascii(mark)[1:-1]
        for mark in text
    )


def printable(text: str) -> str:
    """Lines that cannot drive the terminal, whatever users' text is in them."""
    return "\n".join(map(one_line, text.split("\n")))


def width(text: str) -> int:
    """How many of a terminal's columns the text takes."""
    spacing = (mark for mark in text if unicodedata.category(mark) not in ("Mn", "Me", "Cf"))
    return sum(1 + (unicodedata.east_asian_width(mark) in "WF") for mark in spacing)


def shortened(text: str, room: int) -> str:
    """Text of at most this width. It loses its middle, since like names often differ at the end."""
    if width(text[: 4 * room]) <= room and len(text) <= 4 * room:
        return text
    start, end = text[: room - 3 - room // 3], text[-(room // 3) :]
    while width(end) > room // 3:
        end = end[1:]
    while width(start) + 3 + width(end) > room:
        start = start[:-1]
    return f"{start}...{end}"


def number(value: float | None, digits: int = 4) -> str:
    """A number to a few significant digits, with an exponent only where it is very large or small."""
    if value is None:
        return "-"
    if not 1e-4 <= abs(value) < 1e9:
        return f"{value + 0.0:.{digits}g}"
    text = f"{value:,.{max(digits - 1 - math.floor(math.log10(abs(value))), 0)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def cell(value: object) -> str:
    if isinstance(value, float):
        return number(value, 6)
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else str(value)


def percent(share: float | None, places: int = 2) -> str:
    """Rounding never makes a share look like all or none."""
    if share is None:
        return "-"
    least = 10.0 ** -(places + 2)
    return f"<{least:.{places}%}" if 0 < share <= least / 2 else f"{min(share, 1 - least * (share < 1)):.{places}%}"


def date_text(seconds: float) -> str:
    """Seconds since 1970, to the minute."""
    if not FIRST_DATE <= seconds <= LAST_DATE:
        return cell(seconds)
    return (datetime(1970, 1, 1) + timedelta(seconds=seconds)).isoformat(" ", "minutes").removesuffix(" 00:00")


def table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """Columns under a header: the first set left, and the others right.

    To fit the terminal, long headers are shortened, and then the last columns go on below.
    """
    room = shutil.get_terminal_size((100, 0)).columns
    longest = min(max(room // 3, _NARROWEST_HEADER), _WIDEST_CELL)
    lines = [[shortened(one_line(cell(value)), longest) for value in row] for row in [header, *rows[:_MOST_ROWS]]]
    names, *columns = zip(*lines, strict=True)
    if sum(max(map(width, column)) + 2 for column in [names, *columns]) - 2 > room:
        columns = [
            (shortened(one_line(head), _NARROWEST_HEADER), *c[1:]) for head, c in zip(header[1:], columns, strict=True)
        ]
    starts = [name + " " * (max(map(width, names)) - width(name)) for name in names]
    blocks = [starts]
    for column in columns:
        wide = max(map(width, column)) + 2
        blocks += [starts] * (blocks[-1] is not starts and width(blocks[-1][0]) + wide > room)
        blocks[-1] = [line + " " * (wide - width(text)) + text for line, text in zip(blocks[-1], column, strict=True)]
    more = f"\n... and {len(rows) - _MOST_ROWS:,} more" * (len(rows) > _MOST_ROWS)
    return "\n\n".join(map("\n".join, blocks)) + more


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
