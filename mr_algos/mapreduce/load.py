"""Read a table that fits in memory into the driver, to be shipped to tasks in the distributed cache."""

from itertools import accumulate

from mrjob.step import MRStep

from mr_algos.mapreduce.job import BlockJob, Pairs
from mr_algos.mapreduce.protocol import DRIVER
from mr_algos.mapreduce.session import Session
from mr_algos.records.block import Block
from mr_algos.records.table import Table


class MRLoad(BlockJob[None]):
    """Hand every block to the driver. One pass, map only."""

    def steps(self) -> list[MRStep]:
        return [MRStep(mapper=self.hand_over)]

    def hand_over(self, _: None, block: Block) -> Pairs:
        yield DRIVER, block


def load_blocks(session: Session, table: Table, stage: str, lists_skipped: bool) -> list[Block]:
    """A table's blocks in order. Their positions are row numbers, from 0."""
    results = session.run(MRLoad, [table], None, stage=stage, lists_skipped=lists_skipped, here=True)
    blocks = sorted(results.of(Block), key=lambda block: block.position)
    starts = accumulate((block.lines for block in blocks), initial=0)
    return [block.at(0, start) for block, start in zip(blocks, starts, strict=False)]
