"""The last pass of K-Means and CLTree, and the only one of predict."""

from collections import Counter
from dataclasses import dataclass, field
from functools import reduce
from operator import add

import numpy as np
from mrjob.step import MRStep

from mr_algos.arrays import Ints
from mr_algos.mapreduce.job import BlockJob, Pairs
from mr_algos.mapreduce.protocol import DRIVER, LINES
from mr_algos.mapreduce.session import Session, Summary
from mr_algos.models import Model
from mr_algos.records.block import Block
from mr_algos.records.table import Table
from mr_algos.scores import count_pairs, rand_indexes
from mr_algos.sums import Sums


@dataclass(frozen=True)
class Tally:
    """Rows by cluster and by (cluster, label), and the inertia where the model has one."""

    sizes: Ints
    pairs: Counter[tuple[int, str]] = field(default_factory=Counter)
    inertia: Sums | None = None

    def __add__(self, other: "Tally") -> "Tally":
        both = self.inertia and other.inertia and self.inertia + other.inertia
        return Tally(self.sizes + other.sizes, self.pairs + other.pairs, both or self.inertia or other.inertia)


class MRLabel(BlockJob[Model]):
    """Give each row its cluster, and count the clusters with in-mapper combining.

    Input:  rows; a model in the distributed cache.
    Output: result lines, and one Tally from each mapper. There is no shuffle.
    Memory: one block and the model.
    """

    def steps(self) -> list[MRStep]:
        return [MRStep(mapper_init=self.start, mapper=self.label, mapper_final=self.emit)]

    def start(self) -> None:
        self.names = self.settings.names
        self.tally = Tally(np.zeros(len(self.names), np.int64))

    def label(self, _: None, block: Block) -> Pairs:
        clusters, inertias = self.settings.assign(block.features)
        if inertias is not None and block.amounts is not None:
            inertias = inertias * np.nan_to_num(block.amounts)
        self.tally += Tally(
            np.bincount(clusters, minlength=len(self.names)),
            count_pairs(clusters, block.labels) if block.labels else Counter(),
            None if inertias is None else Sums.total(inertias),
        )
        yield LINES, self.work.tables[0].style.named_lines(block.kept, block.usable, self.names, clusters)

    def emit(self) -> Pairs:
        yield DRIVER, self.tally


def label_rows(session: Session, table: Table, model: Model) -> tuple[Summary, Tally]:
    """Write the result lines. Returns the start of the summary, with the scores that apply, and the counts."""
    results = session.run(MRLabel, [table], model, stage="labelling", writes_rows=True)
    tally = reduce(add, results.of(Tally))
    summary = session.summary(table, results.counts(), ["cluster"])
    summary |= {"algorithm": model.algorithm, "sizes": dict(zip(model.names, tally.sizes.tolist(), strict=True))}
    if tally.inertia:
        summary["inertia"] = float(tally.inertia.floats()[0, 0])
    return summary | rand_indexes(tally.pairs), tally
