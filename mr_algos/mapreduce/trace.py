"""`--trace`: each step's first keys and values, decoded, for those who want to see MapReduce at work."""

import re
from collections.abc import Iterable, Iterator
from inspect import getdoc
from pathlib import Path
from typing import Any

from mr_algos.mapreduce.job import BlockJob, SplitRead
from mr_algos.mapreduce.protocol import Note, Parcels
from mr_algos.mapreduce.shuffle import Shelf
from mr_algos.report.outline import outline
from mr_algos.report.terminal import one_line, shortened

LINES_TRACED = 50
TASKS_TRACED = 4
_WIDEST_CELL = 200
_STAGES = ("map", "shuffle", "reduce")
_OWN_FILE = re.compile(r"\d{3,}-MR[A-Za-z]+-(about|step\d+-(1-map(-task\d)?|2-shuffle|3-reduce))\.txt")
_SORTABLE = re.compile(r"[0-9a-f]{16}\b")


class Trace:
    """Writes one file for each stage of each step of the inline runner. With no folder, it does nothing."""

    def __init__(self, folder: Path | None) -> None:
        self.folder, self.jobs = folder, 0

    def begin(self, job: BlockJob[Any]) -> None:
        """Start on a job. The first one clears away an earlier trace, which would mix with this."""
        self.job, self.jobs = job, self.jobs + 1
        if self.folder is None:
            return
        for file in self.folder.iterdir() if self.jobs == 1 else ():
            if _OWN_FILE.fullmatch(file.name):
                file.unlink()
        self._file("about").write_text(f"{getdoc(job)}\n", encoding="utf-8")

    def lines(self, step: int, stage: str, lines: Iterator[bytes], parcels: Parcels, task: int = 0) -> Iterator[bytes]:
        """Pass lines, or runs of lines, on, and write down the first."""
        if self.folder is None or task >= TASKS_TRACED:
            return lines
        assert isinstance(parcels, Shelf)
        steps = self.job.steps()
        is_last = step == len(steps) - 1 and stage == ("reduce" if steps[step].has_explicit_reducer else "map")
        name = f"step{step + 1}-{_STAGES.index(stage) + 1}-{stage}" + f"-task{task + 1}" * (task > 0)
        return self._record(self._file(name), lines, parcels, is_last)

    def _file(self, name: str) -> Path:
        assert self.folder
        return self.folder / f"{self.jobs:03}-{type(self.job).__name__}-{name}.txt"

    def _record(self, path: Path, runs: Iterable[bytes], shelf: Shelf, is_last: bool) -> Iterator[bytes]:
        left = LINES_TRACED
        with open(path, "w", encoding="utf-8") as file:
            for run in runs:
                if not isinstance(run, Note):
                    for line in run.removesuffix(b"\n").split(b"\n", left)[:left] if left > 0 else ():
                        print(_tidy(line.decode()) if is_last else self._decoded(line, shelf), file=file)
                    left -= run.count(b"\n") or 1
                elif not isinstance(value := shelf.peek(run.split(b"\t")[2].strip()), SplitRead):
                    file.write(_pair("(to the driver)", value) + "\n" if left > 0 else "")
                    left -= 1
                yield run
            if left < 0:
                print(f"... and {-left:,} more", file=file)

    def _decoded(self, line: bytes, shelf: Shelf) -> str:
        if own := self.job.explain(line):
            return _tidy(own)
        *parts, ticket = line.split(b"\t")
        words = (_SORTABLE.sub(lambda digits: f" {int(digits[0], 16)}", part.decode()).split() for part in parts)
        return _pair(f"({', '.join(' '.join(part) for part in words if part)})", shelf.peek(ticket))


def _pair(key: str, value: object) -> str:
    return f"{key}\t" + "\n".join(outline(value))


def _tidy(line: str) -> str:
    """A line of users' text, safe to print and not too long."""
    cells = line.split("\t")
    return "\t".join(one_line(shortened(cell, _WIDEST_CELL)) for cell in cells[:40]) + "\t..." * (len(cells) > 40)
