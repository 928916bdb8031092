"""How kNN's cost grows: with the rows under the `join` plan, and with a range of k."""

import argparse
import json
import tempfile
from pathlib import Path
from typing import Any

from benchmarks.race import module
from benchmarks.stopwatch import Timing, measure
from benchmarks.workloads import mixed

LIMIT = 3600
WARM_UP_ROWS = 300_000


def run(*arguments: object) -> tuple[Timing, dict[str, Any]]:
    """Time the driver, and read its summary."""
    with tempfile.TemporaryDirectory(prefix="mr-algos-bench-") as scratch:
        folder = Path(scratch, "result")
        command = module("drivers.knn", *map(str, arguments), "--keep", "none", "-q", "-o", str(folder))
        timing = measure(command, Path(scratch, "out.txt"), LIMIT)
        return timing, json.loads((folder / "summary.json").read_text())


def shown(timing: Timing) -> str:
    return f"{timing.seconds:.2f} s, {timing.cpu_seconds:.2f} s of CPU, {timing.megabytes:.0f} MB"


def compared(large: Timing, small: Timing) -> str:
    return f"{large.seconds / small.seconds:.2f} times the time, {large.cpu_seconds / small.cpu_seconds:.2f} of CPU"


def join(options: argparse.Namespace) -> None:
    """Join as many queries as training rows, in 4 columns, at full size and at a tenth of it."""

    def at(rows: int, memory: int) -> tuple[Timing, dict[str, Any]]:
        queries, train = mixed(rows, 4, rows).files(options.seed)
        return run(queries, "--train", train, "-k", 10, "--plan", "join", "--memory", memory)

    at(WARM_UP_ROWS, 20)
    timings = []
    for rows in (options.rows // 10, options.rows):
        timing, summary = at(rows, options.memory)
        timings.append(timing)
        shuffled = summary["shuffled_rows"] / (2 * rows)
        print(f"{rows:,} x {rows:,}: {shown(timing)}; shuffled {shuffled:.2f} times the input's rows", flush=True)
    print(f"Ten times the rows: {compared(*reversed(timings))}")


def choose_k(options: argparse.Namespace) -> None:
    """Score k from 1 to 11 on labelled queries, against k = 11 alone. Takes the driver's own arguments."""
    timings = [min(run(*options.arguments, "-k", k)[0] for _ in range(4)) for k in ("1-11", "11")]
    print(f"-k 1-11: {shown(timings[0])}\n-k 11:   {shown(timings[1])}\n{compared(*timings)}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.knn_costs", description=__doc__)
    commands = parser.add_subparsers(required=True)
    command = commands.add_parser("join", help=join.__doc__)
    command.add_argument("--rows", type=int, default=10_000_000, help="of each side (default: 10 million)")
    command.add_argument("--memory", type=int, default=200, metavar="MB", help="(default: 200)")
    command.add_argument("--seed", type=int, default=0, metavar="N", help="the data's random seed (default: 0)")
    command.set_defaults(action=join)
    command = commands.add_parser("choose-k", help=choose_k.__doc__)
    command.add_argument("arguments", nargs=argparse.REMAINDER, metavar="QUERIES --train PATH ...")
    command.set_defaults(action=choose_k)
    options = parser.parse_args()
    options.action(options)


if __name__ == "__main__":
    main()
