"""Which classes kNN gets right, and which it takes for which."""

from collections.abc import Sequence

from mr_algos.report.colours import GREEN, NOISE, ORANGE, colour, wash
from mr_algos.report.markup import Html, tag
from mr_algos.report.page import bar, cells, chip, largest, left_out, named, section, table
from mr_algos.report.terminal import Summary, percent

_MOST_IN_MATRIX = 60
_MOST_IN_LARGE_TYPE = 14
_MOST_MISTAKES = 8


def classes_section(summary: Summary, trained: Sequence[str]) -> Html:
    """`trained` are the training set's classes, whose order gives their colours."""
    names, scores = list(summary["classes"]), list(summary["classes"].values())
    places, sizes = {name: place for place, name in enumerate(trained)}, [found["rows"] for found in scores]
    rows = []
    for n in largest(sizes):
        tint, recall = colour(places[names[n]]) if names[n] in places else NOISE, scores[n]["recall"]
        shares = percent(scores[n]["precision"], 1), percent(recall, 1), bar((recall or 0, tint))
        rows.append(cells(chip(names[n], tint), f"{sizes[n]:,}", *shares))
    explanation = "Precision is how often an answer of this class is right. Recall is how much of the class is found."
    found = table(["Class", "Rows", "Precision", "Recall", ""], rows, "sizes")
    return section("Each class", explanation, found, left_out(len(names), len(rows)))


def confusion_section(summary: Summary) -> Html:
    confusion, classes = summary["confusion"], summary["classes"]
    every = list(classes)
    names = [every[n] for n in largest([found["rows"] for found in classes.values()], _MOST_IN_MATRIX)]

    def cell(label: str, given: str) -> Html:
        if not (count := confusion[label].get(given)):
            return tag("td")
        share = count / classes[label]["rows"]
        return tag("td", f"{count:,}", style=wash(GREEN, share) if label == given else wash(ORANGE, 0.2 + share**0.5))

    kind = "matrix" + ".dense" * (len(names) > _MOST_IN_LARGE_TYPE)
    kind += ".upright" * (max(map(len, names)) > (2 if len(names) > 6 else 10))
    rows = [[cells(named(label)), [cell(label, given) for given in names]] for label in names]
    explanation = "Each row is a true label, and each column the class that kNN gave. Green is right; orange is wrong."
    explanation += f" These are the {len(names)} largest classes of {len(classes):,}." * (len(names) < len(classes))
    matrix = table(["", *map(named, names)], rows, kind)
    return section("Confusion matrix", explanation, matrix, _mistakes(summary) if len(names) > 4 else None)


def _mistakes(summary: Summary) -> list[Html]:
    found = [(n, label, given) for label, row in summary["confusion"].items() for given, n in row.items()]
    commonest = sorted((pair for pair in found if pair[1] != pair[2]), key=lambda pair: -pair[0])[:_MOST_MISTAKES]
    rows = [cells([named(label), tag("em", " taken for "), named(given)], f"{n:,}") for n, label, given in commonest]
    return [table(["Commonest mistakes", "Rows"], rows)] if rows else []
