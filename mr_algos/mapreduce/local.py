"""mrjob's local runner, which starts a process for each task, changed to divide its input in bulk."""

import os
import subprocess
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from mrjob.local import LocalMRJobRunner

from mr_algos.errors import MachineError
from mr_algos.mapreduce.job import BlockJob
from mr_algos.mapreduce.splits import plan_splits
from mr_algos.mapreduce.task import LIFELINE_VARIABLE
from mr_algos.parallel import cores
from mr_algos.records.lines import file_chunks, with_plain_ends
from mr_algos.records.table import whole_files

if TYPE_CHECKING:
    from mr_algos.mapreduce.results import Results
    from mr_algos.mapreduce.session import Session


class LocalRunner(LocalMRJobRunner):  # type: ignore[misc]
    """Runs the commands that a cluster would, with `sort` as the shuffle."""

    def __init__(self, job: BlockJob[Any], **options: Any) -> None:
        super().__init__(**options | {"bootstrap_mrjob": False, "check_input_paths": False})
        self.job = job
        self._processes: set[subprocess.Popen[bytes]] = set()

    def run_into(self, results: "Results", session: "Session") -> None:
        """Run the job, and hand its output to `results`."""
        self._session = session
        self._opts["local_tmp_dir"] = str(session.scratch)
        files = whole_files(self.job.work.tables)
        self.job.write_work({f"file://{file.table}/{file.source}": [file] for file in files})
        self._lifeline, held = os.pipe()
        with open(self._lifeline), open(held, "w"):
            self.run()
        for task, part in enumerate(sorted(Path(self._output_dir).glob("part-*"))):
            results.take_notes(part)
            results.take_rows(task, part)

    def _input_paths_for_step(self, step_num: int) -> list[str]:
        return sorted(super()._input_paths_for_step(step_num)) if step_num else []

    def _get_input_paths(self) -> list[str]:
        return []

    def _split_mapper_input(self, input_paths: list[str], step_num: int) -> list[dict[str, Any]]:
        tables, splits = self.job.work.tables, []
        ranges = [(path, path, 0, os.path.getsize(path)) for path in input_paths]
        for task in plan_splits(tables, self._session.options.splits) if step_num == 0 else ():
            for split in task:
                path = tables[split.table].sources[split.source].path
                ranges.append((f"{split.table}/{split.source}", path, split.start, split.length))
        inputs = self._yield_split_fileobjs("mapper", step_num)
        with self._session.progress(None, phase=", dividing the input"):
            for name, path, start, length in ranges:
                with next(inputs) as copy:
                    copy.writelines(map(with_plain_ends, file_chunks(path, start, length)) if step_num == 0 else [])
                if step_num:
                    os.replace(path, copy.name)
                splits.append({"file": name, "start": start, "length": length})
        return splits

    @contextmanager
    def _progress(self, task_type: str, step_num: int, tasks: int) -> Iterator[None]:
        size = sum(os.path.getsize(self._task_input_path(task_type, step_num, task)) for task in range(tasks))
        with self._session.progress(size, phase=f", {task_type} {step_num + 1}") as self._advance:
            yield

    def _run_mappers_and_combiners(self, step_num: int, map_splits: list[dict[str, Any]]) -> None:
        with self._progress("mapper", step_num, len(map_splits)):
            super()._run_mappers_and_combiners(step_num, map_splits)

    def _sort_reducer_input(self, step_num: int, num_map_tasks: int) -> None:
        with self._session.progress(None, phase=", sorting"):
            super()._sort_reducer_input(step_num, num_map_tasks)

    def _run_reducers(self, step_num: int, num_reducer_tasks: int) -> None:
        with self._progress("reducer", step_num, num_reducer_tasks):
            super()._run_reducers(step_num, num_reducer_tasks)

    def _split_reducer_input(self, step_num: int) -> int:
        """One reducer, as on the inline runner."""
        with next(self._yield_split_fileobjs("reducer", step_num)) as only_input:
            os.replace(self._sorted_reducer_input_path(step_num), only_input.name)
        return 1

    def _cmdenv(self) -> dict[str, str]:
        package_home = str(Path(__file__).parents[2])
        given: dict[str, str] = super()._cmdenv()
        return given | {"PYTHONPATH": os.pathsep.join(filter(None, [given.get("PYTHONPATH"), package_home]))}

    def _invoke_task_func(self, task_type: str, step_num: int, task_num: int) -> Callable[..., None]:
        return partial(self._invoke, self._substep_args(step_num, task_type))

    def _invoke(
        self, command: list[str], stdin: IO[bytes], stdout: IO[bytes], stderr: IO[bytes], cwd: str, env: dict[str, str]
    ) -> None:
        env = env | {LIFELINE_VARIABLE: str(self._lifeline)}
        process = subprocess.Popen(
            command, stdin=stdin, stdout=stdout, stderr=stderr, cwd=cwd, env=env, pass_fds=[self._lifeline]
        )
        self._processes.add(process)
        read = 0
        while process.returncode is None:
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.05)
            reached = os.lseek(stdin.fileno(), 0, os.SEEK_CUR)  # the task shares this offset
            self._advance(reached - read)
            read = reached
        if status := process.returncode:
            said = Path(stderr.name).read_text(errors="replace").strip().rpartition("\n")[2]
            raise MachineError(f"a task ended with status {status}{': ' * bool(said)}{said}")

    def _run_multiple(self, funcs: Iterable[Callable[[], None]], num_processes: int | None = None) -> None:
        pool = ThreadPoolExecutor(self._opts["num_cores"] or cores())
        try:
            list(pool.map(lambda task: task(), funcs))
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            for process in list(self._processes):
                process.kill()
            pool.shutdown()
