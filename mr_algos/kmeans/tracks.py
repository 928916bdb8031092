"""The passes that take seeds to their final centres: what each pass is asked, and when to stop."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from mr_algos.arrays import Floats, Ints
from mr_algos.distances import Euclidean
from mr_algos.kmeans import sizes
from mr_algos.kmeans.census import Move, Request
from mr_algos.kmeans.mr_iterate import IterationSettings, Moves, MRIterate
from mr_algos.kmeans.mr_seeds import Start
from mr_algos.kmeans.options import KMeansOptions
from mr_algos.kmeans.rescue import rescued
from mr_algos.mapreduce.session import Session
from mr_algos.parallel import parallel_map
from mr_algos.records.table import Table


@dataclass
class Track:
    """One set of centres, from its seeds on."""

    history: list[Floats]  # the seeds, then the centres after each iteration
    counts: Ints  # each cluster's rows, when last counted
    inertias: list[float] = field(default_factory=list)  # at the start of each iteration
    expected_inertia: float = np.inf
    converged: bool = False
    cycles: bool = False  # means need not lower the inertia of other metrics than Euclidean and cosine

    @property
    def centres(self) -> Floats:
        return self.history[-1]

    @property
    def iterations(self) -> int:
        return len(self.inertias)


class Passes:
    """Moves several sets of centres in the same passes, and keeps the best for each k."""

    def __init__(self, session: Session, table: Table, start: Start, options: KMeansOptions) -> None:
        self.session, self.table, self.start, self.options = session, table, start, options
        self.tracks = [self._track(seeds) for seeds in start.seeds]
        self._rescues = options.seeding == "kmeans++" and not start.is_whole

    def _track(self, seeds: Floats) -> Track:
        owners = self.start.space.nearest(self.start.sample.rows, seeds).centres
        return Track([seeds], np.bincount(owners, minlength=len(seeds)))

    def converge(self) -> None:
        options, done = self.options, 0
        while done < options.most_iterations and (tracks := [t for t in self.tracks if not (t.converged or t.cycles)]):
            steps = min(options.chain or 1, options.most_iterations - done)
            done += steps
            first_moves: dict[int, Move] = {}
            for moves in self._run([self._request(track) for track in tracks], steps, "moving the centres"):
                for track, move in zip(tracks, moves, strict=True):
                    first_moves |= {} if track.iterations else {id(track): move}
                    self._advance(track, move)
            best = {len(t.centres): t for t in sorted(self.tracks, key=lambda track: -track.expected_inertia)}
            self.tracks = [best[k] for k in sorted(best)]
            if self._rescues and done < options.most_iterations:
                self._add_rivals([first_moves[id(track)] for track in self.tracks if id(track) in first_moves])

    def _add_rivals(self, moves: Sequence[Move]) -> None:
        """Where a track's first pass points to better centres, the next pass tries those beside it."""
        rescue = partial(rescued, self.start.space, self.start.sample, random_seed=self.options.random_seed)
        self.tracks += [self._track(centres) for centres in parallel_map(rescue, moves) if centres is not None]

    def measure(self) -> list[float]:
        """Take one more pass, for the inertia of each track's last centres."""
        (moves,) = self._run([Request(track.centres, 1) for track in self.tracks], 1, "measuring each k")
        return [move.inertia for move in moves]

    def _request(self, track: Track) -> Request:
        start, (k, columns) = self.start, track.centres.shape
        far = sizes.far_rows(k, columns) if self._rescues and not track.iterations else k
        if self.options.method == "lloyd":
            return Request(track.centres, far)
        edge = sizes.edge_rows(start.rows, k, columns, len(start.seeds))
        if not edge or edge >= start.distinct_rows:
            return Request(track.centres, far, edge)
        # The sample shows how wide a gap will be kept, so mappers need not each send their nearest.
        _, costs, second_costs = start.space.nearest(start.sample.rows, track.centres)
        return Request(
            track.centres, far, edge, np.sort(second_costs - costs)[len(costs) * edge // start.distinct_rows]
        )

    def _run(self, requests: Sequence[Request], steps: int, stage: str) -> list[list[Move]]:
        settings = IterationSettings(
            self.start.space, requests, steps, self.options.tolerance, self.options.random_seed
        )
        results = self.session.run(MRIterate, [self.table], settings, stage=stage)
        return [found.moves for found in sorted(results.of(Moves), key=lambda found: found.iteration)]

    def _advance(self, track: Track, move: Move) -> None:
        if track.converged or track.cycles:
            return
        small_gain = abs(move.gain) < self.options.tolerance * move.inertia
        track.converged = move.still or (small_gain and not move.refilled and bool(move.counts.all()))
        track.cycles = not track.converged and any(np.array_equal(move.centres, seen) for seen in track.history)
        if not (track.iterations and np.array_equal(move.centres, track.centres)):
            track.history.append(move.centres)
            track.inertias.append(move.inertia)
        track.counts = move.counts
        track.expected_inertia = move.inertia - move.gain * isinstance(self.start.space.metric.norm, Euclidean)
