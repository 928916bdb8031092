"""Compare with other designs on one cluster, by time, jobs and bytes shuffled. Run it under with-hadoop.

knn:    against the original's design, which shuffles a record for each pair of rows.
kmeans: against a job for each iteration, and against Mahout. Both start from the same K-Means++ seeds,
        and run the iterations that bring the inertia within 0.1% of ours, or until it stops falling.
spark:  against MLlib, on a local Spark that reads from the same HDFS.

The input is on HDFS beforehand, and every side writes a line for each row there. A warm-up run has put
our dependencies and kernels on the node.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

import numpy as np
import polars as pl
from sklearn.cluster import kmeans_plusplus
from sklearn.metrics import pairwise_distances_argmin_min

from benchmarks.datasets import CACHE
from benchmarks.peers import features, read
from benchmarks.race import module
from benchmarks.stopwatch import ROOT, measure
from benchmarks.workloads import STANDARD, mixed

HERE = Path(__file__).resolve().parent
LIMIT = 6 * 3600
NEIGHBOURS = 10
SAME_INERTIA = 1.001
TALL = next(workload for workload in STANDARD if workload.name == "kmeans-tall")
COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"


class Run(NamedTuple):
    seconds: float
    jobs: int
    shuffled: int  # bytes
    printed: str


def output_of(*command: object) -> str:
    done = subprocess.run(list(map(str, command)), cwd=ROOT, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{command[0]} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


def show(name: str, run: Run, ours: Run, answer: str) -> None:
    cells = name, f"{run.seconds:.1f} s", f"{run.seconds / ours.seconds:.1f}", run.jobs, f"{run.shuffled:,}", answer
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def mahout_jars() -> list[str]:
    """Mahout's jars, which Maven fetches the first time."""
    jars = CACHE / "mahout-0.13.0"
    if not jars.is_dir():
        jars.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=jars.parent) as scratch:
            pom = Path(scratch, "pom.xml")
            pom.write_bytes((HERE / "mahout/pom.xml").read_bytes())
            output_of("mvn", "-B", "-q", "-f", pom, COPY_JARS, "-DincludeScope=runtime", "-DoutputDirectory=jars")
            Path(scratch, "jars").rename(jars)
    return sorted(map(str, jars.glob("*.jar")))


class Bench:
    """The comparisons, with a local folder and one on HDFS to work in."""

    def __init__(self, options: argparse.Namespace, scratch: Path, remote: str) -> None:
        self.options, self.scratch, self.remote = options, scratch, remote

    def new_name(self) -> str:
        return f"{self.remote}/{uuid4().hex}"

    def upload(self, path: Path) -> str:
        output_of("hadoop", "fs", "-put", path, name := self.new_name() + path.suffix)
        return name

    def timed(self, command: Sequence[object], **variables: str) -> tuple[float, str]:
        printed = self.scratch / "printed.txt"
        return measure(list(map(str, command)), printed, LIMIT, variables=variables).seconds, printed.read_text()

    def on_hadoop(self, *command: object, **variables: str) -> Run:
        def jobs() -> set[str]:
            listed = output_of("yarn", "application", "-list", "-appStates", "FINISHED")
            return set(re.findall(r"^application(_\d+_\d+)", listed, re.MULTILINE))

        before = jobs()
        seconds, printed = self.timed(command, **variables)
        reports = [output_of("mapred", "job", "-status", f"job{number}") for number in jobs() - before]
        shuffled = sum(map(int, re.findall(r"Reduce shuffle bytes=(\d+)", "".join(reports))))
        return Run(seconds, len(reports), shuffled, printed)

    def on_spark(self, command: Callable[[list[str]], Sequence[object]]) -> Run:
        """Run a command that is made from Spark's settings, and count from the event log."""
        logs = Path(tempfile.mkdtemp(dir=self.scratch))
        settings = ["master=local[*]", "driver.memory=4g", "driver.host=127.0.0.1", "driver.bindAddress=127.0.0.1"]
        settings += ["ui.enabled=false", f"eventLog.dir={logs.as_uri()}", "eventLog.enabled=true"]
        settings += ["eventLog.compress=false", "eventLog.rolling.enabled=false"]
        seconds, printed = self.timed(command([f"spark.{setting}" for setting in settings]))
        events = [json.loads(line) for log in logs.glob("[!.]*") for line in log.read_text().splitlines()]
        writes = (event["Task Metrics"]["Shuffle Write Metrics"] for event in events if "Task Metrics" in event)
        jobs = sum(event["Event"] == "SparkListenerJobStart" for event in events)
        return Run(seconds, jobs, sum(write["Shuffle Bytes Written"] for write in writes), printed)

    def driver(self, name: str, output: str, *arguments: object) -> list[str]:
        return module(f"drivers.{name}", *map(str, arguments), "-q", "-o", output)

    def knn(self) -> None:
        rows, queries = (int(count * self.options.scale) for count in (20_000, 5000))
        files = replace(mixed(rows, 16, queries), extra="ids").files(self.options.seed)
        source, train = map(self.upload, files)
        arguments = source, "--train", train, "-k", NEIGHBOURS, "-r", "hadoop"
        output_of(*self.driver("knn", self.new_name(), *arguments))
        ours = self.on_hadoop(*self.driver("knn", output := self.new_name(), *arguments))
        expected = set(output_of("hadoop", "fs", "-cat", f"{output}/rows/part-*").splitlines())
        show(f"kNN, {rows:,} x {queries:,}: ours", ours, ours, "")

        def agreement(parts: str) -> str:
            same = expected.intersection(output_of("hadoop", "fs", "-cat", f"{parts}/part-*").splitlines())
            return f"{len(same):,} of {queries:,} lines the same"

        run = self.on_hadoop(*self.driver("knn", output := self.new_name(), *arguments, "--plan", "sort"))
        show("Ours, --plan sort", run, ours, agreement(f"{output}/rows"))
        streaming = next(Path(os.environ["HADOOP_HOME"]).glob("share/hadoop/tools/lib/hadoop-streaming*.jar"))
        tasks = os.cpu_count()
        run = self.on_hadoop(
            *("hadoop", "jar", streaming, "-files", f"{HERE / 'every_pair.py'},{train}#train.csv"),
            *("-Dstream.num.map.output.key.fields=2", "-Dmapreduce.partition.keypartitioner.options=-k1,1"),
            *(f"-Dmapreduce.job.maps={tasks}", f"-Dmapreduce.job.reduces={tasks}"),
            *("-partitioner", "org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner"),
            *("-mapper", "python3 every_pair.py map", "-reducer", f"python3 every_pair.py reduce {NEIGHBOURS}"),
            *("-input", source, "-output", output := self.new_name()),
        )
        show("A record for each pair", run, ours, agreement(output))

    def tall(self) -> tuple[Path, str]:
        path = replace(TALL.data, rows=int(TALL.data.rows * self.options.scale)).files(self.options.seed)[0]
        return path, self.upload(path)

    def inertia(self, output: str) -> float:
        return float(json.loads(output_of("hadoop", "fs", "-cat", f"{output}/summary.json"))["inertia"])

    def kmeans(self) -> None:
        path, source = self.tall()
        arguments = source, "-k", TALL.k, "-r", "hadoop"
        output_of(*self.driver("kmeans", self.new_name(), *arguments))
        ours = self.on_hadoop(*self.driver("kmeans", output := self.new_name(), *arguments))
        target = self.inertia(output)
        show("K-Means on Hadoop: ours", ours, ours, f"inertia {target:.6g}")

        seeds, rehearsal = self.scratch / "seeds.csv", self.scratch / "rehearsal"
        table = read(path)
        pl.DataFrame(kmeans_plusplus(features(table), TALL.k, random_state=0)[0], table.columns).write_csv(seeds)
        lloyd = "--centres", seeds, "--algorithm", "lloyd", "--max-iter"
        output_of(*self.driver("kmeans", str(rehearsal), path, *lloyd, 300, "--tol", 1e-5, "--keep", "none"))
        inertias = json.loads((rehearsal / "summary.json").read_text())["inertia_by_iteration"]
        needed = next((n for n, inertia in enumerate(inertias) if inertia <= SAME_INERTIA * target), len(inertias) - 1)
        count = max(min(needed, self.options.most_iterations), 1)
        iterations = f"{count} of {needed} iterations"

        run = self.on_hadoop(*self.driver("kmeans", output := self.new_name(), *arguments, *lloyd, count))
        show(f"A job for each iteration, {iterations}", run, ours, f"inertia {self.inertia(output) / target - 1:+.3%}")
        jars = mahout_jars()
        libraries = ":".join([output_of("hadoop", "classpath").strip(), *jars])
        output_of("javac", "-nowarn", "-cp", libraries, "-d", self.scratch, HERE / "mahout/MahoutKMeans.java")
        run = self.on_hadoop(
            *("hadoop", "MahoutKMeans", "-libjars", ",".join(jars), source, seeds.as_uri(), count, self.new_name()),
            HADOOP_CLASSPATH=":".join([str(self.scratch), *jars]),
        )
        show(f"Mahout, {iterations}", run, ours, excess(path, run, target))

    def spark(self) -> None:
        path, source = self.tall()

        def command(output: str, settings: list[str]) -> list[str]:
            given = [f"--jobconf={setting}" for setting in settings[1:]]
            return self.driver("kmeans", output, source, "-k", TALL.k, "-r", "spark", *given)

        self.on_spark(lambda settings: command(self.new_name(), settings))
        output = self.new_name()
        ours = self.on_spark(lambda settings: command(output, settings))
        target = self.inertia(output)
        show("K-Means on Spark: ours", ours, ours, f"inertia {target:.6g}")
        run = self.on_spark(lambda given: module("benchmarks.mllib", source, str(TALL.k), self.new_name(), *given))
        show("MLlib", run, ours, excess(path, run, target))


def excess(path: Path, run: Run, target: float) -> str:
    """The inertia of the centres that a peer printed, against ours."""
    centres = np.loadtxt(run.printed.splitlines(), delimiter=",")
    distances = pairwise_distances_argmin_min(features(read(path)), centres)[1]
    return f"inertia {distances @ distances / target - 1:+.3%}"


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.cluster", description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    add = parser.add_argument
    add("names", nargs="+", choices=["knn", "kmeans", "spark"])
    add("--scale", type=float, default=1.0, help="a share of the full number of rows (default: 1)")
    add("--seed", type=int, default=0, metavar="N", help="the data's random seed (default: 0)")
    add("--most-iterations", type=int, default=300, metavar="N", help="stop the peers early; ratios are then floors")
    options = parser.parse_args()
    if "HADOOP_HOME" not in os.environ:
        parser.error("there is no HADOOP_HOME; put tests/cluster/with-hadoop before this command")

    remote = f"hdfs:///tmp/mr-algos-bench-{uuid4().hex}"
    output_of("hadoop", "fs", "-mkdir", "-p", remote)
    print("| Design | Time | Over ours | Jobs | Bytes shuffled | Answer |\n" + "| --- " * 6 + "|", flush=True)
    try:
        with tempfile.TemporaryDirectory(prefix="mr-algos-bench-") as scratch:
            for name in options.names:
                getattr(Bench(options, Path(scratch), remote), name)()
    finally:
        output_of("hadoop", "fs", "-rm", "-r", "-skipTrash", remote)


if __name__ == "__main__":
    main()
