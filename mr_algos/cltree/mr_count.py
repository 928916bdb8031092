"""The pass that makes every leaf's count exact, where a range was too large to grow from all its rows."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from mrjob.step import MRStep

from mr_algos.arrays import Ints
from mr_algos.cltree.growth import Plan
from mr_algos.cltree.tree import Tree
from mr_algos.mapreduce.job import BlockJob, Pairs
from mr_algos.mapreduce.protocol import DRIVER
from mr_algos.records.block import Block


class Uncounted(NamedTuple):
    plan: Plan
    tree: Tree


class MRCountLeaves(BlockJob[Uncounted]):
    """Count the rows in each leaf, with in-mapper combining.

    Input:  rows; the grid and the whole tree in the distributed cache.
    Keys:   one.
    Values: a mapper's count for every leaf.
    Output: the tree with its counts.
    Passes: one.
    Memory: one block and the tree.
    """

    def steps(self) -> list[MRStep]:
        return [MRStep(mapper_init=self.start, mapper=self.count, mapper_final=self.emit, reducer=self.add)]

    def start(self) -> None:
        self.counts = np.zeros(len(self.settings.tree.leaf_rows), np.int64)

    def count(self, _: None, block: Block) -> None:
        plan, tree = self.settings
        self.counts += tree.count(*plan.encode(block.features))

    def emit(self) -> Pairs:
        yield "leaves", self.counts

    def add(self, _: str, counts: Iterable[Ints]) -> Pairs:
        yield DRIVER, self.settings.tree.with_counts(sum(counts, np.zeros(1, np.int64)))


if __name__ == "__main__":
    MRCountLeaves.run_alone("cltree")
