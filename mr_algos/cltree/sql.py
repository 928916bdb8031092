"""A model as one SQL CASE expression that labels every row as `Clustering.assign` does.

The expression is flat, with a WHEN for each leaf, since engines limit nesting. WHENs are tried in order,
so a leaf states only the cuts at which it is on the side listed first. That side is chosen so that a NULL,
or an unseen category, fails the test and falls through to where it belongs.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from mr_algos.cltree.clustering import NOISE, Clustering, cluster_name
from mr_algos.cltree.grid import Axis, CategoryAxis, NumberAxis
from mr_algos.cltree.likelihood import Profile
from mr_algos.cltree.tree import Cut

MOST_ARGUMENTS = 100  # SQLite's functions take at most 127


class Dialect(NamedTuple):
    """How to read a column of each kind, a date as seconds since 1970; and how to quote."""

    number: str
    date: str
    category: str
    least: str = "LEAST"
    name_quote: str = '"'
    has_backslashes: bool = False


DIALECTS = {
    "standard": Dialect(
        "CAST({} AS DOUBLE PRECISION)", "EXTRACT(EPOCH FROM CAST({} AS TIMESTAMP))", "CAST({} AS VARCHAR)"
    ),
    "sqlite": Dialect("CAST({} AS REAL)", "ROUND((JULIANDAY({}) - 2440587.5) * 86400, 3)", "CAST({} AS TEXT)", "MIN"),
    "spark": Dialect(
        "CAST({} AS DOUBLE)", "CAST(CAST({} AS TIMESTAMP) AS DOUBLE)", "CAST({} AS STRING)", "LEAST", "`", True
    ),
}


def to_sql(model: Clustering, dialect: str = "standard") -> str:
    """The expression, which gives 'c1', 'c2', ... or 'noise'. Missing cells must be NULL."""
    words, noise = DIALECTS[dialect], _result(NOISE)
    if not model.clusters:
        return f"CASE WHEN 1 = 1 THEN {noise} END"
    if model.profiles_decide:
        return _likeliest(model, words)
    beyond = [
        f"{_column(axis, words)} NOT BETWEEN {_number(axis.low_fence)} AND {_number(axis.high_fence)}"
        for axis in model.grid.axes
        if isinstance(axis, NumberAxis)
    ]
    stray = "NULL" if model.no_noise else noise
    lines = ["CASE", *(f"  WHEN {test} THEN {stray}" for test in beyond)]
    lines += [f"  WHEN {_column(model.grid.axes[axis], words)} IS NULL THEN NULL" for axis in model.gappy_axes]
    for tests, cluster in _leaves(model, words, 0, []):
        lines.append(f"  WHEN {' AND '.join(tests) or '1 = 1'} THEN {stray if cluster == NOISE else _result(cluster)}")
    dense = "\n".join([*lines, "END"])
    return f"COALESCE({dense},\n{_likeliest(model, words)})" if model.no_noise or model.gappy_axes else dense


def _leaves(model: Clustering, words: Dialect, node: int, tests: list[str]) -> Iterator[tuple[list[str], int]]:
    tree, clusters = model.decisions
    cut = tree.cuts[node]
    if cut is None:
        yield tests, clusters[tree.first_leaf[node]]
        return
    test, is_left = _test(model.grid.axes[cut.axis], cut, words)
    left, right = node + 1, tree.right_child[node]
    yield from _leaves(model, words, left if is_left else right, [*tests, test])
    yield from _leaves(model, words, right if is_left else left, tests)


def _test(axis: Axis, cut: Cut, words: Dialect) -> tuple[str, bool]:
    """A test for one side of a cut, and whether that is the left."""
    column = _column(axis, words)
    if isinstance(axis, NumberAxis):
        is_left = cut.left_share == 0
        return f"{column} {'<' if is_left else '>='} {_number(axis.edge(cut.edge))}", is_left
    is_left = axis.other not in cut.categories
    cells = [cell for cell in range(axis.other) if (cell in cut.categories) == is_left]
    texts = sorted(_text(axis.texts[cell], words) for cell in cells if cell != axis.missing)
    tests = [f"{column} IN ({', '.join(texts)})"] if texts else []
    if axis.missing in cells:
        tests.append(f"{column} IS NULL")
    return f"({' OR '.join(tests)})" if len(tests) > 1 else tests[0], is_left


def _likeliest(model: Clustering, words: Dialect) -> str:
    costs = least = [_cost(model, profile, words) for profile in model.candidates]
    while len(least) > 1:
        parts = [least[start : start + MOST_ARGUMENTS] for start in range(0, len(least), MOST_ARGUMENTS)]
        least = [f"{words.least}({', '.join(part)})" if len(part) > 1 else part[0] for part in parts]
    results = [*range(len(model.clusters)), NOISE]
    choices = [f"  WHEN {cost} THEN {_result(cluster)}" for cluster, cost in zip(results, costs, strict=False)]
    return "\n".join([f"CASE {least[0]}", *choices, "END"])


def _cost(model: Clustering, profile: Profile, words: Dialect) -> str:
    parts = [_number(profile.cost)]
    for axis, terms in zip(model.grid.axes, profile.terms, strict=True):
        column, numbers = _column(axis, words), [_number(term) for term in terms]
        if isinstance(axis, CategoryAxis):
            known = [
                f"WHEN {column} = {_text(text, words)} THEN {numbers[cell]}" for cell, text in enumerate(axis.texts)
            ]
            missing = f"WHEN {column} IS NULL THEN {numbers[axis.missing]}"
            parts.append(" ".join(["CASE", missing, *known, "ELSE", numbers[axis.other], "END"]))
        else:
            mean, weight, offset = numbers
            parts.append(f"COALESCE(({column} - {mean}) * ({column} - {mean}) * {weight} + {offset}, 0e0)")
    return " + ".join(parts)


def _column(axis: Axis, words: Dialect) -> str:
    quote = words.name_quote
    name = quote + axis.name.replace(quote, 2 * quote) + quote
    if isinstance(axis, CategoryAxis):
        return words.category.format(name)
    return (words.date if axis.kind == "date" else words.number).format(name)


def _number(value: float) -> str:
    """With an exponent, which makes a literal a double rather than a decimal."""
    return repr(value) if "e" in repr(value) else f"{value!r}e0"


def _result(cluster: int) -> str:
    return f"'{cluster_name(cluster)}'"


def _text(text: str, words: Dialect) -> str:
    if words.has_backslashes:  # and ${name} would be taken for a variable
        return "'" + re.sub(r"[\\'{]", r"\\\g<0>", text) + "'"
    return "'" + text.replace("'", "''") + "'"
