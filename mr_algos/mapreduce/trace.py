"""`--trace`: each step's first keys and values, decoded, for those who want to see MapReduce at work."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from mr_algos.mapreduce.job import BlockJob
from mr_algos.mapreduce.protocol import DRIVER_PREFIX, Parcels
from mr_algos.mapreduce.shuffle import Shelf

LINES_TRACED = 50
_STAGES = ("map", "shuffle", "reduce")


class Trace:
    """Writes one file for each stage of each step of the inline runner. With no folder, it does nothing."""

    def __init__(self, folder: Path | None) -> None:
        self.folder, self.jobs = folder, 0

    def begin(self, job: BlockJob[Any]) -> None:
        self.job, self.jobs = job, self.jobs + 1

    def lines(self, step: int, stage: str, lines: Iterator[bytes], parcels: Parcels) -> Iterator[bytes]:
        """Pass lines, or runs of lines, on, and write down the first."""
        return lines if self.folder is None else self._record(self.folder, step, stage, lines, parcels)

    def _record(self, folder: Path, step: int, stage: str, runs: Iterable[bytes], parcels: Parcels) -> Iterator[bytes]:
        assert isinstance(parcels, Shelf)
        steps = self.job.steps()
        is_last = step == len(steps) - 1 and stage == ("reduce" if steps[step].has_explicit_reducer else "map")
        name = f"{self.jobs:03}-{type(self.job).__name__}-step{step + 1}-{_STAGES.index(stage) + 1}-{stage}.txt"
        left = LINES_TRACED
        with open(folder / name, "w", encoding="utf-8") as file:
            for run in runs:
                for line in run.removesuffix(b"\n").split(b"\n", left)[:left] if left else ():
                    is_result = is_last and not line.startswith(DRIVER_PREFIX)
                    print(line.decode() if is_result else self._decoded(line, parcels), file=file)
                    left -= 1
                yield run

    def _decoded(self, line: bytes, shelf: Shelf) -> str:
        if not line.startswith(DRIVER_PREFIX) and (own := self.job.explain(line)):
            return own
        group, order, ticket = line.split(b"\t")
        key = "to the driver" if line.startswith(DRIVER_PREFIX) else b" ".join([group, order]).decode().strip()
        with np.printoptions(threshold=12, edgeitems=2, precision=6, linewidth=10_000):
            return f"{key}\t{' '.join(repr(shelf.peek(ticket)).split())[:500]}"
