"""Run each driver on an input and on one ten times as large, to show that time is linear and memory bounded.

Fails if the time grows more than 12 times, or if a run holds more than --memory and the stated overhead.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from benchmarks.generators import mixture
from benchmarks.stopwatch import Timing, measure
from mr_algos.limits import MB, OVERHEAD_MB

DRIVERS = ("knn", "kmeans", "cltree", "predict")
GROWTH, MOST_SLOWDOWN = 10, 12
BATCH_CELLS, TRAINING_CELLS = 800_000, 160_000
TIME_LIMIT = 3600


def write_rows(path: Path, features: np.ndarray, megabytes: int) -> None:
    """Write these rows again and again, each time with new noise, until the file is large enough."""
    random = np.random.default_rng(1)
    with path.open("wb") as file:
        while file.tell() < megabytes * 1e6:
            rows = (features + random.normal(0, 0.05, features.shape)).round(5)
            csv.write_csv(table_of(rows), file, csv.WriteOptions(include_header=file.tell() == 0))


def table_of(rows: np.ndarray) -> pa.Table:
    return pa.table({f"x{number}": column for number, column in enumerate(rows.T)})


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.bounds", description=__doc__)
    add = parser.add_argument
    add("--drivers", nargs="+", choices=DRIVERS, default=DRIVERS)
    add("--megabytes", type=int, default=300, metavar="MB", help="the smaller input's size (default: 300)")
    add("--memory", type=int, default=200, metavar="MB", help="the drivers' budget (default: 200)")
    add("--columns", type=int, default=8, metavar="N", help="(default: 8)")
    return parser.parse_args()


def compare(scratch: Path, options: argparse.Namespace) -> bool:
    """Print a line for each driver, and return whether all kept within the bounds."""
    columns, trained = options.columns, slice(TRAINING_CELLS // options.columns)
    features, labels = mixture(np.random.default_rng(0), BATCH_CELLS // columns, columns, 16, 2.0)
    train, small, large = (scratch / f"{name}.csv" for name in ("train", "small", "large"))
    csv.write_csv(table_of(features[trained]).append_column("label", [labels[trained]]), train)
    write_rows(small, features, options.megabytes)
    write_rows(large, features, GROWTH * options.megabytes)
    own = {"knn": ["--train", train], "kmeans": ["-k", 16], "cltree": [], "predict": ["--model", scratch / "model"]}

    def run(driver: str, rows: Path, folder: str = "result") -> Timing:
        words = [rows, *own[driver], "--memory", options.memory, "-q", "-o", scratch / folder, "--overwrite"]
        return measure([sys.executable, "-m", f"drivers.{driver}", *map(str, words)], scratch / "lines", TIME_LIMIT)

    run("kmeans", train, "model")
    most = options.memory + OVERHEAD_MB
    print(f"{options.megabytes:,} MB and {GROWTH * options.megabytes:,} MB; the peak may be {most} MB")
    print(f"{'driver':8} {'seconds':>15} {'ratio':>6} {'CPU ratio':>10} {'peak MB':>11}", flush=True)
    all_held = True
    for driver in options.drivers:
        run(driver, train)  # compiles the kernels
        first, second = run(driver, small), run(driver, large)
        ratio, peaks = second.seconds / first.seconds, [timing.megabytes * 1e6 / MB for timing in (first, second)]
        held = second.finished and ratio <= MOST_SLOWDOWN and max(peaks) <= most
        all_held &= held
        print(
            f"{driver:8} {first.seconds:7.1f} {second.seconds:7.1f} {ratio:6.1f} "
            f"{second.cpu_seconds / first.cpu_seconds:10.1f} {peaks[0]:5.0f} {peaks[1]:5.0f}{'  FAILED' * (not held)}",
            flush=True,
        )
    return all_held


if __name__ == "__main__":
    arguments = parse()
    with tempfile.TemporaryDirectory(prefix="mr_algos-bounds-") as folder:
        sys.exit(not compare(Path(folder), arguments))
