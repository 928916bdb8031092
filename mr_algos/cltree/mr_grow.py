"""The paper's parallel scheme: partition the rows by range, and grow each range's part of the tree."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from mrjob.step import MRStep

from mr_algos.arrays import Hashes
from mr_algos.cltree.grid import Cells
from mr_algos.cltree.growth import Plan, Rows, combined
from mr_algos.cltree.tree import Tree
from mr_algos.limits import MB
from mr_algos.mapreduce.job import BlockJob, Pairs
from mr_algos.mapreduce.protocol import DRIVER
from mr_algos.parallel import cores, parallel_map
from mr_algos.records.block import Block

_BYTES_PER_REDUCER = 64 * MB  # of input
_WORKING_COPIES = 4  # of a range's rows, while it is sorted and grown


class Subtree(NamedTuple):
    """For the driver: what grew in one range."""

    range: int
    tree: Tree


class MRGrow(BlockJob[Plan]):
    """Grow the tree below its top, a range at a time.

    Input:  rows; the grid and the top of the tree in the distributed cache.
    Keys:   the range: the leaf of the top that a row reaches.
    Values: a block's rows in that range, as 16-bit cells with their hashes.
    Output: a Subtree for each range, which the driver grafts on to the top.
    Passes: one.
    Memory: a mapper holds one block. A reducer holds one range's distinct rows, which the plan caps, or
            a range for each core if the budget has room.
    Order:  the rows are sorted by hash, so the order in which they arrive does not matter.
    """

    def steps(self) -> list[MRStep]:
        return [MRStep(mapper=self.route, reducer_init=self.start, reducer=self.gather, reducer_final=self.grow)]

    def reducers(self) -> int:
        return min(self.work.tables[0].size // _BYTES_PER_REDUCER + 1, len(self.settings.ranges))

    def route(self, _: None, block: Block) -> Pairs:
        for index, cells, hashes in self.settings.route(block.features):
            yield str(index), (cells, hashes)

    def start(self) -> None:
        self.waiting: dict[int, Rows] = {}

    def gather(self, index: str, parts: Iterable[tuple[Cells, Hashes]]) -> Pairs:
        rows = (Rows(cells, hashes, np.ones(len(hashes), np.int64)) for cells, hashes in parts)
        self.waiting[int(index)] = combined(rows, self.settings.cap)
        held = sum(array.nbytes for rows in self.waiting.values() for array in rows)
        if cores() == 1 or _WORKING_COPIES * held > self.work.memory // 8:
            yield from self.grow()

    def grow(self) -> Pairs:
        waiting, self.waiting = self.waiting, {}
        trees = parallel_map(lambda index: self.settings.grow_range(index, waiting[index]), waiting)
        for index, tree in zip(waiting, trees, strict=True):
            yield DRIVER, Subtree(index, tree)


if __name__ == "__main__":
    MRGrow.run_alone("cltree")
