"""The first job of the taxi study."""

import pyarrow.compute as pc
from mrjob.step import MRStep

from mr_algos.cltree.trips import derive
from mr_algos.mapreduce.job import BlockJob, Pairs
from mr_algos.mapreduce.protocol import LINES
from mr_algos.records.block import Block
from mr_algos.records.output import Style


class MRTrips(BlockJob[None]):
    """Derive each trip's hour, weekday, origin, destination and duration.

    Input:  trips, whose one feature is the time and whose last kept column is the track.
    Output: a line of CSV for each trip: the other kept columns, then the derived ones. There is no shuffle.
    Memory: one block.
    """

    def steps(self) -> list[MRStep]:
        return [MRStep(mapper=self.derive)]

    def derive(self, _: None, block: Block) -> Pairs:
        assert block.kept is not None
        table, style = self.work.tables[0], Style(csv=True)
        kept = block.kept if block.usable is None else block.kept.filter(block.usable)
        cells = pc.split_pattern(kept, table.style.separator)
        *copied, tracks = (pc.list_element(cells, place) for place in range(len(table.kept_names)))
        yield LINES, style.lines(None, None, list(map(style.text, [*copied, *derive(block.features[:, 0], tracks)])))


if __name__ == "__main__":
    MRTrips.run_alone("taxi")
