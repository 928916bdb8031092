"""Time the drivers beside their fastest peers, each as a whole process from file to file.

Ratio is the peer's time over ours. Agreement is the share of rows with the peer's result or, for
clusters, the adjusted Rand index. Inertia is ours against the median of five scikit-learn runs.
"""

import argparse
import subprocess
import sys
from fnmatch import fnmatchcase

from benchmarks import table
from benchmarks.race import race
from benchmarks.workloads import STANDARD, WIDE, Workload, reshaped

STANDARD_CAP = 120
WIDE_CAP = 20
LIBRARIES = ("sklearn.cluster", "sklearnex.cluster", "faiss", "pykdtree.kdtree")


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not 1 or more")
    return int(text)


def parse() -> tuple[list[Workload], argparse.Namespace]:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.run", description=__doc__)
    add = parser.add_argument
    add("patterns", nargs="*", metavar="NAME", help="names or patterns such as 'knn-*'; by default, all")
    add("--wide", action="store_true", help="add the wide set to the seven standard workloads")
    add("--seed", type=int, default=0, metavar="N", help="the data's random seed (default: 0)")
    add("--fresh", action="store_true", help="draw the sizes and k from the seed too, near the usual ones")
    add("--repeats", type=positive, default=1, metavar="N", help="take the best of N runs (default: 1)")
    add("--cap", type=positive, metavar="SECONDS", help=f"for a peer ({STANDARD_CAP}; wide set: {WIDE_CAP})")
    add("--ours-only", action="store_true", help="time no peers")
    options = parser.parse_intermixed_args()

    def matches(workload: Workload, pattern: str) -> bool:
        in_play = options.wide or workload in STANDARD
        return workload.name == pattern or (in_play and fnmatchcase(workload.name, pattern))

    known, patterns = STANDARD + WIDE, options.patterns or ["*"]
    for pattern in patterns:
        if not any(matches(workload, pattern) for workload in known):
            names = ", ".join(workload.name for workload in known)
            parser.error(f"no workload matches {pattern}. All but the first seven are --wide: {names}")
    return [workload for workload in known if any(matches(workload, p) for p in patterns)], options


def main() -> int:
    workloads, options = parse()
    # Our side has a warm-up run; this spares the peers a first read of their libraries from disk.
    for library in () if options.ours_only else LIBRARIES:
        subprocess.run([sys.executable, "-c", f"import {library}"], capture_output=True)

    print(table.heading(), flush=True)
    outcomes = []
    for workload in workloads:
        cap = options.cap or (STANDARD_CAP if workload in STANDARD else WIDE_CAP)
        shaped = reshaped(workload, options.seed) if options.fresh else workload
        try:
            outcomes.append(race(shaped, options.seed, options.repeats, cap, options.ours_only))
        except FileNotFoundError as error:
            print(f"{workload.name}: skipped: {error}", file=sys.stderr)
        else:
            print(table.row(outcomes[-1]), flush=True)
    print(table.footing(outcomes), end="")
    return 0 if len(outcomes) == len(workloads) and all(outcome.ours for outcome in outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
