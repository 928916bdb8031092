"""A short rule for each cluster. The tree assigns rows; a rule only sums a cluster up, and says how well."""

from functools import partial
from typing import NamedTuple

import numpy as np

from mr_algos.arrays import Array, Floats, Mask
from mr_algos.cltree.clustering import Clustering
from mr_algos.cltree.grid import CategoryAxis, NumberAxis, Sample
from mr_algos.cltree.wording import membership_text, roundest, value_text
from mr_algos.parallel import parallel_map
from mr_algos.report.terminal import one_line

DRAWN_ROWS = 50_000
MOST_CONDITIONS = 5
WORTH_SAYING = 0.03  # a condition must spare this many mistakes for each row of the cluster
TAIL = 0.005  # the share of a cluster that each bound, and each omitted category, may leave out
ALWAYS_LISTED = 0.05  # a category with this share of a cluster is in its rule, however common elsewhere
SLACK = 0.03  # how far a bound may move outwards to a round value, as a share of the cluster's range


class Rule(NamedTuple):
    """`coverage` is the share of the cluster that meets the rule; `precision` the reverse."""

    text: str
    coverage: float
    precision: float


class _Condition(NamedTuple):
    text: str
    holds: Mask
    halves: tuple["_Condition", ...] = ()


def find_rules(model: Clustering, sample: Sample) -> list[Rule]:
    """A rule for each cluster, measured on the sample."""
    drawn = sample.draw(DRAWN_ROWS)
    features = sample.rows[drawn]
    clusters, cells = model.assign(features), model.grid.cells(features)
    columns: list[Array] = [
        np.ascontiguousarray(cells[:, index] if isinstance(axis, CategoryAxis) else features[:, axis.position])
        for index, axis in enumerate(model.grid.axes)
    ]
    return parallel_map(lambda cluster: _rule(model, columns, clusters == cluster), range(len(model.clusters)))


def _rule(model: Clustering, columns: list[Array], inside: Mask) -> Rule:
    members = np.flatnonzero(inside)
    if len(members) == 0:
        return Rule("(too few of its rows are in the sample to describe it)", 0.0, 0.0)
    candidates: list[_Condition] = []
    for axis, column in zip(model.grid.axes, columns, strict=True):
        own = column[members]
        candidates += [_categories(axis, column, own)] if isinstance(axis, CategoryAxis) else _ranges(axis, column, own)
    worth = WORTH_SAYING * len(members)

    def meeting(conditions: list[_Condition]) -> Mask:
        met = np.ones(len(inside), np.bool_)
        for condition in conditions:
            met &= condition.holds
        return met

    def errors(met: Mask, condition: _Condition | None = None) -> int:
        return int(np.count_nonzero((met & condition.holds if condition else met) != inside))

    chosen: list[_Condition] = []
    while len(chosen) < MOST_CONDITIONS:
        met = meeting(chosen)
        best = min(candidates, key=partial(errors, met))
        if errors(met) - errors(met, best) < worth:
            break
        chosen.append(best)

    # A later condition may make an earlier one, or one of its bounds, needless.
    for place in reversed(range(len(chosen))):
        condition, met = chosen[place], meeting(chosen[:place] + chosen[place + 1 :])
        if errors(met) - errors(met, condition) < worth:
            del chosen[place]
        elif condition.halves:
            half = min(condition.halves, key=partial(errors, met))
            if errors(met, half) - errors(met, condition) < TAIL * len(members):
                chosen[place] = half

    met = meeting(chosen)
    covered, text = int(np.count_nonzero(met & inside)), " and ".join(condition.text for condition in chosen)
    return Rule(text or "any row", covered / len(members), covered / max(int(np.count_nonzero(met)), 1))


def _ranges(axis: NumberAxis, column: Floats, own: Floats) -> list[_Condition]:
    """The cluster's range. Where many of its cells are missing, also that, and the two together."""
    known = np.sort(own[~np.isnan(own)])
    conditions = [_range(axis, column, known)] if len(known) else []
    if len(known) <= (1 - ALWAYS_LISTED) * len(own):
        missing = _Condition(f"{one_line(axis.name)} = (missing)", np.isnan(column))
        either = [_Condition(f"({part.text} or {missing.text})", part.holds | missing.holds) for part in conditions]
        conditions += [missing, *either]
    return conditions


def _range(axis: NumberAxis, column: Floats, known: Floats) -> _Condition:
    name = one_line(axis.name)
    tail = int(TAIL * len(known))
    low, high = float(known[tail]), float(known[-1 - tail])
    low, high = roundest(axis, low, -SLACK * (high - low)), roundest(axis, high, SLACK * (high - low))
    low_text, high_text = value_text(axis, low), value_text(axis, high)
    above = _Condition(f"{name} >= {low_text}", column >= low)
    below = _Condition(f"{name} <= {high_text}", column <= high)
    if low == high:
        return _Condition(f"{name} = {low_text}", column == low)
    return _Condition(f"{low_text} <= {name} <= {high_text}", above.holds & below.holds, (above, below))


def _categories(axis: CategoryAxis, column: Array, own: Array) -> _Condition:
    shares, usual = np.bincount(own, minlength=axis.size) / len(own), np.array(axis.shares)
    # A category that is far rarer here than elsewhere belongs to stray rows.
    kept = (shares >= np.minimum(usual / 2, ALWAYS_LISTED)) & (shares >= min(TAIL, shares.max() / 10))
    listed, omitted = (
        np.flatnonzero(kept).tolist(),
        np.flatnonzero(~kept & (usual * len(column) > 0.5)).tolist(),
    )
    if 0 < len(omitted) < len(listed) / 2:
        return _Condition(membership_text(axis, omitted, negated=True), ~np.isin(column, omitted))
    return _Condition(membership_text(axis, listed), kept[column])
