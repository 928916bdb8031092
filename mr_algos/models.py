"""What K-Means and CLTree save as model.json, and how a saved model is found and applied."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mr_algos.arrays import Floats, Ints
from mr_algos.errors import DataError
from mr_algos.options import StrPath
from mr_algos.schema import Schema

MODEL_VERSION = 1
_CLASSES = {"kmeans": "KMeansModel", "cltree": "CltreeModel"}


def numbered_name(cluster: int) -> str:
    """What a cluster is called, unless the user has named it."""
    return f"c{cluster + 1}"


class Assigned(NamedTuple):
    """Each row's cluster as an index into the model's names, and its part of the inertia where there is one."""

    clusters: Ints
    inertias: Floats | None = None


@dataclass(frozen=True)
class Model(ABC):
    """Gives rows their clusters."""

    algorithm: ClassVar[str]
    schema: Schema

    @property
    @abstractmethod
    def names(self) -> Sequence[str]:
        """Every result that a row can have."""

    @property
    @abstractmethod
    def takes_gaps(self) -> bool:
        """Whether a row may have missing cells."""

    @abstractmethod
    def assign(self, features: Floats) -> Assigned:
        """Assign rows (n x features), as the reader gives them."""

    @abstractmethod
    def to_json(self) -> dict[str, Any]:
        """The algorithm's own part of model.json."""

    @classmethod
    @abstractmethod
    def from_json(cls, schema: Schema, content: Mapping[str, Any]) -> Self:
        """Read back `to_json`. A KeyError, TypeError or ValueError is reported as a damaged file."""

    def saved(self) -> dict[str, Any]:
        """All of model.json."""
        head = {"format_version": MODEL_VERSION, "algorithm": self.algorithm, "schema": self.schema.to_json()}
        return head | self.to_json()

    def predict(self, rows: Any) -> NDArray[np.str_]:
        """The name of each row's cluster, as `mr-algos predict` would give it.

        `rows` is a data frame (pandas, Polars or Arrow), whose columns are matched by name, or an array
        or list of rows, which holds just the features, in order. Raises `DataError`.
        """
        features = self.schema.features_of(rows, self.takes_gaps)
        return np.array(self.names)[self.assign(features).clusters]


def load_model(path: StrPath) -> Model:
    """Open a model.json, or the result folder that holds one. Raises `DataError`."""
    file = Path(path) / "model.json" if Path(path).is_dir() else Path(path)
    try:
        content = json.loads(file.read_bytes())
        version, algorithm = content["format_version"], content["algorithm"]
        if version > MODEL_VERSION:
            raise DataError(f"{file} has format {version}, which a later release wrote; upgrade mr_algos")
        name = _CLASSES[algorithm]
        kind: type[Model] = getattr(import_module(f"mr_algos.{algorithm}.model"), name)
        return kind.from_json(Schema.from_json(content["schema"]), content)
    except OSError as error:
        raise DataError(f"cannot read {file}: {error.strerror}") from None
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise DataError(f"{file} is not a whole model.json from kmeans or cltree: {cause}") from None
