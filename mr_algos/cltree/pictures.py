"""The tree as Graphviz."""

from mr_algos.cltree.clustering import NOISE, Clustering, cluster_name
from mr_algos.cltree.grid import CategoryAxis
from mr_algos.cltree.wording import membership_text, value_text
from mr_algos.report.terminal import one_line

COLOURS = 12  # in Graphviz's "set312" scheme
LONGEST_LABEL = 200  # a cut may list hundreds of categories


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
