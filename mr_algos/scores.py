"""How well results agree with known labels, from counts alone, so at any size."""

import re
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping
from decimal import Decimal
from math import comb
from typing import TypeVar

import numpy as np

from mr_algos.arrays import Ints

Group = TypeVar("Group", bound=Hashable)


def label_value(label: str) -> Decimal | None:
    """The number that a label spells, if it spells one."""
    return Decimal(label) if re.fullmatch(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,4})?", label) else None


def in_label_order(labels: Collection[str]) -> list[str]:
    """Labels from smallest to largest: by value where all are numbers, and otherwise as text."""
    numbers = [(value, label) for label in labels if (value := label_value(label)) is not None]
    return [label for _, label in sorted(numbers)] if len(numbers) == len(labels) else sorted(labels)


def count_pairs(groups: Ints, labels: tuple[Ints, list[str]]) -> Counter[tuple[int, str]]:
    """Count rows by (class or cluster found, label). Rows whose label index is -1 are left out."""
    indexes, names = labels
    pairs, counts = np.unique((groups * len(names) + indexes)[indexes >= 0], return_counts=True)
    found = zip(pairs.tolist(), counts.tolist(), strict=True)
    return Counter({(pair // len(names), names[pair % len(names)]): count for pair, count in found})


def margins(table: Mapping[tuple[Group, str], int]) -> tuple[Counter[Group], Counter[str]]:
    """The row counts of each group and of each label."""
    groups: Counter[Group] = Counter()
    labels: Counter[str] = Counter()
    for (group, label), count in table.items():
        groups[group] += count
        labels[label] += count
    return groups, labels


def _pairs(counts: Iterable[int]) -> int:
    return sum(comb(count, 2) for count in counts)


def rand_indexes(table: Mapping[tuple[Group, str], int]) -> dict[str, float]:
    """The Rand index and the adjusted one (Hubert and Arabie, 1985) of counts by (cluster, label)."""
    if not table:
        return {}
    both, every = _pairs(table.values()), _pairs([sum(table.values())])
    in_cluster, in_label = (_pairs(margin.values()) for margin in margins(table))
    most = every * (in_cluster + in_label) - 2 * in_cluster * in_label
    return {
        "rand_index": 1 - (in_cluster + in_label - 2 * both) / every if every else 1.0,
        "adjusted_rand_index": 2 * (every * both - in_cluster * in_label) / most if most else 1.0,
    }
