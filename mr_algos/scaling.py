"""How rows are prepared before distances are taken: gaps filled, columns scaled, categories spread out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mr_algos.arrays import Floats
from mr_algos.distances import Euclidean
from mr_algos.nearest import nearest_centres
from mr_algos.options import DistanceOptions
from mr_algos.profiles import Profile, Wanted
from mr_algos.records.numbers import Kind, category_number

DOMINANT_SHARE = 0.9


class Feature(NamedTuple):
    """A number becomes (value - offset) / divisor. A category becomes a column of 0 or 1 for each name."""

    name: str
    kind: Kind = "number"
    offset: float = 0.0
    divisor: float = 1.0
    fill: float | None = None  # stands in for a missing cell; a missing category is all 0
    categories: Sequence[str] = ()

    @property
    def columns(self) -> list[str]:
        return [f"{self.name}={name}" for name in self.categories] if self.kind == "category" else [self.name]


def wanted_for(options: DistanceOptions, kinds: Sequence[Kind], sample: int, ranges: bool = False) -> Wanted:
    """What a profile must hold for `Scaling.learn`."""
    moments = options.scale == "zscore" or options.impute == "mean"
    categorical = [column for column, kind in enumerate(kinds) if kind == "category"]
    return Wanted(sample, ranges or options.scale == "minmax", moments, categorical, options.random_seed)


def unit_rows(rows: Floats) -> Floats:
    """Rows scaled to length 1. A row of zeros stays as it is."""
    # Scaling by a power of two first is exact, and keeps the squares of tiny rows from vanishing.
    rows = np.ldexp(rows, -np.frexp(np.abs(rows).max(axis=1, keepdims=True, initial=0))[1])
    lengths = np.sqrt(nearest_centres(rows, np.zeros((1, rows.shape[1])), Euclidean()).costs)
    unit: Floats = rows / np.where(lengths > 0, lengths, 1)[:, None]
    return unit


@dataclass(frozen=True)
class Scaling:
    """Learnt from the training rows, and applied to every row that is compared with them."""

    features: Sequence[Feature]

    @classmethod
    def learn(cls, profile: Profile, kinds: Sequence[Kind], options: DistanceOptions) -> "Scaling":
        count = len(profile.names)  # there may be a weight after the features
        means, variances = profile.means_and_variances() if profile.moments else (np.zeros(count),) * 2
        offsets, divisors = {
            "none": (np.zeros(count), np.ones(count)),
            # Filled cells sit at the mean, so they add rows but no spread.
            "zscore": (means, np.sqrt(variances * (profile.present / max(profile.rows, 1)))),
            "minmax": (np.nan_to_num(profile.lows, posinf=0), profile.highs - profile.lows),
        }[options.scale]
        features = []
        for column, (name, kind) in enumerate(zip(profile.names, kinds, strict=False)):
            fill = float(means[column]) if options.impute == "mean" else None
            if kind == "category":
                names = sorted(profile.category_names[number] for number in profile.categories[column])
                features.append(Feature(name, kind, fill=fill and 0.0, categories=names))
            else:
                divisor = float(divisors[column]) if divisors[column] > 0 else 1.0
                features.append(Feature(name, kind, float(offsets[column]), divisor, fill))
        return cls(features)

    @cached_property
    def columns(self) -> list[str]:
        """The names of the prepared rows' columns."""
        return [column for feature in self.features for column in feature.columns]

    @property
    def fills_gaps(self) -> bool:
        return self.features[0].fill is not None

    @property
    def scales(self) -> bool:
        return self._linear is not None

    @cached_property
    def _linear(self) -> tuple[Floats, Floats] | None:
        pairs = [(feature.offset, feature.divisor) for feature in self.features for _ in feature.columns]
        return None if set(pairs) <= {(0, 1)} else (np.array(pairs)[:, 0].copy(), np.array(pairs)[:, 1].copy())

    @cached_property
    def _categories(self) -> dict[int, Floats]:
        categorical = ((i, feature) for i, feature in enumerate(self.features) if feature.kind == "category")
        return {i: np.array([category_number(name) for name in feature.categories]) for i, feature in categorical}

    def apply(self, rows: Floats) -> Floats:
        """Prepare rows as the reader gives them. Rows that need nothing are not copied."""
        if self.fills_gaps:
            rows = np.where(np.isnan(rows), np.array([feature.fill for feature in self.features]), rows)
        if self._categories:
            columns = (rows[:, i : i + 1] for i in range(rows.shape[1]))
            spread = [c == self._categories[i] if i in self._categories else c for i, c in enumerate(columns)]
            rows = np.hstack(spread, dtype=np.float64)
        return self.from_units(rows)

    def from_units(self, rows: Floats) -> Floats:
        return rows if self._linear is None else (rows - self._linear[0]) / self._linear[1]

    def to_units(self, rows: Floats) -> Floats:
        """Prepared rows, such as centres, in the input's units."""
        return rows if self._linear is None else rows * self._linear[1] + self._linear[0]

    def ranges(self, profile: Profile) -> tuple[Floats, Floats]:
        """The least and the greatest value in each prepared column of the profiled table."""
        ends = [
            (0, 1) if feature.kind == "category" else (low, high) if low <= high else (0, 0)
            for feature, low, high in zip(self.features, profile.lows, profile.highs, strict=False)
            for _ in feature.columns
        ]
        lows, highs = self.from_units(np.array(ends, np.float64).T)
        return lows, highs

    def warning(self, rows: Floats) -> str | None:
        """Say so if one of several columns of these prepared rows decides the distances almost alone."""
        variances = rows.var(axis=0) if len(rows) else np.zeros(1)
        if len(variances) < 2 or not variances.max() > DOMINANT_SHARE * variances.sum():
            return None
        name, share = self.columns[int(variances.argmax())], variances.max() / variances.sum()
        return f"{name} holds {share:.1%} of the variance, so it all but decides the distances; consider --scale zscore"

    def to_json(self) -> list[dict[str, Any]]:
        return [feature._asdict() for feature in self.features]

    @classmethod
    def from_json(cls, content: list[dict[str, Any]]) -> "Scaling":
        return cls([Feature(**feature) for feature in content])
