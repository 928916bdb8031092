"""One run of a driver: its inputs, its jobs and its result."""

import json
import os
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Self, TypeVar

from mr_algos.errors import DataError, UsageError
from mr_algos.limits import MB
from mr_algos.mapreduce.cache import BlockCache
from mr_algos.mapreduce.job import BlockJob, SplitRead, Work
from mr_algos.mapreduce.results import Results, describe_bad_row
from mr_algos.mapreduce.trace import Trace
from mr_algos.options import Options, StrPath, require
from mr_algos.records.folder import FORMAT_VERSION, Destination, ResultFolder, is_remote
from mr_algos.records.roles import Columns
from mr_algos.records.sources import open_sources
from mr_algos.records.table import Table
from mr_algos.report import require_plots
from mr_algos.report.progress import progress_bar
from mr_algos.report.terminal import printable

if TYPE_CHECKING:
    from mr_algos.mapreduce.cluster.connection import Cluster

Settings = TypeVar("Settings")
Summary = dict[str, Any]

CLUSTER_MEMORY_MB = 512
_RUNNERS = {
    "inline": ("inline", "InlineRunner"),
    "local": ("local", "LocalRunner"),
    "hadoop": ("cluster.hadoop", "HadoopRunner"),
    "spark": ("cluster.spark", "SparkRunner"),
}


class _Idle(BlockJob[None]):
    """Never run: a runner needs a job before it will read mrjob's options."""

    def mapper(self, key: None, block: object) -> None:
        pass


class Session(ExitStack):
    """Runs jobs on the chosen runner, and leaves nothing behind but a whole result."""

    def __init__(self, options: Options) -> None:
        super().__init__()
        self.options = options
        machine = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        self.memory = (options.memory or (CLUSTER_MEMORY_MB if options.on_cluster else machine // 4 // MB)) * MB
        self.cache = BlockCache()
        self.passes = self.jobs = 0
        self.stage = ""
        self.cluster: Cluster | None = None
        self.result: Destination | None = None

    def __enter__(self) -> Self:
        options = self.options
        require(not options.trace or options.runner == "inline", "--trace works with -r inline")
        if options.report:
            require_plots()
        idle = self._job(_Idle, options.runner if options.on_cluster else "inline")
        mrjob_options = idle.options
        BlockJob.set_up_logging(quiet=not mrjob_options.verbose, verbose=True)
        with ExitStack() as stack:
            temporary = mrjob_options.local_tmp_dir or None
            self.scratch = Path(stack.enter_context(TemporaryDirectory(prefix="mr_algos-", dir=temporary))).resolve()
            if options.output is not None and not is_remote(options.output):
                self.result = stack.enter_context(closing(ResultFolder(options.output, options.overwrite)))
            if options.on_cluster:
                self.cluster = stack.enter_context(idle.make_runner().connect(self))
            if options.output is not None and is_remote(options.output):
                self.result = stack.enter_context(closing(self._cluster_of(options.output).result_folder()))
            self.folder = self.result.path if self.result else self.scratch  # where the result's files go
            self.trace = Trace(Path(options.trace) if options.trace else None)
            if options.trace:
                Path(options.trace).mkdir(parents=True, exist_ok=True)
            self.push(stack.pop_all())
        return self

    def say(self, message: str, always: bool = False) -> None:
        """Tell the user something on standard error. -q silences it, unless it is `always` to be said."""
        if always or not self.options.quiet:
            print(printable(message), file=sys.stderr)

    def progress(
        self, total: int | None, unit: str = "B", phase: str = ""
    ) -> AbstractContextManager[Callable[[int], object]]:
        """A function that moves a progress bar on. There is a bar only on a terminal, for long work."""
        return progress_bar(self.stage + phase, total, unit, self.options.quiet)

    def open(self, inputs: Sequence[StrPath]) -> Columns:
        """Open the parts of one table."""
        require(bool(inputs), "no input was named")
        self.stage, remote = "opening the input", self.cluster.inputs.open if self.cluster else None
        with self.progress(None):
            sources = open_sources(inputs, self.options, self.scratch, remote)
        for source in sources if self.result else ():
            assert self.result
            self.result.check_input(source.name)
        return Columns(sources, self.options)

    def _cluster_of(self, uri: StrPath) -> "Cluster":
        if self.cluster is None:
            raise UsageError(f"{uri} is on a cluster: add -r hadoop or -r spark")
        return self.cluster

    def fetch(self, path: StrPath) -> Path:
        """A local path for a small file, such as a model, that may be on the cluster."""
        if is_remote(path):
            return self._cluster_of(path).inputs.fetch(str(path))
        return Path(os.fspath(path).removeprefix("file://"))

    def keep_blocks(self, room: int | None = None) -> None:
        """Let the inline runner keep parsed blocks between passes, by default in half of the memory budget."""
        self.cache.room = self.memory // 2 if room is None else room

    def _job(self, job_class: type[BlockJob[Settings]], runner: str, *arguments: str) -> BlockJob[Settings]:
        try:
            job = job_class(["-r", runner, *arguments, *self.options.mrjob_args])
        except ValueError as error:
            raise UsageError(str(error)) from None
        module, name = _RUNNERS[runner]
        job.runner_class = getattr(import_module(f"{__package__}.{module}"), name)
        return job

    def run(
        self,
        job_class: type[BlockJob[Settings]],
        tables: Sequence[Table],
        settings: Settings,
        *,
        stage: str,
        writes_rows: bool = False,
        lists_skipped: bool = False,
        first_rows: Mapping[tuple[int, int], int] | None = None,
        here: bool = False,
    ) -> Results:
        """Run a job: one pass over some tables. With `here`, it runs in this process whatever the runner."""
        runner_name = "inline" if here else self.options.runner
        job = self._job(job_class, runner_name, "--work", str(self.scratch / "work.pickle"))
        if here and self.cluster:
            tables = [self.cluster.here(table) for table in tables]
        job.work = Work(tables, settings, self.memory, writes_rows, lists_skipped or writes_rows, first_rows or {})
        self.passes += 1
        self.jobs += len(job.steps()) * (runner_name == self.options.runner)
        self.stage = f"pass {self.passes}: {stage}"
        self.trace.begin(job)
        results = Results(tables, self.folder)
        with job.make_runner() as runner:
            runner.run_into(results, self)
        results.check()
        self._check_rows(results)
        return results

    def _check_rows(self, results: Results) -> None:
        for index, table in enumerate(results.tables):
            lines, skipped = results.counts(index)
            if not lines:
                raise DataError(f"{table.name}: no rows")
            if skipped == lines or skipped > self.options.bad_rows_allowed(lines):
                reads = sorted(results.of(SplitRead), key=lambda read: read.split)
                first = next(read.first_skipped for read in reads if read.first_skipped and read.split.table == index)
                raise DataError(
                    f"{skipped:,} of {lines:,} rows are unusable, more than --max-bad-rows allows; "
                    f"the first is {describe_bad_row(first, results.tables)}"
                )

    def summary(self, table: Table, counted: tuple[int, int], result_names: Sequence[str]) -> Summary:
        """What every summary starts with. `counted` is `Results.counts` for the table whose lines were written."""
        lines, skipped = counted
        columns = [*table.kept_names, *result_names]
        counts = {"rows": lines - skipped, "skipped": skipped, "passes": self.passes, "jobs": self.jobs}
        return {"format_version": FORMAT_VERSION, "columns": columns, **counts}

    def finish(self, table: Table, summary: Summary, files: Mapping[str, str] | None = None) -> None:
        """Put the result in place, with these other files, or print its lines if it has no folder."""
        parts = sorted((self.folder / "rows").glob("part-*"))
        header = table.style.header(summary["columns"]) if table.style.csv else b""
        if self.result is None:
            sys.stdout.flush()
            _join(header, parts, sys.stdout.buffer)
            return
        if header:
            with open(self.folder / "joined", "wb") as whole:
                _join(header, parts, whole)
            Path(whole.name).rename(self.folder / "rows" / "part-00000")
        for name, text in {**(files or {}), "summary.json": json_text(summary)}.items():
            (self.folder / name).parent.mkdir(exist_ok=True)
            (self.folder / name).write_text(text, encoding="utf-8")
        self.result.commit()


def json_text(content: object) -> str:
    return json.dumps(content, ensure_ascii=False, indent=1, allow_nan=False) + "\n"


def _join(header: bytes, parts: Sequence[Path], destination: Any) -> None:
    destination.write(header)
    for part in parts:
        with part.open("rb") as lines:
            shutil.copyfileobj(lines, destination, MB)
        part.unlink()
    destination.flush()
