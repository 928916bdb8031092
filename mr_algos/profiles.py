"""What a first pass learns of a table, in a form that tasks can merge in any order."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mr_algos.arrays import Floats, Ints
from mr_algos.compiled import kernel
from mr_algos.errors import DataError
from mr_algos.limits import MAX_CATEGORIES, MAX_CLASSES
from mr_algos.records.numbers import category_number
from mr_algos.sampling import Keeper, Sample
from mr_algos.sums import Sums, exact_products


@dataclass(frozen=True)
class Wanted:
    """Which of the costlier statistics to gather."""

    sample: int = 0
    ranges: bool = False
    moments: bool = False
    all_categories: Sequence[int] = ()  # these columns' names in full, and not just those in the sample
    random_seed: int = 0
    labelled: int = 0  # the size of a second sample, with each row's label or amount as one more column

    @property
    def wanted(self) -> "Wanted":
        """So that it can be all the settings of a survey job."""
        return self


@kernel
def _widen(rows: Floats, lows: Floats, highs: Floats) -> None:
    for row in range(len(rows)):
        for column in range(len(lows)):
            value = rows[row, column] + 0.0
            lows[column] = value if value < lows[column] else lows[column]
            highs[column] = value if value > highs[column] else highs[column]


class Profile:
    """Row and label counts, each column's range, mean and spread, and a sample. Missing cells are left out."""

    def __init__(self, names: Sequence[str], wanted: Wanted) -> None:
        self.names, self.wanted = names, wanted
        self.rows = 0
        self.labels: Counter[str] = Counter()
        self.lows, self.highs = np.full(len(names), np.inf), np.full(len(names), -np.inf)
        self.present = np.zeros(len(names), np.int64)
        self.moments: tuple[Sums, Sums] | None = None
        self.category_names: dict[float, str] = {}
        self.categories: dict[int, set[float]] = {column: set() for column in wanted.all_categories}
        self._keeper = Keeper(wanted.sample, len(names), wanted.random_seed)
        self._labelled = Keeper(wanted.labelled, len(names) + 1, wanted.random_seed)

    def add(
        self,
        rows: Floats,
        categories: Mapping[float, str],
        labels: tuple[Ints, list[str]] | None = None,
        amounts: Floats | None = None,
    ) -> None:
        self.rows += len(rows)
        if labels:
            counts = np.bincount(labels[0] + 1, minlength=len(labels[1]) + 1)[1:].tolist()
            self.labels.update({name: count for name, count in zip(labels[1], counts, strict=True) if count})
        if self.wanted.ranges:
            _widen(rows, self.lows, self.highs)
        if self.wanted.moments:
            present = ~np.isnan(rows)
            values = np.where(present, rows, 0)
            self._add_moments(present.sum(axis=0), (Sums.of(values), exact_products(values, values)))
        if self.wanted.sample:
            self._keeper.offer(rows)
        if self.wanted.labelled:
            answers = np.array([*map(category_number, labels[1]), np.nan])[labels[0]] if labels else amounts
            self._labelled.offer(np.column_stack([rows, np.zeros(len(rows)) if answers is None else answers]))
        for column, seen in self.categories.items():
            seen.update(np.unique(rows[:, column][~np.isnan(rows[:, column])]).tolist())
        self._settle(categories)

    def _add_moments(self, present: Ints, moments: tuple[Sums, Sums] | None) -> None:
        self.present += present
        if self.moments and moments:
            moments = self.moments[0] + moments[0], self.moments[1] + moments[1]
        self.moments = moments or self.moments

    def _settle(self, categories: Mapping[float, str]) -> None:
        """Hold to the limits, and forget the names of categories that are in no kept row."""
        if len(self.labels) > MAX_CLASSES:
            raise DataError(f"there are over {MAX_CLASSES:,} labels, the limit; check --label, or use --result mean")
        for column, seen in self.categories.items():
            if len(seen) > MAX_CATEGORIES:
                raise DataError(f"{self.names[column]} has over {MAX_CATEGORIES:,} categories, the limit")
        self.category_names.update(categories)
        if len(self.category_names) > (2 * self.wanted.sample + MAX_CATEGORIES) * len(self.names):
            used = set(np.unique(self.sample.rows).tolist()).union(*self.categories.values())
            self.category_names = {number: name for number, name in self.category_names.items() if number in used}

    @classmethod
    def merged(cls, profiles: Iterable["Profile"]) -> "Profile":
        """Merge profiles into the first."""
        rest = iter(profiles)
        total = next(rest)
        for other in rest:
            total.rows += other.rows
            total.labels.update(other.labels)
            total.lows, total.highs = np.minimum(total.lows, other.lows), np.maximum(total.highs, other.highs)
            total._add_moments(other.present, other.moments)
            total._keeper.merge(other.sample)
            total._labelled.merge(other.labelled)
            for column, seen in total.categories.items():
                seen |= other.categories[column]
            total._settle(other.category_names)
        return total

    @property
    def sample(self) -> Sample:
        return self._keeper.sample()

    @property
    def labelled(self) -> Sample:
        return self._labelled.sample()

    def means_and_variances(self) -> tuple[Floats, Floats]:
        """Each rounded once, from exact sums. A column with no values has 0 for both."""
        assert self.moments
        counts = np.maximum(self.present, 1).astype(object)
        means, squares = (sums.fractions()[0] / counts for sums in self.moments)
        return means.astype(np.float64), np.maximum((squares - means * means).astype(np.float64), 0)
