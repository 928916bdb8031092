"""What a run keeps on a cluster from one job to the next, and how a job's output comes back."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from mr_algos.errors import MachineError
from mr_algos.limits import MB
from mr_algos.mapreduce import task
from mr_algos.mapreduce.cluster.archives import code_archive, dependencies_archive
from mr_algos.mapreduce.cluster.files import Entry, Files
from mr_algos.mapreduce.cluster.folder import RemoteFolder
from mr_algos.mapreduce.cluster.inputs import RemoteInputs
from mr_algos.mapreduce.job import BlockJob
from mr_algos.mapreduce.notes import TRAILER_BYTES, ending_bytes
from mr_algos.mapreduce.results import Results
from mr_algos.records.files import is_uri
from mr_algos.records.table import Split, Table, whole_files

if TYPE_CHECKING:
    from mr_algos.mapreduce.session import Session

PYTHON_OVERHEAD_MB = 512  # a task's Python beyond --memory: the libraries, and the compiler the first time
_ARCHIVES = ".mr_algos"  # in the user's home folder
_MOST_ASKED_SPLITS = 64  # beyond these, there is one for each HDFS block
_BYTES_PER_REDUCER = 256 * MB
_MOST_REDUCERS = 1000


class Cluster:
    """One run's connection. Its temporary folder is private, and goes when the JVM ends."""

    def __init__(self, files: Files, session: "Session", temporary: str, keep: bool) -> None:
        self.files, self.session = files, session
        self.inputs = RemoteInputs(files)
        self._temporary, self._keep = temporary, keep
        self._numbers = count()

    @cached_property
    def _folder(self) -> str:
        folder = self.files.qualified(f"{self._temporary}/mr_algos-{uuid4().hex}")
        self.files.make_folder(folder, private=True)
        if self._keep:
            self.session.say(f"Temporary files stay in {folder}")
        else:
            self.files.remove_at_exit(folder)
        return folder

    def new_path(self) -> str:
        return f"{self._folder}/{next(self._numbers)}"

    def upload(self, path: str, name: str) -> str:
        is_there = is_uri(path) or path.startswith("file:/")  # as Hadoop spells a local default file system
        return path if is_there else self.files.put(path, f"{self.new_path()}/{name}")

    def _kept(self, name: str, file: Callable[[], Path]) -> str:
        """An archive at a lasting path, so that later runs neither upload it nor have the nodes unpack it."""
        uri = self.files.qualified(f"{_ARCHIVES}/{name}")
        if not self.files.entry(uri):
            self.files.make_folder(self.files.qualified(_ARCHIVES), private=True)
            partial = f"{uri}.{uuid4().hex}"
            try:
                self.files.put(file(), partial)
                with suppress(MachineError):  # another run was first
                    self.files.rename(partial, uri)
            finally:
                self.files.remove(partial)
        return uri

    @cached_property
    def archives(self) -> dict[str, str]:
        """The archives' URIs, by their names in a task's folder."""
        archives = {task.CODE: self._kept(*code_archive(self.session.scratch))}
        if not self.session.options.deps_on_nodes:
            name, file = dependencies_archive(self.session.options, self.session.say)
            archives[task.DEPENDENCIES] = self._kept(name, lambda: file)
        return archives

    def here(self, table: Table) -> Table:
        """The same table, with local copies of its remote files."""
        if table.is_local:
            return table
        sources = (self.inputs.here(s, self.session.scratch) if is_uri(s.path) else s for s in table.sources)
        return replace(table, sources=tuple(sources))

    def there(self, tables: Sequence[Table]) -> dict[str, list[Split]]:
        """The tables' files by their URIs on the cluster. A local file is uploaded once a run."""
        found: dict[str, list[Split]] = {}
        for file in whole_files(tables):
            path = tables[file.table].sources[file.source].path
            if path not in self.inputs.uris:
                self.inputs.uris[path] = self.upload(path, "rows")
            found.setdefault(self.inputs.uris[path], []).append(file)
        return found

    def splits(self, job: BlockJob[Any]) -> int:
        """How many map tasks to ask for. Jobs that share row numbers must get the same splits."""
        size = sum(table.size for table in job.work.tables)
        return self.session.options.splits or min(size // job.bytes_per_task + 1, _MOST_ASKED_SPLITS)

    def reducers(self, job: BlockJob[Any], jobconf: dict[str, str]) -> int:
        if job.work.writes_rows and self.session.options.keep == "none":
            return 1  # lines with nothing but a result must stay in order
        size = sum(table.size for table in job.work.tables)
        usual = min(max(self.splits(job), size // _BYTES_PER_REDUCER), _MOST_REDUCERS)
        return max(int(jobconf.get("mapreduce.job.reduces") or job.reducers() or usual), 1)

    def result_folder(self) -> RemoteFolder:
        options = self.session.options
        return RemoteFolder(self.files, str(options.output), options.overwrite, self.session.scratch)

    def _in_place(self, job: BlockJob[Any]) -> RemoteFolder | None:
        """The result folder, if this job's lines can reach it without passing through the driver."""
        result = self.session.result
        wanted = job.work.writes_rows and self.session.options.format != "csv"
        return result if wanted and isinstance(result, RemoteFolder) and result.uri.startswith("hdfs:") else None

    def output(self, job: BlockJob[Any]) -> str:
        """Where a job's last step should write."""
        result = self._in_place(job)
        return f"{result.workplace}/parts-{next(self._numbers)}" if result else self.new_path()

    def _ending(self, part: Entry) -> int:
        try:
            return ending_bytes(self.files.read(part.uri, max(part.size - TRAILER_BYTES, 0)))
        except (IndexError, ValueError):
            raise MachineError(f"{part.uri} is not a task's whole output; check --setup and -D options") from None

    def collect(self, job: BlockJob[Any], output: str, results: Results) -> None:
        """Read the notes of a finished job, and move its lines into the result, in input order where they have one."""
        parts, is_map_only = [], job.is_last_task(0, reducer=False)
        for part in self.files.entries(output):
            if part.name.startswith("part-"):
                rows = part.size - self._ending(part)
                ending = self.files.fetch(part.uri, rows)
                splits = results.take_notes(ending)
                os.remove(ending)
                parts += [(splits * is_map_only, part.uri, rows)] * bool(rows)
        results.check()
        result = self._in_place(job)
        for number, (_, uri, rows) in enumerate(sorted(parts)):
            if not (result and result.take_rows(number, uri, rows)):
                results.take_rows(number, self.files.fetch(uri, 0, rows))
        self.files.remove(output)
