"""Choose a plan, learn what it needs of the training set, and run its job."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from mr_algos.errors import DataError
from mr_algos.knn.classifier import Classifier, row_bytes
from mr_algos.knn.job import KnnJob, KnnSettings
from mr_algos.knn.join import choose_pivots
from mr_algos.knn.lists import Neighbours
from mr_algos.knn.mr_join import MRKnnJoin, Shuffled
from mr_algos.knn.mr_map import MRKnnMap
from mr_algos.knn.mr_number import MRNumberRows
from mr_algos.knn.mr_sort import MRKnnSort
from mr_algos.knn.options import KnnOptions
from mr_algos.knn.search import Search, Sweep
from mr_algos.knn.tables import Tables
from mr_algos.limits import MB
from mr_algos.mapreduce.load import load_blocks
from mr_algos.mapreduce.results import Results
from mr_algos.mapreduce.session import Session
from mr_algos.mapreduce.survey import MRSurvey
from mr_algos.parallel import cores, parallel_map, slices
from mr_algos.profiles import Profile, Wanted
from mr_algos.records.block import Block
from mr_algos.records.table import Table
from mr_algos.scaling import Scaling, wanted_for
from mr_algos.scores import in_label_order

_SAMPLE_CELLS = 200_000
_MOST_SAMPLE_ROWS = 2000
_SAMPLE_ROWS_PER_PIVOT = 32
_DRAWN_CELLS, _MOST_DRAWN_ROWS = 1_000_000, 5000  # the report's sample
# A local training set this small is profiled by the driver, sooner than a cluster could start a job.
_SMALL_BYTES = 256 * MB


class Planner:
    """Runs kNN jobs against one training set."""

    def __init__(self, session: Session, tables: Tables, options: KnnOptions) -> None:
        self.session, self.options, self.train = session, options, tables.train
        self.expected_queries = tables.queries.estimated_rows
        self.plan, self.caches_training = self._choose(tables.queries)
        self._lists_training = tables.has_queries
        self._remembered: dict[int, dict[tuple[int, int], Neighbours]] = {}
        self._blocks: list[Block] = []
        self.profile = self._load() if self.caches_training else self._survey()
        self.classifier = self._learn()
        self._search: Search | Sweep | None = None

    def _choose(self, queries: Table) -> tuple[str, bool]:
        """The plan, and whether the training set goes in the distributed cache."""
        columns, memory = len(self.train.roles.features), self.session.memory
        train_bytes = self.train.estimated_rows * row_bytes(columns)
        text = queries.size if queries.roles.keep != () else 0
        lists = 80 * self.options.ks[-1] * (1 if self.options.on_cluster else cores())
        query_bytes = queries.estimated_rows * (8 * columns + lists) + text
        train_fits, queries_fit = train_bytes <= memory * 3 // 4, query_bytes <= memory // 4
        self.spare_memory = max(memory // 2 - train_bytes, 0)
        plan: str = self.options.plan
        if plan == "auto":
            plan = "map" if train_fits else "sort" if queries_fit else "join"
            why = {"map": "the training set fits", "sort": "only the queries fit", "join": "neither side fits"}[plan]
            sizes = f"training set about {train_bytes / MB:,.0f} MB, queries {query_bytes / MB:,.0f} MB"
            self.session.say(f"Plan {plan}: {why} in --memory {memory // MB} ({sizes})")
        caches_queries = queries_fit or (not train_fits and query_bytes < train_bytes)
        return plan, plan == "map" or (plan == "sort" and not caches_queries)

    @cached_property
    def _cells(self) -> int:
        """Cells are planned half full, since pivots divide rows unevenly."""
        return 1 + 4 * self.train.estimated_rows * row_bytes(len(self.train.roles.features)) // self.session.memory

    def _wanted(self) -> Wanted:
        rows = min(max(_SAMPLE_CELLS // len(self.train.roles.features), 50), _MOST_SAMPLE_ROWS)
        rows = max(rows, _SAMPLE_ROWS_PER_PIVOT * self._cells if self.plan == "join" else 0)
        drawn = min(max(_DRAWN_CELLS // len(self.train.roles.features), 200), _MOST_DRAWN_ROWS) * self.options.report
        return replace(wanted_for(self.options, self.train.roles.kinds, rows), labelled=drawn)

    def _load(self) -> Profile:
        self._blocks = load_blocks(self.session, self.train.keeping_nothing(), "training set", self._lists_training)
        self.skipped = sum(len(block.skipped) for block in self._blocks)

        def profile_of(part: slice) -> Profile:
            profile = Profile(self.train.roles.features, self._wanted())
            for block in self._blocks[part]:
                profile.add(block.features, block.categories, block.labels, block.amounts)
            return profile

        return Profile.merged(parallel_map(profile_of, slices(len(self._blocks), -(-len(self._blocks) // cores()))))

    def _survey(self) -> Profile:
        here = self.train.size <= _SMALL_BYTES and self.train.is_local
        results = self.session.run(MRSurvey, [self.train], self._wanted(), stage="training set", here=here)
        self.skipped = results.counts()[1]
        return Profile.merged(results.of(Profile))

    def _learn(self) -> Classifier:
        options, profile = self.options, self.profile
        if options.ks[-1] > profile.rows - options.leave_one_out:
            left = ", and one is left out" * options.leave_one_out
            raise DataError(
                f"k is {options.ks[-1]}, but {self.train.name} has only {profile.rows} rows{left}; lower -k"
            )
        scaling = Scaling.learn(profile, self.train.roles.kinds, options)
        if warning := scaling.warning(scaling.apply(profile.sample.rows)):
            self.session.say(warning, always=True)
        classes = in_label_order(profile.labels)
        has_ids = options.result == "neighbours" and self.train.roles.id is not None
        sizes = [profile.labels[name] for name in classes]
        return Classifier(options, scaling, classes, sizes, options.ks, has_ids, options.leave_one_out)

    def _cached_search(self) -> Search | Sweep:
        if self._search is None:
            classifier = self.classifier
            expected = self.expected_queries + self.profile.rows * classifier.leaves_out
            self._search = classifier.search_of(self._blocks, expected)
        return self._search

    def _first_rows(self, tables: Sequence[Table]) -> dict[tuple[int, int], int]:
        """Count each split's rows, so that a task can tell a row's number."""
        return self.session.run(MRNumberRows, tables, Wanted(), stage="numbering rows").first_rows()

    def run(self, queries: Table, ks: list[int], *, writes_rows: bool) -> Results:
        """Search for these queries, which may be the training set itself, and score each of `ks`."""
        classifier = replace(self.classifier, ks=ks, leaves_out=queries is self.train)
        settings = KnnSettings(classifier, queries.estimated_rows)
        job: type[KnnJob] = MRKnnMap
        tables = [queries]
        if self.plan == "join":
            job, tables = MRKnnJoin, [queries] if classifier.leaves_out else [self.train, queries]
            sample = classifier.queries(Block(self.profile.sample.rows)).features
            settings = replace(settings, pivots=choose_pivots(sample, self._cells))
        elif self.plan == "sort":
            job = MRKnnSort
        if self.caches_training:
            settings = replace(settings, search=self._cached_search(), remembered=self._memory_for(queries))
        elif self.plan == "sort":
            blocks = load_blocks(self.session, queries, "queries", writes_rows and not classifier.leaves_out)
            settings, tables = replace(settings, queries=blocks), [self.train]
            self.query_counts = sum(b.lines for b in blocks), sum(len(b.skipped) for b in blocks)
        by_number = self.options.result == "neighbours" and not classifier.has_ids and not self.caches_training
        first_rows = self._first_rows(tables) if classifier.leaves_out or by_number else None
        stage = "searching" if writes_rows else "scoring each k"
        results = self.session.run(job, tables, settings, stage=stage, writes_rows=writes_rows, first_rows=first_rows)
        if not settings.queries:
            self.query_counts = results.counts(len(tables) - 1)
        return results

    def facts(self, results: Results) -> dict[str, int]:
        """For the summary."""
        facts = {"training_rows": self.profile.rows, "training_skipped": self.skipped}
        shuffled = [task.rows for task in results.of(Shuffled)]
        return facts | ({"shuffled_rows": sum(shuffled)} if shuffled else {})

    def _memory_for(self, queries: Table) -> dict[tuple[int, int], Neighbours] | None:
        """Somewhere to keep the lists between scoring each k and writing the best one's lines, if they fit."""
        fits = queries.estimated_rows * self.classifier.k * 24 <= self.session.memory // 4
        if len(self.options.ks) == 1 or self.options.runner != "inline" or not fits:
            return None
        return self._remembered.setdefault(id(queries), {})
