"""mrjob's Spark runner, changed to run every job of a run in one application."""

import os
import shlex
import shutil
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from mrjob.spark.runner import SparkMRJobRunner
from py4j.protocol import Py4JJavaError

from mr_algos.errors import MachineError, UsageError
from mr_algos.limits import MB
from mr_algos.mapreduce.cluster.archives import PACKAGE
from mr_algos.mapreduce.cluster.connection import PYTHON_OVERHEAD_MB, Cluster
from mr_algos.mapreduce.cluster.executor import Range, Stage
from mr_algos.mapreduce.cluster.files import INPUT_PATHS, Files, input_paths
from mr_algos.mapreduce.cluster.java import POLL_SECONDS, Java, cause, in_background, not_started, own_errors, stop
from mr_algos.mapreduce.cluster.runner import ClusterRunner
from mr_algos.mapreduce.job import BlockJob
from mr_algos.mapreduce.splits import plan_splits
from mr_algos.options import require
from mr_algos.parallel import THREADS_VARIABLE
from mr_algos.records.files import is_uri

if TYPE_CHECKING:
    from mr_algos.mapreduce.results import Results
    from mr_algos.mapreduce.session import Session

# With a local master, Python does the work, and Java's optimising compiler would only take cores from it.
_QUICK_JAVA = "-XX:TieredStopAtLevel=1"
# Nor does anything listen beyond this machine.
_ON_LOOPBACK = {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1", "spark.ui.enabled": "false"}


@contextmanager
def _variables(**values: str) -> Iterator[None]:
    before = os.environ.copy()
    os.environ.update(values)
    try:
        yield
    finally:
        for name in values:
            del os.environ[name]
        os.environ.update(before)


@contextmanager
def _own_jvm() -> Iterator[None]:
    """pyspark keeps one JVM for a whole process, even after a caller's own session has stopped. Set that aside."""
    from pyspark import SparkContext

    require(not SparkContext._active_spark_context, "this process has a Spark session already; stop it first")
    callers = SparkContext._gateway, SparkContext._jvm
    SparkContext._gateway = SparkContext._jvm = None
    try:
        yield
    finally:
        SparkContext._gateway, SparkContext._jvm = callers
        SparkContext._active_spark_context = None


class Application(Cluster):
    """A connection with a SparkContext, which starts when the first job needs it."""

    def __init__(self, files: Files, session: "Session", temporary: str, runner: "SparkRunner") -> None:
        super().__init__(files, session, temporary, runner._keeps_temporary_files())
        self.runner = runner
        self._tag = f"mr_algos-{uuid4().hex}"
        self._started: Future[Any] | None = None

    def _configuration(self) -> Any:
        from pyspark import SparkConf

        runner, settings = self.runner, SparkConf(_jvm=self.files.java.gateway.jvm)

        def add(name: str, values: list[str]) -> None:
            settings.set(name, ",".join(filter(None, [settings.get(name), *values])))

        usual = {f"spark.executorEnv.{THREADS_VARIABLE}": settings.get("spark.task.cpus", "1")}
        if runner.is_local:
            usual |= _ON_LOOPBACK
        else:
            tasks = int(settings.get("spark.executor.cores", "1")) // int(settings.get("spark.task.cpus", "1"))
            usual["spark.executor.memoryOverhead"] = str(
                max(tasks, 1) * (self.session.memory // MB + PYTHON_OVERHEAD_MB)
            )
            prefix = "spark.yarn.dist." if settings.get("spark.master") == "yarn" else "spark."
            for kind, ours in (("file", {}), ("archive", self.archives)):
                paths = runner._working_dir_mgr.name_to_path(kind) | ours
                uris = {
                    name: self.upload(path, name if kind == "file" else Path(path).name) for name, path in paths.items()
                }
                add(
                    f"{prefix}{kind}s",
                    [uri if uri.endswith(f"/{name}") else f"{uri}#{name}" for name, uri in uris.items()],
                )
            add("spark.yarn.tags", [self._tag])
        for name, value in usual.items():
            settings.setIfMissing(name, value)
        return settings

    @cached_property
    def context(self) -> Any:
        from pyspark import SparkContext

        settings = self._configuration()
        # Off the main thread, it leaves our signal handlers alone.
        self._started = in_background(lambda: SparkContext(conf=settings, gateway=self.files.java.gateway))
        context = self._started.result()
        context.pythonExec = self.runner._spark_cmdenv(0)["PYSPARK_PYTHON"]
        if not self.runner.is_local:
            self.session.say(f"Spark: {context.applicationId}")
        return context

    def close(self, finished: bool) -> None:
        if self._started and self._started.done() and not self._started.exception():
            self._started.result().stop()
        if self._started and not finished and self.runner._spark_master() == "yarn":
            self._kill()

    def _kill(self) -> None:
        """A waiting application has no context to stop, and YARN restarts one that is stopped as it starts."""
        java = self.files.java
        yarn = java[".yarn.client.api.YarnClient"].createYarnClient()
        yarn.init(self.files.configuration)
        yarn.start()
        for application in yarn.getApplications(None, None, {self._tag}):
            yarn.killApplication(application.getApplicationId())
            # Its master would have removed this copy of Spark's jars.
            self.files.remove(self.files.qualified(f".sparkStaging/{application.getApplicationId().toString()}"))


class SparkRunner(ClusterRunner, SparkMRJobRunner):  # type: ignore[misc]
    """A job is one chain of RDDs. Its elements are runs of lines, and each reducer sorts its own."""

    def __init__(self, job: BlockJob[Any], **options: Any) -> None:
        super().__init__(job, **options | {"mrjob_cls": type(job)})

    @property
    def is_local(self) -> bool:
        return not self._spark_executors_have_own_wd()

    def _spark_home(self) -> str:
        program = self.get_spark_submit_bin()[0]
        if not (found := shutil.which(program)):
            raise UsageError(f"{program} was not found; install Spark with `pip install pyspark`, or set SPARK_HOME")
        if not (pyspark := find_spec("pyspark")):
            raise UsageError("pyspark is missing; `pip install pyspark==VERSION`, with the version of your Spark")
        home = Path(found).resolve().parents[1]
        return (
            str(home)
            if (home / "jars").is_dir()
            else os.environ.get("SPARK_HOME", str(Path(str(pyspark.origin)).parent))
        )

    @contextmanager
    def connect(self, session: "Session") -> Iterator[Cluster]:
        require(self._spark_deploy_mode() == "client", "the driver steers each job, so --spark-deploy-mode is client")
        home = self._spark_home()
        from pyspark.java_gateway import launch_gateway

        self._prepare(session)
        arguments = shlex.join(["--name", "mr_algos", *self._spark_submit_args(0), "pyspark-shell"])
        # With pinned threads, the call after an interrupted one may fail, and that one would be cleaning up.
        variables = {"SPARK_HOME": home, "PYSPARK_SUBMIT_ARGS": arguments, "PYSPARK_PIN_THREAD": "false"}
        if self.is_local:
            variables["SPARK_SUBMIT_OPTS"] = f"{_QUICK_JAVA} {os.environ.get('SPARK_SUBMIT_OPTS', '')}"
        with _own_jvm(), ExitStack() as stack:
            log, errors = self._log(session, stack)
            try:
                with _variables(**variables):
                    gateway = launch_gateway(None, {"stdout": errors or 2, "stderr": errors, "start_new_session": True})
            except RuntimeError:
                raise not_started("spark-submit", log) from None
            stack.callback(stop, gateway.proc)
            stack.callback(gateway.close)
            # Spark SQL's converters of arguments are not needed, and look for pandas.
            client = gateway._gateway_client
            client.converters = [each for each in client.converters if type(each).__module__.startswith("py4j")]
            with own_errors():
                java = Java(gateway)
                spark = java["org.apache.spark.deploy.SparkHadoopUtil"].get()
                files = Files(java, spark.newConfiguration(java["org.apache.spark.SparkConf"]()), session.scratch)
                usual = f"file://{session.scratch}" if self.is_local else "tmp/mrjob"
                application = Application(files, session, self._opts["spark_tmp_dir"] or usual, self)
                finished = False
                try:
                    yield application
                    finished = True
                finally:
                    application.close(finished)

    def run_into(self, results: "Results", session: "Session") -> None:
        """Run the job, and hand its output to `results`."""
        application, job = session.cluster, self.job
        assert isinstance(application, Application)
        context = application.context
        results.origin = context.applicationId
        lines, ranges = self._input(application)
        work = Path(job.options.work).rename(session.scratch / f"work-{session.passes}.pickle")
        context.addFile(str(work))
        reducers = application.reducers(job, self._opts["jobconf"])
        steps = [step for step, description in enumerate(self._get_steps()) if "reducer" in description]
        stages: list[int | None] = [None, *steps]
        tasks = lines.getNumPartitions() + len(steps) * reducers
        for step in stages:
            stage = Stage(job.import_name(), work.name, reducers * (step != stages[-1]), step, ranges * (step is None))
            lines = lines.mapPartitionsWithIndex(stage)
            lines = lines.partitionBy(reducers, int) if stage.reducers else lines
        output = application.output(job)
        try:
            with session.progress(tasks, " tasks") as advance:
                self._save(lines, output, advance)
        except Py4JJavaError as error:
            raise MachineError(f"the job failed: {cause(error)} ({results.origin})") from None
        application.collect(job, output, results)

    def _input(self, application: Application) -> tuple[Any, list[Range]]:
        """An RDD with a partition for each map task, and what each of them holds. Writes the job's work file."""
        tables, context = self.job.work.tables, application.context
        if self.is_local and all(table.is_local for table in tables):
            self.job.write_work({})
            planned = plan_splits(tables, application.session.options.splits)
            return context.parallelize(planned, len(planned)).flatMap(list), []
        files = application.there(tables)
        self.job.write_work(files)
        share = -(-sum(table.size for table in tables) // application.splits(self.job))
        lines = context.newAPIHadoopRDD(
            "org.apache.hadoop.mapreduce.lib.input.TextInputFormat",
            "org.apache.hadoop.io.LongWritable",
            "org.apache.hadoop.io.Text",
            conf={INPUT_PATHS: input_paths(files), "mapreduce.input.fileinputformat.split.maxsize": str(share)},
        )
        unchecked = {source.path for table in tables for source in table.sources if is_uri(source.path)}
        splits = [partition.serializableHadoopSplit().value() for partition in lines._jrdd.partitions()]
        uris = [split.getPath().toString() for split in splits]
        return lines, [
            Range(uri, s.getStart(), s.getLength(), uri in unchecked) for uri, s in zip(uris, splits, strict=True)
        ]

    @staticmethod
    def _save(lines: Any, output: str, advance: Callable[[int], object]) -> None:
        tracker, shown = lines.context.statusTracker(), 0
        earlier = set(tracker.getJobIdsForGroup())
        saved = in_background(lambda: lines.saveAsTextFile(output))
        try:
            while not wait([saved], 2 * POLL_SECONDS).done:
                jobs = filter(None, map(tracker.getJobInfo, set(tracker.getJobIdsForGroup()) - earlier))
                stages = filter(None, (tracker.getStageInfo(number) for job in jobs for number in job.stageIds))
                done = max(sum(info.numCompletedTasks for info in stages), shown)
                advance(done - shown)
                shown = done
        except BaseException:
            lines.context.cancelAllJobs()
            raise
        saved.result()

    # The rest tells mrjob what to put in spark-submit's arguments.

    def _spark_upload_args(self) -> list[str]:
        return []  # files are added once the JVM can upload them

    def _emulate_archives_on_spark(self) -> bool:
        return False

    def _py_files(self) -> list[str]:
        return list(self._opts["py_files"])

    def _jobconf_for_step(self, step_num: int) -> dict[str, str]:
        given = self._opts["jobconf"].items()
        settings = {"spark.hadoop." * (not name.startswith("spark.")) + name: value for name, value in given}
        return settings | {"spark.hadoop.mapreduce.output.fileoutputformat.compress": "false"}

    def _default_python_bin(self, local: bool = False) -> list[str]:
        return [sys.executable] if self.is_local else ["python3"]

    def _own_variables(self) -> dict[str, str]:
        return {"PYTHONPATH": str(PACKAGE.parent)} if self.is_local else super()._own_variables()
