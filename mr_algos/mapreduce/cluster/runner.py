"""What the Hadoop and Spark runners change in mrjob's."""

from contextlib import ExitStack
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from mrjob.bin import MRJobBinRunner

from mr_algos.errors import UsageError
from mr_algos.mapreduce import task
from mr_algos.mapreduce.job import BlockJob

if TYPE_CHECKING:
    from mr_algos.mapreduce.session import Session


class ClusterRunner(MRJobBinRunner):  # type: ignore[misc]
    """mrjob still reads the options and mrjob.conf, and builds the commands. The session keeps the connection."""

    def __init__(self, job: BlockJob[Any], **options: Any) -> None:
        self.job = job
        super().__init__(**options | {"bootstrap_mrjob": False})
        reducers = str(self._opts["jobconf"].get("mapreduce.job.reduces", 1))
        if not reducers.isdecimal():
            raise UsageError(f"mapreduce.job.reduces is a whole number, not {reducers!r}")

    def _prepare(self, session: "Session") -> None:
        self._opts["local_tmp_dir"] = str(session.scratch)
        self._create_dir_archives()
        self._create_setup_wrapper_scripts()

    def _keeps_temporary_files(self) -> bool:
        return not {"ALL", "TMP", "HADOOP_TMP"} & set(self._opts["cleanup"])

    def _log(self, session: "Session", stack: ExitStack) -> tuple[Path, IO[bytes] | None]:
        """A file for what the JVM says, and where to send that: with -v, it goes to standard error."""
        log = session.scratch / "java.log"
        file = stack.enter_context(log.open("wb"))
        return log, None if self.job.options.verbose else file

    def _own_variables(self) -> dict[str, str]:
        return {task.NODE_VARIABLE: "1", "PYTHONPATH": f"{task.CODE}:{task.DEPENDENCIES}"}

    def _cmdenv(self) -> dict[str, str]:
        own, given = self._own_variables(), super()._cmdenv()
        return {**own, **given, "PYTHONPATH": ":".join(filter(None, [own["PYTHONPATH"], given.get("PYTHONPATH")]))}

    def cleanup(self, mode: object = None) -> None:
        """The session removes every temporary file at once."""
