"""Time a whole process, by the clock and in processor time, and find its peak memory.

A child's peak is never reported below its parent's at the fork, so `measure` starts the command
from a fresh, small interpreter, which runs this file.
"""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
PEAK_UNIT = 1 if sys.platform == "darwin" else 1024


class Timing(NamedTuple):
    seconds: float
    cpu_seconds: float  # User and system, on all cores, with the children that it waited for.
    megabytes: float  # The peak of the largest process, not of all together.
    finished: bool


class CommandError(Exception):
    """A timed command failed."""


def measure(
    command: list[str], output: Path, limit: float, piped: Path | None = None, variables: dict[str, str] | None = None
) -> Timing:
    """Run a command into `output` for at most `limit` seconds, feeding it `piped` through a pipe."""
    report = subprocess.run(
        [sys.executable, "-I", "-S", __file__, str(output), str(limit), str(piped or os.devnull), *command],
        cwd=ROOT,
        env=os.environ | (variables or {}),
        capture_output=True,
        text=True,
    )
    if report.returncode:
        raise CommandError(report.stderr.strip().rpartition("\n")[2] or f"status {report.returncode}")
    return Timing(*json.loads(report.stdout))


def watch(output: str, limit: str, piped: str, *command: str) -> int:
    with open(output, "wb") as lines, subprocess.Popen(["cat", piped], stdout=subprocess.PIPE) as feeder:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdin=feeder.stdout, stdout=lines, process_group=0)
        for number in (signal.SIGALRM, signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: os.killpg(process.pid, signal.SIGKILL))
        signal.setitimer(signal.ITIMER_REAL, float(limit))
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        time_left, _ = signal.setitimer(signal.ITIMER_REAL, 0)
    finished = time_left > 0
    cpu_seconds, megabytes = usage.ru_utime + usage.ru_stime, usage.ru_maxrss * PEAK_UNIT / 1e6
    print(json.dumps([seconds if finished else float(limit), cpu_seconds, megabytes, finished]))
    return os.waitstatus_to_exitcode(status) if finished else 0


if __name__ == "__main__":
    sys.exit(watch(*sys.argv[1:]))
