"""Time the kNN sample against a plain mrjob word count: with-hadoop python tests/cluster/timing.py [RUNS]"""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parents[2]
SAMPLE = ["-m", "drivers.knn", "-r", "hadoop"]
WORD_COUNT = ["-m", "mrjob.examples.mr_word_freq_count", "-r", "hadoop", "sample_data/S.txt"]


def run(arguments: list[str], folder: Path) -> tuple[float, int]:
    """The seconds that a command takes, and the JVMs that it starts."""
    calls = folder / "calls"
    calls.write_text("")
    start = time.perf_counter()
    variables = os.environ | {"HADOOP_CALL_LOG": str(calls)}
    done = subprocess.run([sys.executable, *arguments], cwd=ROOT, env=variables, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - start, len(calls.read_text().splitlines())


def task_seconds(folder: Path) -> list[float]:
    """How long the sample's mapper and reducer live. With 30 rows, that is all start-up."""
    script = folder / "timed.sh"
    script.write_text(f"TIMEFORMAT=%R\n{{ time python3 \"$@\" 2>&3; }} 3>&2 2>>'{folder}/seconds'\n")
    run([*SAMPLE, "--files", str(script), "--task-python-bin", "bash timed.sh"], folder)
    return list(map(float, (folder / "seconds").read_text().split()))


def main(runs: int) -> None:
    with TemporaryDirectory() as name:
        folder = Path(name)
        print(f"first run, which puts the archives in place: {run(SAMPLE, folder)[0]:.1f} s")
        rounds = [(run(SAMPLE, folder), run(WORD_COUNT, folder)) for _ in range(runs)]
        for title, found in zip(("kNN sample", "mrjob word count"), zip(*rounds, strict=True), strict=True):
            seconds, jvms = zip(*found, strict=True)
            spread = f"{min(seconds):.1f} to {max(seconds):.1f}"
            print(f"{title}: median {statistics.median(seconds):.1f} s ({spread}), {max(jvms)} JVM(s) in the driver")
        print("a task's start-up: mapper {:.2f} s, reducer {:.2f} s".format(*task_seconds(folder)))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 3)
