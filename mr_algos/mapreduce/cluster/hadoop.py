"""mrjob's Hadoop runner, changed to start one JVM for a whole run where it would start a dozen for each job."""

import re
import shutil
import subprocess
import time
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mrjob.hadoop import HadoopJobRunner
from py4j.java_gateway import GatewayParameters, JavaGateway, find_jar_path
from py4j.protocol import Py4JError, Py4JJavaError

from mr_algos.errors import MachineError, UsageError
from mr_algos.limits import MB
from mr_algos.mapreduce.cluster.connection import PYTHON_OVERHEAD_MB, Cluster
from mr_algos.mapreduce.cluster.files import INPUT_PATHS, Files, input_paths
from mr_algos.mapreduce.cluster.java import POLL_SECONDS, Java, cause, in_background, not_started, own_errors, stop
from mr_algos.mapreduce.cluster.runner import ClusterRunner
from mr_algos.parallel import THREADS_VARIABLE

if TYPE_CHECKING:
    from mr_algos.mapreduce.results import Results
    from mr_algos.mapreduce.session import Session

_KILL_SECONDS = 20  # how long Ctrl-C waits to kill a job, which may be half submitted or out of reach
_RETRY_DELAY = "dfs.client.block.write.locateFollowingBlock.initial.delay.ms"
_RETRIES = "dfs.client.block.write.locateFollowingBlock.retries"


def _write_launcher(path: Path, jars: list[str]) -> None:
    """A jar that is only a manifest: it starts py4j's server with these jars on the class path."""
    line = "Class-Path: " + " ".join(Path(jar).resolve().as_uri() for jar in jars)
    folded = "\n ".join(line[start : start + 70] for start in range(0, len(line), 70))
    with zipfile.ZipFile(path, "w") as jar:
        jar.writestr("META-INF/MANIFEST.MF", f"Manifest-Version: 1.0\nMain-Class: py4j.GatewayServer\n{folded}\n")


def _retry_sooner(site: Any) -> None:
    """Closing a file on HDFS often sleeps once, for 0.4 s. Delays double, so this waits as long in all."""
    site.setInt(_RETRY_DELAY, -(-site.getInt(_RETRY_DELAY, 400) // 16))
    site.setInt(_RETRIES, site.getInt(_RETRIES, 5) + 4)


def _why(state: str, attempt: str, job: str) -> str:
    """One line from what Hadoop says of a job that did not succeed, and of its last failed attempt."""
    said = job.strip().partition("\n")[0] if state == "KILLED" else cause(attempt or job)
    remedy = ""
    if "max container capability" in said:
        remedy = "; lower --memory"
    elif re.search(r"memory limit|code (is )?(137|143)", said):
        remedy = "; if it ran out of memory, raise -D mapreduce.map.memory.mb and -D mapreduce.reduce.memory.mb"
    return f"the job {'was killed' if state == 'KILLED' else 'failed'}: {said}{remedy}"


class HadoopRunner(ClusterRunner, HadoopJobRunner):  # type: ignore[misc]
    """Each step is a Hadoop Streaming job, made from the arguments that mrjob would give `hadoop jar`."""

    @contextmanager
    def connect(self, session: "Session") -> Iterator[Cluster]:
        hadoop = self.get_hadoop_bin()
        if not shutil.which(hadoop[0]):
            raise UsageError(f"{hadoop[0]} was not found; set HADOOP_HOME, or name the program with --hadoop-bin")
        streaming = self.get_hadoop_streaming_jar()
        if not (streaming and Path(streaming).is_file()):
            raise UsageError(
                f"{streaming or 'the Hadoop Streaming jar'} was not found; "
                "set HADOOP_HOME, or name the file with --hadoop-streaming-jar"
            )
        launcher = session.scratch / "gateway.jar"
        _write_launcher(launcher, [find_jar_path(), streaming])
        with ExitStack() as stack:
            log, errors = self._log(session, stack)
            command = [*hadoop, "jar", str(launcher), "--die-on-broken-pipe", "--enable-auth", "0"]
            pipe = subprocess.PIPE
            process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=errors, start_new_session=True)
            assert process.stdout
            stack.enter_context(process.stdout)
            stack.callback(stop, process)
            port = next((int(line) for line in process.stdout if line.strip().isdigit()), None)
            if port is None:
                raise not_started(hadoop[0], log)
            secret = process.stdout.readline().decode().strip()
            gateway = JavaGateway(gateway_parameters=GatewayParameters(port=port, auth_token=secret))
            stack.callback(gateway.close)
            with own_errors():
                java = Java(gateway)
                java["java.lang.System"].setOut(java["java.lang.System"].err)  # nothing reads the pipe from now on
                configuration = java[".mapred.JobConf"]()
                _retry_sooner(configuration)
                java[".util.GenericOptionsParser"](configuration, java.strings(self._users_settings()))
                files = Files(java, configuration, session.scratch)
                yield Cluster(files, session, self._opts["hadoop_tmp_dir"], self._keeps_temporary_files())

    def _users_settings(self) -> list[str]:
        return [f"-D{name}={value}" for name, value in self._opts["jobconf"].items() if value is not None]

    def run_into(self, results: "Results", session: "Session") -> None:
        """Run the job, and hand its output to `results`."""
        assert session.cluster
        cluster = self._cluster = session.cluster
        self._uploaded: dict[str, str] = {}
        with session.progress(None, phase=", uploading"):
            files = cluster.there(self.job.work.tables)
        for name, uri in cluster.archives.items():
            self._working_dir_mgr.add("archive", uri, name)
        self.job.write_work(files)
        self._prepare(session)
        inputs, steps = list(files), self._num_steps()
        for step in range(steps):
            self._output_dir = cluster.output(self.job) if step == steps - 1 else cluster.new_path()
            self._run_step(step, self._configuration(step, inputs), results, session)
            if step:
                cluster.files.remove(inputs[0])
            inputs = [self._output_dir]
        cluster.collect(self.job, self._output_dir, results)

    def _configuration(self, step: int, inputs: list[str]) -> Any:
        java = self._cluster.files.java
        arguments = java.strings(self._hadoop_streaming_jar_args(step))
        streaming = java[".util.GenericOptionsParser"](java[".mapred.JobConf"](), arguments).getRemainingArgs()
        configuration = java[".streaming.StreamJob"].createJob(streaming)
        java[".util.GenericOptionsParser"](configuration, arguments)
        configuration.set(INPUT_PATHS, input_paths(inputs))
        return configuration

    def _run_step(self, step: int, configuration: Any, results: "Results", session: "Session") -> None:
        client = self._cluster.files.java[".mapred.JobClient"](configuration)
        submitted = in_background(lambda: client.submitJob(configuration))
        try:
            running = submitted.result()
            results.origin = running.getID().toString().replace("job_", "application_")
            session.say(f"{configuration.getJobName()}: {results.origin}")
            with session.progress(100, "%") as advance:
                failure = self._follow(running, "reducer" in self._get_step(step), advance)
        except BaseException:
            with suppress(TimeoutError, Py4JError):
                in_background(lambda: submitted.result().killJob()).result(_KILL_SECONDS)
            raise
        if failure:
            raise MachineError(f"{failure} ({results.origin}; see `yarn logs -applicationId {results.origin}`)")

    @staticmethod
    def _follow(running: Any, reduces: bool, advance: Callable[[int], object]) -> str:
        """Wait for a job. Returns why it failed, if it did."""
        shown, seen, attempt = 0, 0, ""
        while (state := (status := running.getJobStatus()).getState().toString()) != "SUCCEEDED":
            done = int(100 * (status.getMapProgress() + reduces * status.getReduceProgress()) / (1 + reduces))
            advance(max(done - shown, 0))
            shown = max(shown, done)
            with suppress(Py4JJavaError):  # soon after a job ends, only a history server knows of its tasks
                for event in running.getTaskCompletionEvents(seen):
                    seen += 1
                    if event.getTaskStatus().toString() in ("FAILED", "TIPFAILED"):
                        attempt = "\n".join(running.getTaskDiagnostics(event.getTaskAttemptId()))
            if state in ("KILLED", "FAILED"):
                return _why(state, attempt, status.getFailureInfo())
            time.sleep(2 * POLL_SECONDS)
        return ""

    # The rest tells mrjob what to put in the arguments.

    def get_hadoop_version(self) -> str:
        return str(self._cluster.files.java[".util.VersionInfo"].getVersion())

    def _dest_in_wd_mirror(self, path: str, name: str) -> str:
        if name not in self._uploaded:
            self._uploaded[name] = self._cluster.upload(path, "file" + "".join(Path(path).suffixes))
        return self._uploaded[name]

    def _step_input_uris(self, step_num: int) -> list[str]:
        return ["unset"]  # as arguments, names would be split at commas

    def _step_output_uri(self, step_num: int) -> str:
        return str(self._output_dir)

    def _own_variables(self) -> dict[str, str]:
        setting = self._cluster.files.configuration.getInt
        threads = min(setting(f"mapreduce.{kind}.cpu.vcores", 1) for kind in ("map", "reduce"))
        return {THREADS_VARIABLE: str(threads), **super()._own_variables()}

    def _jobconf_for_step(self, step_num: int) -> dict[str, object]:
        session, site = self._cluster.session, self._cluster.files.configuration
        given: dict[str, Any] = super()._jobconf_for_step(step_num)
        steps, memory = self._num_steps(), self.job.work.memory // MB
        heap = 384 + memory // 4
        usual: dict[str, object] = {
            "mapreduce.job.name": f"{type(self.job).__name__}, {session.stage}"
            + f", step {step_num + 1}" * (steps > 1),
            "mapreduce.job.maps": self._cluster.splits(self.job) if step_num == 0 else 1,
            "mapreduce.task.io.sort.mb": 100,
            "stream.jobconf.truncate.limit": 20_000,  # settings become variables, and the list of inputs may be long
            **{name: site.get(name) for name in (_RETRY_DELAY, _RETRIES)},
        }
        for kind in ("map", "reduce"):
            options = site.get(f"mapreduce.{kind}.java.opts") or site.get("mapred.child.java.opts") or ""
            usual[f"mapreduce.{kind}.java.opts"] = f"{options} -Xmx{heap}m -Dfile.encoding=UTF-8"
            usual[f"mapreduce.{kind}.memory.mb"] = heap + memory + PYTHON_OVERHEAD_MB
        last = "reduce" if "reducer" in self._get_step(step_num) else "map"
        needed: dict[str, object] = {
            "mapreduce.job.reduces": self._cluster.reducers(self.job, given) if last == "reduce" else 0,
            # Whole lines, or Hadoop would add a tab to one that has none.
            f"stream.{last}.output.reader.class": "org.apache.hadoop.streaming.io.KeyOnlyTextOutputReader",
        }
        if step_num == steps - 1:
            needed["mapreduce.output.fileoutputformat.compress"] = "false"
        return usual | given | needed
