"""The job that makes the seeds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from mrjob.step import MRStep

from mr_algos.arrays import Floats
from mr_algos.distances import Metric
from mr_algos.errors import DataError
from mr_algos.kmeans import sizes
from mr_algos.kmeans.options import KMeansOptions
from mr_algos.kmeans.points import Points, Space, sampled_points, with_weights
from mr_algos.kmeans.seeding import diagonal_seeds, sample_seeds
from mr_algos.mapreduce.job import Pairs
from mr_algos.mapreduce.protocol import DRIVER
from mr_algos.mapreduce.survey import MRSurvey
from mr_algos.parallel import parallel_map
from mr_algos.profiles import Profile, Wanted
from mr_algos.records.block import Block
from mr_algos.records.numbers import Kind
from mr_algos.sampling import Sample
from mr_algos.scaling import Scaling

_MOST_CENTRE_CELLS = 5_000_000
_ROWS_FOR_WARNING = 5000


@dataclass(frozen=True)
class SeedSettings:
    options: KMeansOptions
    wanted: Wanted
    ks: Sequence[int]  # none, where the user gave the seeds
    space: Space | None = None  # an earlier model's


class Start(NamedTuple):
    """For the driver: what the first pass found."""

    space: Space
    rows: int
    distinct_rows: int  # estimated, unless the sample is whole
    sample: Points  # prepared, and in random order
    is_whole: bool  # whether the sample has every row
    warning: str | None
    seeds: list[Floats]  # for each k


def check_size(k: int, columns: int) -> None:
    if k * columns > _MOST_CENTRE_CELLS:
        raise DataError(f"{k:,} centres of {columns:,} columns are over {_MOST_CENTRE_CELLS:,} numbers, the limit")


class MRSeeds(MRSurvey[SeedSettings]):
    """Make the seeds in two chained steps, as the original does.

    Step 1: the survey, for the columns' ranges and a sample of rows chosen by hash.
    Step 2: one reducer learns the scaling, and turns the ranges or the sample into centres for each k.
    Passes: one.
    Memory: one block and a few samples.
    """

    def steps(self) -> list[MRStep]:
        survey = MRStep(mapper_init=self.start, mapper=self.observe, mapper_final=self.emit, reducer=self.combine)
        return [survey, MRStep(reducer=self.make_seeds)]

    def names(self) -> tuple[str, ...]:
        roles = self.work.tables[0].roles
        return (*roles.features, roles.amount) if roles.amount else roles.features

    def rows(self, block: Block) -> Floats:
        return with_weights(block.features, block.amounts)

    def combine(self, _: str, profiles: Iterable[Profile]) -> Pairs:
        yield "table", Profile.merged(profiles)

    def make_seeds(self, _: str, profiles: Iterable[Profile]) -> Pairs:
        if (profile := Profile.merged(profiles)).rows:
            yield DRIVER, _start(profile, self.work.tables[0].roles.kinds, self.settings)


def _points(sample: Sample, features: int, is_whole: bool) -> Points:
    if not is_whole:
        # A common row would otherwise count in full among others that each stand for many.
        most = max(20 * int(np.median(sample.copies)), len(sample.copies) // 100)
        sample = sample._replace(copies=np.minimum(sample.copies, most))
    points = sampled_points(sample, features)
    if points.weights.all():
        return points
    return points.take(points.weights > 0) if points.weights.any() else Points(points.rows, points.weights + 1)


def _start(profile: Profile, kinds: Sequence[Kind], settings: SeedSettings) -> Start:
    """Learn the space from a table's profile, and make seeds for each k up to its number of rows."""
    options, is_whole = settings.options, bool(profile.sample.copies.sum() == profile.rows)
    space = settings.space or Space(Scaling.learn(profile, kinds, options), Metric(options.metric, options.p))
    most, columns = max(settings.ks, default=1), len(space.scaling.columns)
    check_size(most, columns)
    sampled = _points(profile.sample, len(kinds), is_whole)
    points = sampled.take(slice(sizes.sample_rows(most, columns)))  # fewer, if categories widen the rows
    scaled = space.scaling.apply(points.rows)
    points, is_whole = Points(space.project(scaled), points.weights), is_whole and len(scaled) == len(sampled.rows)

    def seeds(k: int) -> Floats:
        if options.seeding == "range":
            return space.project(diagonal_seeds(*space.scaling.ranges(profile), k))
        greedy, restarts = options.seeding == "kmeans++", options.restarts or sizes.restarts(k)
        swaps = sizes.swap_rounds(profile.rows, len(scaled), k, columns * len(settings.ks))
        return sample_seeds(space, points, k, greedy=greedy, restarts=restarts, swaps=swaps, seed=options.random_seed)

    found = parallel_map(seeds, [k for k in settings.ks if k <= profile.rows])
    distinct = profile.rows * len(profile.sample.copies) // int(profile.sample.copies.sum())
    return Start(
        space, profile.rows, distinct, points, is_whole, space.scaling.warning(scaled[:_ROWS_FOR_WARNING]), found
    )


if __name__ == "__main__":
    MRSeeds.run_alone("kmeans", "--max-iter", "0")
