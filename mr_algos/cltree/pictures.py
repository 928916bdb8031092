"""A model for drawing: its tree as Graphviz, and its leaves as boxes."""

from typing import NamedTuple

import numpy as np

from mr_algos.cltree.clustering import NOISE, Clustering, cluster_name
from mr_algos.cltree.grid import CategoryAxis
from mr_algos.cltree.wording import category_texts, membership_text, one_line, value_text

COLOURS = 12  # in Graphviz's "set312" scheme
LONGEST_LABEL = 200  # a cut may list hundreds of categories


class Box(NamedTuple):
    """A leaf's region by column name: (low, high) in the column's units, or its categories."""

    cluster: int
    rows: int
    ranges: dict[str, tuple[float, float]]
    categories: dict[str, list[str]]


def leaf_boxes(model: Clustering) -> list[Box]:
    boxes, tree = [], model.tree
    for region, cluster, rows in zip(tree.regions(model.grid), model.leaf_clusters, tree.leaf_rows, strict=True):
        box = Box(cluster, rows, {}, {})
        for axis, low, high, allowed in zip(model.grid.axes, *region, strict=True):
            if isinstance(axis, CategoryAxis):
                box.categories[axis.name] = category_texts(axis, np.flatnonzero(allowed).tolist())
            else:
                box.ranges[axis.name] = axis.edge(int(low)), axis.edge(int(high))
        boxes.append(box)
    return boxes


def to_graphviz(model: Clustering) -> str:
    """The cuts that decide a row's cluster, in the DOT language."""
    tree, clusters = model.decisions
    lines = ["digraph cltree {", "  node [shape=box, colorscheme=set312];"]
    for node, cut in enumerate(tree.cuts):
        rows = f"{tree.node_rows[node]:,} rows"
        if cut is None:
            cluster = clusters[tree.first_leaf[node]]
            fill = "style=dashed" if cluster == NOISE else f"style=filled, fillcolor={cluster % COLOURS + 1}"
            lines.append(f'  n{node} [label="{cluster_name(cluster)}\\n{rows}", {fill}];')
            continue
        axis = model.grid.axes[cut.axis]
        if isinstance(axis, CategoryAxis):
            test = membership_text(axis, cut.categories)
        else:
            test = f"{one_line(axis.name)} < {value_text(axis, axis.edge(cut.edge))}"
        lines.append(f'  n{node} [label="{_escaped(test)}\\n{rows}"];')
        lines.append(f'  n{node} -> n{node + 1} [label="yes"];')
        lines.append(f'  n{node} -> n{tree.right_child[node]} [label="no"];')
    return "\n".join([*lines, "}", ""])


def _escaped(text: str) -> str:
    shown = text if len(text) <= LONGEST_LABEL else text[:LONGEST_LABEL] + "..."
    return shown.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")
