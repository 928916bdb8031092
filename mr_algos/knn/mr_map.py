"""The `map` plan, for a training set that fits in a task."""

from mrjob.step import MRStep

from mr_algos.knn.job import Batch, KnnJob
from mr_algos.mapreduce.job import Pairs
from mr_algos.records.block import Block


class MRKnnMap(KnnJob):
    """Classify queries against a training set in the distributed cache.

    Input:  queries.
    Output: result lines. A mapper's k best are final, so there is no shuffle.
    Memory: the training set with its index, and one batch of queries.
    Ties:   the earlier training row is the nearer.
    """

    def steps(self) -> list[MRStep]:
        return [MRStep(mapper_init=self.start, mapper=self.classify, mapper_final=self.finish)]

    def start(self) -> None:
        self.batch: Batch[Block] = Batch(self.block_rows())

    def classify(self, _: None, block: Block) -> Pairs:
        yield from self.answered(self.searched(self.batch.add(block, self.weight(block))))

    def finish(self) -> Pairs:
        yield from self.answered(self.searched(self.batch.take()))
        yield from self.send_score()


if __name__ == "__main__":
    MRKnnMap.run_alone("knn", "--plan", "map")
