"""A finished K-Means, as model.json and as centres.txt."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, get_args

import numpy as np

from mr_algos.arrays import Floats
from mr_algos.distances import Metric
from mr_algos.kmeans.points import Space
from mr_algos.models import Assigned, Model
from mr_algos.options import MetricName
from mr_algos.scaling import Scaling
from mr_algos.schema import Schema


@dataclass(frozen=True)
class KMeansModel(Model):
    """Named centres. `scaled_centres` are in the space where rows are compared."""

    algorithm = "kmeans"
    space: Space
    cluster_names: Sequence[str]
    scaled_centres: Floats

    @property
    def names(self) -> Sequence[str]:
        return self.cluster_names

    @property
    def takes_gaps(self) -> bool:
        return self.space.scaling.fills_gaps

    @property
    def centres(self) -> Floats:
        """The centres (k x columns), in the input's units."""
        return self.space.scaling.to_units(self.scaled_centres)

    def assign(self, features: Floats) -> Assigned:
        found = self.space.nearest(self.space.prepare(features), self.scaled_centres)
        return Assigned(found.centres, self.space.metric.inertias(found.costs))

    def centres_text(self) -> str:
        """Lines such as `c1:1.6,1.7`, with the fewest digits that read back exactly."""
        cells = ([repr(value).removesuffix(".0") for value in centre] for centre in self.centres.tolist())
        return "".join(f"{name}:{','.join(values)}\n" for name, values in zip(self.names, cells, strict=True))

    def to_json(self) -> dict[str, Any]:
        metric, centres = self.space.metric, self.scaled_centres.tolist()
        name, p = ("chebyshev", None) if metric.p == np.inf else (metric.name, metric.p)
        scaled = dict(zip(self.names, centres, strict=True))
        return {"metric": name, "p": p, "scaling": self.space.scaling.to_json(), "scaled_centres": scaled}

    @classmethod
    def from_json(cls, schema: Schema, content: Mapping[str, Any]) -> Self:
        metric, scaling = Metric(content["metric"], content["p"]), Scaling.from_json(content["scaling"])
        centres = np.array(list(content["scaled_centres"].values()), np.float64)
        if metric.name not in get_args(MetricName) or not (metric.p is None or metric.p >= 1):
            raise ValueError("its metric is unknown")
        if tuple(feature.kind for feature in scaling.features) != schema.roles.kinds:
            raise ValueError("its scaling does not match its features")
        if centres.ndim != 2 or centres.shape[1] != len(scaling.columns) or not np.isfinite(centres).all():
            raise ValueError("its centres do not match its features")
        return cls(schema, Space(scaling, metric), list(content["scaled_centres"]), centres)
