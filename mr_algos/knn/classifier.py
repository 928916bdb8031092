"""What every plan does with a block before the search, and with its neighbours after it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from mr_algos.arrays import Array, Floats, Ints
from mr_algos.distances import Metric
from mr_algos.errors import DataError
from mr_algos.knn import vote
from mr_algos.knn.choice import ROOMY_COLUMNS
from mr_algos.knn.lists import NO_ROW, Neighbours
from mr_algos.knn.options import KnnOptions
from mr_algos.knn.scoring import Confusion, Errors
from mr_algos.knn.search import Rows, Search, Sweep, search_for
from mr_algos.parallel import parallel_map
from mr_algos.records.block import Block
from mr_algos.records.output import Style
from mr_algos.scaling import Scaling, unit_rows

_MOST_QUERIES_AT_ONCE = 1 << 18


@dataclass(frozen=True)
class Classifier:
    """The options, with what was learnt from the training set."""

    options: KnnOptions
    scaling: Scaling
    classes: Sequence[str]  # in label order
    class_sizes: Sequence[int]
    ks: list[int]
    has_ids: bool  # otherwise a neighbour is known by its row number
    leaves_out: bool = False  # the queries are the training rows

    @property
    def k(self) -> int:
        return self.ks[-1]

    @property
    def metric(self) -> Metric:
        return Metric(self.options.metric, self.options.p)

    @property
    def result_names(self) -> list[str]:
        if self.options.result == "neighbours":
            return [f"{name}_{place + 1}" for place in range(self.k) for name in ("neighbour", "distance")]
        if self.options.result == "probabilities":
            return [f"p({name})" for name in self.classes]
        return ["prediction"]

    @property
    def tag_type(self) -> type:
        return np.float64 if self.options.result == "mean" else object if self.has_ids else np.int32

    @property
    def needs_distances(self) -> bool:
        """Otherwise the tags of a final list are all that its answer needs."""
        return self.options.result == "neighbours" or self.options.vote == "distance"

    def rows_within(self, budget: int) -> int:
        """How many training rows fit in so many bytes, with their index."""
        return max(budget // row_bytes(len(self.scaling.columns)), 1)

    @cached_property
    def query_bytes(self) -> int:
        """The room that a query takes while it is searched and answered."""
        k = self.options.ks[-1]  # searches go this far even once a smaller k is chosen
        results = 150 * k if self.options.result == "neighbours" else 60 * len(self.result_names)
        return 32 * len(self.scaling.columns) + 50 * k + results

    def queries_within(self, budget: int) -> int:
        return min(max(budget // self.query_bytes, 1), _MOST_QUERIES_AT_ONCE)

    def search_of(self, blocks: list[Block], expected_queries: int) -> Search | Sweep:
        """A search of these blocks of the training set. It empties the list."""
        return search_for(self.training_parts(blocks), self.metric, self.k, expected_queries)

    def queries(self, block: Block) -> Rows:
        features = self.scaling.apply(block.features)
        if self.options.metric == "cosine":
            # A row of zeros has no direction. It gets an axis of its own, at distance 1 from all others.
            features = np.column_stack([unit_rows(features), ~features.any(axis=1)])
        groups = block.positions if block.groups is None else block.groups.view(np.int64).copy()
        if block.groups is not None:  # a row with no group is a group by itself
            groups[np.isnan(block.groups)] = ~block.positions[np.isnan(block.groups)]
        return Rows(features, block.positions, None, groups if self.leaves_out else None)

    def training_rows(self, block: Block) -> Rows:
        tags: Array = np.zeros(len(block.features), np.int32)
        if block.ids is not None:
            tags = block.ids.to_numpy(zero_copy_only=False)
        elif block.amounts is not None:
            tags = block.amounts
        elif block.labels:
            tags = np.array([self._indexes.get(name, 0) for name in block.labels.names], np.int32)[block.labels.indexes]
        return self.queries(block)._replace(tags=tags)

    def training_parts(self, blocks: list[Block]) -> list[Rows]:
        """The training rows of some blocks. The list is emptied on the way, so that no row is held twice."""
        waiting = dict(enumerate(blocks))
        blocks.clear()
        return parallel_map(lambda index: self.training_rows(waiting.pop(index)), range(len(waiting)))

    @cached_property
    def _indexes(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.classes)}

    @cached_property
    def divisors(self) -> Floats:
        return np.array(self.class_sizes, np.float64) if self.options.balance else np.ones(len(self.classes))

    def answer(self, block: Block, found: Neighbours, style: Style | None) -> tuple[bytes, Confusion | Errors | None]:
        """The block's result lines, if there is a style to write them in, and its score, if it has labels."""
        options, score = self.options, None
        if options.result == "neighbours":
            return style.lines(block.kept, block.usable, self._listed(found, style)) if style else b"", None
        if self.leaves_out and (found.positions[:, -1] == NO_ROW).any():
            raise DataError(f"k is {self.k}, but leaving out a group leaves fewer training rows than that")
        self.metric.check(found.costs)
        weights = vote.distance_weights(self.metric.distances(found.costs)) if options.vote == "distance" else None
        if options.result == "mean":
            estimates = vote.means(found.tags, weights, self.ks)
            errors = None if block.amounts is None else Errors.of(estimates, block.amounts)
            return style.lines(block.kept, block.usable, [style.numbers(estimates[-1])]) if style else b"", errors
        winners = vote.vote(found.tags, weights, self.divisors, self.ks, options.ties == "nearest")
        score = Confusion.of(winners, block.labels) if block.labels else None
        if style is None:
            return b"", score
        if options.result == "label":
            return style.named_lines(block.kept, block.usable, self.classes, winners[-1]), score
        columns = [style.numbers(column) for column in vote.shares(found.tags, weights, self.divisors).T]
        return style.lines(block.kept, block.usable, columns), score

    def _listed(self, found: Neighbours, style: Style) -> list[pa.Array]:
        distances, absent = self.metric.distances(found.costs), found.positions == NO_ROW
        self.metric.check(found.costs[~absent])
        if self.options.max_distance is not None:
            absent |= distances > self.options.max_distance
        numbers: Ints = found.positions + 1
        columns = []
        for place in range(self.k):
            names = pa.array((found.tags if self.has_ids else numbers)[:, place], mask=absent[:, place])
            columns.append(names.cast(pa.string()).fill_null(style.null))
            columns.append(style.numbers(np.where(absent[:, place], np.nan, distances[:, place])))
        return columns


def row_bytes(columns: int) -> int:
    """The room that a training row takes, with its part of the index."""
    return 12 * columns + 50 if columns > ROOMY_COLUMNS else 26 * columns + 60
