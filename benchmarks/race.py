"""Run one workload: our driver, then its peers."""

import json
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from benchmarks.quality import agreement, reference_inertia
from benchmarks.stopwatch import CommandError, Timing, measure
from benchmarks.workloads import Workload

OUR_LIMIT = 600


@dataclass
class Outcome:
    name: str
    ours: Timing | None = None
    peer: str = ""
    theirs: Timing | None = None
    agreement: str = ""
    excess_inertia: float | None = None  # As a share of scikit-learn's median.
    passes: int | None = None


class Race:
    """The commands of one workload, which write only inside `scratch`."""

    def __init__(self, workload: Workload, random_seed: int, repeats: int, scratch: Path) -> None:
        self.workload, self.repeats, self.scratch = workload, repeats, scratch
        self.input, self.train = workload.data.files(random_seed)
        self.piped = self.input if workload.piped else None
        self.lines, self.folder = scratch / "ours.txt", scratch / "ours"
        self.clusters = workload.driver in ("kmeans", "cltree")
        self.outcome = Outcome(workload.name)

    def arguments(self) -> list[str]:
        """Give the part of the command line that both sides share."""
        workload = self.workload
        particular = {
            "knn": ["--train", self.train, "-k", workload.k],
            "kmeans": ["-k", workload.k],
            "cltree": [],
            "predict": ["--model", self.folder / "model.json"],
        }[workload.driver]
        keep = [] if workload.keep else ["--keep", "none"]
        return ["-" if self.piped else str(self.input), *map(str, particular), *keep, *workload.options.split()]

    def run_ours(self) -> None:
        workload = self.workload
        to_folder = ["-o", str(self.folder), "--overwrite"]
        if workload.driver == "predict":
            fit = module("drivers.kmeans", str(self.input), "-k", str(workload.k), "--keep", "none")
            measure([*fit, *to_folder], self.lines, OUR_LIMIT)
        command = module(f"drivers.{workload.driver}", *self.arguments(), "-q")
        command += to_folder if self.clusters else []

        def once() -> Timing:
            cache = {"XDG_CACHE_HOME": tempfile.mkdtemp(dir=self.scratch)} if workload.cold else {}
            timing = measure(command, self.lines, OUR_LIMIT, self.piped, cache)
            if not timing.finished:
                raise CommandError(f"stopped after {OUR_LIMIT} s")
            return timing

        if not workload.cold:
            once()
        self.outcome.ours = min(once() for _ in range(self.repeats))
        if self.clusters:
            summary = json.loads((self.folder / "summary.json").read_text())
            self.outcome.passes = summary["passes"]
            if workload.driver == "kmeans":
                reference = reference_inertia(self.input, workload.k)
                self.outcome.excess_inertia = summary["inertia"] / reference - 1

    def run_peer(self, peer: str, cap: float) -> None:
        """Time a peer, stopping it as soon as it can no longer be the fastest."""
        outcome = self.outcome
        command = module("benchmarks.peers", peer, self.workload.driver, *self.arguments())
        command += ["-k", str(self.workload.k)]
        for _ in range(self.repeats):
            limit = outcome.theirs.seconds if outcome.theirs else cap
            timing = measure(command, self.scratch / "attempt.txt", limit, self.piped)
            if timing.finished or not outcome.theirs:
                outcome.peer, outcome.theirs = peer, timing
                (self.scratch / "attempt.txt").replace(self.scratch / "theirs.txt")
            elif not outcome.theirs.finished:
                return

    def compare(self) -> None:
        outcome = self.outcome
        if outcome.ours and outcome.theirs and outcome.theirs.finished:
            ours = sorted(self.folder.glob("rows/part-*")) if self.clusters else [self.lines]
            outcome.agreement = agreement(self.workload, ours, self.scratch / "theirs.txt")


def module(name: str, *arguments: str) -> list[str]:
    return [sys.executable, "-m", name, *arguments]


def race(workload: Workload, random_seed: int, repeats: int, cap: float, ours_only: bool) -> Outcome:
    """Time both sides. Whichever fails is reported on standard error, and left out."""
    with tempfile.TemporaryDirectory(prefix="mr-algos-bench-") as scratch:
        contest = Race(workload, random_seed, repeats, Path(scratch))
        try:
            contest.run_ours()
        except CommandError as error:
            print(f"{workload.name}: our side failed: {error}", file=sys.stderr)
        for peer in [] if ours_only else workload.peers.split():
            try:
                contest.run_peer(peer, cap)
            except CommandError as error:
                print(f"{workload.name}: {peer} failed: {error}", file=sys.stderr)
        contest.compare()
        return contest.outcome
