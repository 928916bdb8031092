"""The first pass of every algorithm."""

from collections.abc import Iterable
from typing import Generic, Protocol, TypeVar

from mrjob.step import MRStep

from mr_algos.arrays import Floats
from mr_algos.mapreduce.job import BlockJob, Pairs
from mr_algos.mapreduce.protocol import DRIVER
from mr_algos.profiles import Profile, Wanted
from mr_algos.records.block import Block

# Every mapper sends a whole sample. Merging them in groups keeps any one reducer from reading them all.
_MOST_GROUPS = 16
_BYTES_PER_GROUP = 4 << 30


class Surveying(Protocol):
    @property
    def wanted(self) -> Wanted: ...


Settings = TypeVar("Settings", bound=Surveying)


class MRSurvey(BlockJob[Settings], Generic[Settings]):
    """Profile the first table, with in-mapper combining; the rows of any other are only counted.

    Keys:   a group of mappers.
    Values: a Profile. The driver merges the groups' profiles.
    Passes: one.
    Memory: one block and three samples.
    """

    def steps(self) -> list[MRStep]:
        return [MRStep(mapper_init=self.start, mapper=self.observe, mapper_final=self.emit, reducer=self.merge)]

    def reducers(self) -> int:
        return min(self.work.tables[0].size // _BYTES_PER_GROUP + 1, _MOST_GROUPS)

    def names(self) -> tuple[str, ...]:
        return self.work.tables[0].roles.features

    def rows(self, block: Block) -> Floats:
        return block.features

    def start(self) -> None:
        self.profile = Profile(self.names(), self.settings.wanted)

    def observe(self, _: None, block: Block) -> None:
        if block.table == 0:
            self.profile.add(self.rows(block), block.categories, block.labels, block.amounts)

    def emit(self) -> Pairs:
        group = int(self.profile.sample.hashes[-1:].sum()) % self.reducers()
        yield str(group), self.profile

    def merge(self, _: str, profiles: Iterable[Profile]) -> Pairs:
        yield DRIVER, Profile.merged(profiles)
