"""The pass before a search that must know its rows' numbers."""

from mr_algos.knn.job import KnnJob
from mr_algos.mapreduce.survey import MRSurvey
from mr_algos.profiles import Wanted


class MRNumberRows(MRSurvey[Wanted]):
    """Count the rows of each split, in the very splits that the search will be given."""

    bytes_per_task = KnnJob.bytes_per_task
