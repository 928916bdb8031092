"""Scores for each k, from counts and exact sums that tasks can merge."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mr_algos.arrays import Floats, Ints
from mr_algos.scores import count_pairs, in_label_order, label_value, margins
from mr_algos.sums import Sums, exact_products

Scores = dict[str, Any]


@dataclass(frozen=True)
class Confusion:
    """For each k, how many queries with each label were given each class."""

    counts: list[Counter[tuple[int, str]]]

    @classmethod
    def of(cls, winners: Ints, labels: tuple[Ints, list[str]]) -> "Confusion":
        return cls([count_pairs(row, labels) for row in winners])

    def __add__(self, other: "Confusion") -> "Confusion":
        return Confusion([mine + theirs for mine, theirs in zip(self.counts, other.counts, strict=True)])

    def scores(self, classes: Sequence[str]) -> list[Scores]:
        """A query's label `1.0` is the class `1`, unless there is a class `1.0` too."""
        by_value = {label_value(name): name for name in classes} | {None: ""}
        labels = margins(self.counts[0])[1].keys()
        same = {label: by_value.get(label_value(label)) or label for label in labels - set(classes)}
        found = []
        for counts in self.counts if labels else ():
            table: Counter[tuple[str, str]] = Counter()
            for (winner, label), count in counts.items():
                table[classes[winner], same.get(label, label)] += count
            found.append(_class_scores(table))
        return found


def _class_scores(table: Counter[tuple[str, str]]) -> Scores:
    given, actual = margins(table)
    names = in_label_order(given.keys() | actual.keys())
    correct = sum(table[name, name] for name in names)
    confusion: dict[str, dict[str, int]] = {name: {} for name in names}
    for (winner, label), count in sorted(table.items()):
        confusion[label][winner] = count
    return {
        "scored": actual.total(),
        "correct": correct,
        "accuracy": correct / actual.total(),
        "balanced_accuracy": math.fsum(table[name, name] / rows for name, rows in actual.items()) / len(actual),
        "baseline_accuracy": max(actual.values()) / actual.total(),
        "classes": {
            name: {
                "rows": actual[name],
                "precision": table[name, name] / given[name] if given[name] else None,
                "recall": table[name, name] / actual[name] if actual[name] else None,
            }
            for name in names
        },
        "confusion": confusion,
    }


@dataclass(frozen=True)
class Errors:
    """For each k, the sum of squared errors; and the moments of the true values."""

    rows: int
    squared_errors: Sums
    total: Sums
    squares: Sums

    @classmethod
    def of(cls, estimates: Floats, values: Floats) -> "Errors":
        known = ~np.isnan(values)
        values = values[known]
        errors = Sums.of((estimates[:, known] - values).T ** 2)
        return cls(len(values), errors, Sums.of(values), exact_products(values, values))

    def __add__(self, other: "Errors") -> "Errors":
        sums = (self.squared_errors + other.squared_errors, self.total + other.total, self.squares + other.squares)
        return Errors(self.rows + other.rows, *sums)

    def scores(self, classes: Sequence[str]) -> list[Scores]:
        if not self.rows:
            return []
        spread = self.squares.fractions().item() - self.total.fractions().item() ** 2 / self.rows
        return [
            {
                "scored": self.rows,
                "rmse": math.sqrt(error / self.rows),
                "r2": float(1 - error / spread) if spread else None,
            }
            for error in self.squared_errors.fractions()[0]
        ]


def best_k(ks: Sequence[int], scores: Sequence[Scores], select: str) -> int:
    """The k with the best score; the smallest on a tie."""
    name = "accuracy" if select == "accuracy" else "balanced_accuracy"
    losses = [found["rmse"] if "rmse" in found else -found[name] for found in scores]
    return ks[losses.index(min(losses))]
