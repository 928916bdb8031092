"""CLTree's report."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from mr_algos.arrays import Floats, Ints, Mask
from mr_algos.report.chart import side_by_side
from mr_algos.report.cloud import Cloud, Column, middle_pins
from mr_algos.report.colours import cluster_colours
from mr_algos.report.markup import Html, formula, tag
from mr_algos.report.page import (
    MOST_ROWS,
    Headline,
    agreement,
    bar,
    chip,
    file_named,
    left_out,
    page,
    section,
    tally,
    work_facts,
)
from mr_algos.report.terminal import Summary, counted, number, percent, shortened

_MOST_CUTS = 80
_OPEN_CUTS = 14
_LONGEST_TEST = 160
_LONGEST_RULE = 600
_DRAWN_SHARE = 0.9


class Node(NamedTuple):
    """A part of the tree: its rows by cluster, noise last; and unless it is a leaf, its sides by their tests."""

    rows: Ints
    sides: Sequence[tuple[str, "Node"]] = ()


class Leaves(NamedTuple):
    """The clusters' leaves. `cover` says which of some values of a column each takes in (leaves x values)."""

    clusters: Ints
    rows: Ints
    cover: Callable[[int, Floats], Mask]


def cltree_page(
    summary: Summary, source: str, columns: Sequence[Column], rows: Floats, owners: Ints, leaves: Leaves, root: Node
) -> str:
    """report.html. `rows` are a sample in random order, and `owners` their places among the summary's sizes."""
    names, count = list(summary["sizes"]), summary["clusters"]
    tints, root = cluster_colours(names, with_noise=True), _pruned(root)
    sections = [
        _regions(summary, Cloud(columns, rows, owners, tints), leaves) if columns else None,
        _rules(summary, tints) if count else None,
        _tree(root, names, tints, bool(summary["noise"])) if root.sides else None,
    ]
    none = "no group of rows is denser than chance would make it"
    headlines = [
        tally(summary["rows"], "row", f"in {counted(len(columns), 'column')} that can be cut"),
        tally(count, "cluster", "found without being told how many" if count else none),
        Headline(
            percent(summary["noise"] / summary["rows"], 1), "noise", f"{counted(summary['noise'], 'row')} in no cluster"
        ),
        *agreement(summary),
    ]
    facts = {"Input": source, **work_facts(summary), "Criterion": summary["criterion"]}
    facts |= {"Leaves": f"{summary['leaves']:,}"}
    facts |= {"Train error": percent(summary["train_error"])} if "train_error" in summary else {}
    title = [f"{counted(count, 'cluster') if count else 'No clusters'} in ", file_named(source)]
    return page("CLTree", title, headlines, sections, facts)


def _regions(summary: Summary, cloud: Cloud, leaves: Leaves) -> Html:
    width, first = len(cloud.columns), cloud.telling_columns()
    views = [first, cloud.telling_columns(unlike=first)] if width > 2 else [first]
    names = list(summary["rules"])
    charts = [
        cloud.chart(chosen, middle_pins(cloud, chosen, names), "", partial(_paint, cloud, leaves, chosen))
        for chosen in views
    ]
    explanation = "Each dot is a row" + f", of {len(cloud.rows):,} in a sample" * (len(cloud.rows) < summary["rows"])
    explanation += ", and grey dots are noise. Outlines are the clusters' regions."
    if width > 2:
        explanation += (
            f" With {width:,} columns, these are their shadows on two at a time, so they can overlap; "
            f"each is drawn for the densest {_DRAWN_SHARE:.0%} of its cluster."
        )
    return section("Regions", explanation, side_by_side(charts))


def _paint(cloud: Cloud, leaves: Leaves, chosen: Sequence[int], axes: Axes, xs: Floats, ys: Floats) -> None:
    xs, ys = (np.linspace(values[0], values[-1], 2 * len(values)) for values in (xs, ys))
    across = leaves.cover(chosen[0], xs)
    up = leaves.cover(chosen[1], ys) if len(chosen) > 1 else np.ones((len(across), len(ys)), np.bool_)
    for cluster in np.unique(leaves.clusters)[:MOST_ROWS]:
        own = np.flatnonzero(leaves.clusters == cluster)
        if len(cloud.columns) > 2:
            areas = across[own].sum(axis=1) * up[own].sum(axis=1)
            own = own[np.argsort(areas / np.maximum(leaves.rows[own], 1), kind="stable")]
            own = own[: 1 + np.searchsorted(leaves.rows[own].cumsum(), _DRAWN_SHARE * leaves.rows[own].sum())]
        inside = up[own].T.astype(np.float32) @ across[own].astype(np.float32) > 0
        if inside.any():
            tint = cloud.tints[cluster]
            grid = np.linspace(0, 1, len(xs)), np.linspace(0, 1, len(ys)), inside.astype(np.float32)
            shape = axes.contourf(*grid, levels=[0.5, 2], colors=[to_rgba(tint, 0.12)], zorder=1)
            shape.set(edgecolor=tint, linewidth=1.0, antialiased=True)


def _rules(summary: Summary, tints: Sequence[str]) -> Html:
    cards = [
        tag(
            "div.rule",
            tag("h3", chip(name, tint), tag("span", f"{counted(found['rows'], 'row')}, {percent(found['share'], 1)}")),
            tag("code", formula(shortened(found["rule"], _LONGEST_RULE))),
            tag(
                "small",
                f"coverage {percent(found['coverage'], 0)} · precision {percent(found['precision'], 0)} · "
                f"density {number(found['density'], 3)} x average",
            ),
            style=f"border-left-color:{tint}",
        )
        for (name, found), tint in zip(summary["rules"].items(), tints[:MOST_ROWS], strict=False)
    ]
    explanation = (
        "A rule sums a cluster up. Coverage is how much of the cluster meets the rule; "
        "precision is how much of what meets the rule is in the cluster."
    )
    return section(
        "Rules", explanation, tag("div.rules", cards), left_out(summary["clusters"], len(cards), "rules.txt")
    )


def _pruned(node: Node) -> Node:
    """A tree without the cuts that part no rows of different clusters, such as those that trim empty space."""
    if np.count_nonzero(node.rows) < 2:
        return Node(node.rows)
    sides = [(test, _pruned(side)) for test, side in node.sides if side.rows.any()]
    return sides[0][1] if len(sides) == 1 else Node(node.rows, sides)


def _cuts(node: Node) -> Iterator[Node]:
    if node.sides:
        yield node
        for _, side in node.sides:
            yield from _cuts(side)


def _tree(root: Node, names: Sequence[str], tints: Sequence[str], has_noise: bool) -> Html:
    """As a list of cases. A cut's smaller side is set in, and its larger side goes on below, so the depth is small."""

    def impurity(node: Node) -> int:
        return int(node.rows.sum() - node.rows.max())

    # No node is purer than one below it, so the cuts that come first always form a tree.
    ranks = {id(node): rank for rank, node in enumerate(sorted(_cuts(root), key=impurity, reverse=True))}

    def is_shown(node: Node) -> bool:
        return ranks.get(id(node), _MOST_CUTS) < _MOST_CUTS

    def case(word: str, test: str, node: Node) -> Html:
        commonest, rows = int(node.rows.argmax()), int(node.rows.sum())
        line = [tag("span.test", tag("em", word), " ", formula(shortened(test, _LONGEST_TEST)))]
        outcome = ["mostly " * bool(impurity(node)), chip(names[commonest], tints[commonest])]
        outcome = outcome if 2 * impurity(node) < rows else ["mixed"]
        line += [tag("span.outcome", outcome), tag("span.rows", f"{rows:,}"), _mix(node, root, tints)]
        if not is_shown(node):
            return tag("div.case", line)
        return tag("details", tag("summary.case", line), cases(node), open="open" * (ranks[id(node)] < _OPEN_CUTS))

    def cases(node: Node) -> Iterator[Html]:
        word = "if"
        while is_shown(node):
            (test, smaller), (_, node) = sorted(node.sides, key=lambda side: side[1].rows.sum())
            yield case(word, test, smaller)
            word = "else if"
        yield case("else", "", node)

    explanation = "The cuts that divide the rows, with how many reach each case. Click a case to open or close it. "
    explanation += f"These are the {_MOST_CUTS} that matter most of {len(ranks):,}. " * (len(ranks) > _MOST_CUTS)
    explanation += "tree.dot has every cut, with those that only trim empty space."
    if root.rows[-1] and not has_noise:
        explanation += " Rows that reach noise were given their likeliest cluster, as --no-noise asks."
    return section("The tree", explanation, tag("div.tree", cases(root)))


def _mix(node: Node, root: Node, tints: Sequence[str]) -> Html:
    """A bar as long as the node's share of the rows, in the colours of its largest clusters."""
    shares = node.rows / root.rows.sum()
    return bar(*((shares[n], tints[n]) for n in np.argsort(-shares, kind="stable")[:12] if shares[n]))
