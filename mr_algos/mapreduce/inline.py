"""mrjob's inline runner, changed to read byte ranges in place and to run map tasks on threads."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from copy import copy
from functools import partial
from typing import TYPE_CHECKING, Any

from mrjob.inline import InlineMRJobRunner

from mr_algos.mapreduce.job import BlockJob, Failure
from mr_algos.mapreduce.protocol import Note
from mr_algos.mapreduce.shuffle import Shelf, Sorter
from mr_algos.mapreduce.splits import followers, plan_splits
from mr_algos.parallel import cores
from mr_algos.records.block import Block
from mr_algos.records.table import Split
from mr_algos.report.progress import told_of

if TYPE_CHECKING:
    from mr_algos.mapreduce.results import Results
    from mr_algos.mapreduce.session import Session


class InlineRunner(InlineMRJobRunner):  # type: ignore[misc]
    """Each step has one reducer, so lines come out in key order; its kernels still use every core."""

    def __init__(self, job: BlockJob[Any], **options: Any) -> None:
        super().__init__(**options)
        self.job = job

    def run_into(self, results: "Results", session: "Session") -> None:
        """Run the job, and hand its output to `results`."""
        work = self.job.work
        reducers = [step for step, description in enumerate(self._get_steps()) if "reducer" in description]
        with closing(Shelf(work.memory // 4, session.scratch)) as shelf:
            self.job.parcels = results.parcels = shelf
            sorter = Sorter(work.memory // 8, session.scratch)
            self._run_mappers(results, session, sorter if reducers else None)
            for step in reducers:
                results.check()
                with session.progress(sorter.count, " values", f", reducer {step + 1}") as advance:
                    lines = told_of(sorter.sorted(), sorter.count, advance)
                    sorter = Sorter(work.memory // 8, session.scratch)
                    output = copy(self.job).reduce_task(step, session.trace.lines(step, "shuffle", lines, shelf))
                    output = session.trace.lines(step, "reduce", output, shelf)
                    self._deliver(output, results, 0, None if step == reducers[-1] else sorter)

    @staticmethod
    def _deliver(output: Iterator[bytes], results: "Results", task: int, sorter: Sorter | None) -> None:
        with results.part(task) as write:
            for lines in output:
                if isinstance(lines, Note):
                    results.receive(lines)
                else:
                    (sorter.add if sorter else write)(lines)

    def _run_mappers(self, results: "Results", session: "Session", sorter: Sorter | None) -> None:
        tables = self.job.work.tables
        tasks = [followers(tables, splits) for splits in plan_splits(tables, session.options.splits)]
        # Tasks after one that fails give up. Those before it go on, so the first fault is the one reported.
        last_wanted = len(tasks)

        def read(task: int, advance: Callable[[int], object], split: Split) -> Iterator[Block]:
            for block in session.cache.read(tables, split, advance, tasks[task][split]) if task <= last_wanted else ():
                yield block
                if task > last_wanted:
                    return

        def run(advance: Callable[[int], object], task: int) -> None:
            nonlocal last_wanted
            output = copy(self.job).map_task(tasks[task], partial(read, task, advance))
            output = session.trace.lines(0, "map", output, self.job.parcels, task)
            self._deliver(output, results, task, sorter)
            if results.of(Failure):
                last_wanted = min(last_wanted, task)

        pool = ThreadPoolExecutor(self._opts["num_cores"] or cores())
        try:
            with session.progress(sum(table.size for table in tables)) as advance:
                list(pool.map(partial(run, advance), range(len(tasks))))
        finally:
            last_wanted = -1
            pool.shutdown(cancel_futures=True)
