"""What CLTree gives its report: a sample of rows, the clusters' leaves, and the tree in words."""

import numpy as np

from mr_algos.arrays import Floats, Mask
from mr_algos.cltree.clustering import NOISE, Clustering
from mr_algos.cltree.grid import Axis, CategoryAxis, Sample
from mr_algos.cltree.model import CltreeModel
from mr_algos.cltree.tree import Cut
from mr_algos.cltree.wording import category_texts, membership_text, value_text
from mr_algos.report.cloud import MOST_DOTS, Column
from mr_algos.report.cltree import Leaves, Node, cltree_page
from mr_algos.report.terminal import Summary


def report_page(summary: Summary, source: str, model: CltreeModel, sample: Sample) -> str:
    """report.html."""
    grid, features = model.clustering.grid, sample.rows[sample.draw(MOST_DOTS)]
    rows = np.where(grid.categorical, grid.cells(features), features[:, grid.positions])
    columns = [_column(axis, rows[:, index]) for index, axis in enumerate(grid.axes)]
    owners = model.assign(features).clusters
    return cltree_page(summary, source, columns, rows, owners, _leaves(model.clustering), _node(model.clustering, 0))


def _column(axis: Axis, values: Floats) -> Column:
    if not isinstance(axis, CategoryAxis):
        return Column(axis.name, axis.kind)
    return Column(axis.name, "category", [category_texts(axis, [cell])[0] for cell in range(int(values.max()) + 1)])


def _leaves(model: Clustering) -> Leaves:
    tree, clusters = model.decisions
    dense = np.flatnonzero(np.array(clusters) != NOISE)
    regions = tree.regions(model.grid)

    def cover(index: int, values: Floats) -> Mask:
        axis, covers = model.grid.axes[index], np.empty((len(dense), len(values)), np.bool_)
        for covered, region in zip(covers, (regions[leaf] for leaf in dense), strict=True):
            if isinstance(axis, CategoryAxis):
                covered[:] = region.allowed[index, values.round().astype(np.int64).clip(0, axis.size - 1)]
            else:
                covered[:] = (axis.edge(region.low[index]) <= values) & (values < axis.edge(region.high[index]))
        return covers

    return Leaves(np.array(clusters)[dense], np.array(tree.leaf_rows)[dense], cover)


def _node(model: Clustering, node: int) -> Node:
    tree, clusters = model.decisions
    if (cut := tree.cuts[node]) is None:
        rows = np.zeros(len(model.clusters) + 1, np.int64)
        rows[clusters[tree.first_leaf[node]]] = tree.node_rows[node]  # NOISE picks the last
        return Node(rows)
    left, right = _node(model, node + 1), _node(model, tree.right_child[node])
    return Node(left.rows + right.rows, list(zip(_tests(model.grid.axes[cut.axis], cut), (left, right), strict=True)))


def _tests(axis: Axis, cut: Cut) -> tuple[str, str]:
    if isinstance(axis, CategoryAxis):
        others = sorted(set(range(axis.size)) - set(cut.categories))
        listed = min(cut.categories, others, key=len)
        left, right = (membership_text(axis, listed, negated=side is not listed) for side in (cut.categories, others))
        return left, right
    edge = value_text(axis, axis.edge(cut.edge))
    return f"{axis.name} < {edge}", f"{axis.name} >= {edge}"
