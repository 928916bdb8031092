"""Exact kNN, K-Means and CLTree for big tables, as mrjob jobs."""

from importlib import import_module
from typing import TYPE_CHECKING

from mr_algos.errors import DataError, MachineError, MrAlgosError, UsageError

if TYPE_CHECKING:
    from mr_algos.cltree.options import CltreeOptions
    from mr_algos.cltree.run import run_cltree
    from mr_algos.kmeans.options import KMeansOptions
    from mr_algos.kmeans.run import run_kmeans
    from mr_algos.knn.options import KnnOptions
    from mr_algos.knn.run import run_knn
    from mr_algos.models import Model, load_model
    from mr_algos.options import Options
    from mr_algos.predict import run_predict

__version__ = "0.1.0"
__all__ = [
    "CltreeOptions",
    "DataError",
    "KMeansOptions",
    "KnnOptions",
    "MachineError",
    "Model",
    "MrAlgosError",
    "Options",
    "UsageError",
    "load_model",
    "run_cltree",
    "run_kmeans",
    "run_knn",
    "run_predict",
]

# These are imported on first use, so that --help waits for neither numpy nor numba.
_HOMES = {
    "CltreeOptions": "cltree.options",
    "KMeansOptions": "kmeans.options",
    "KnnOptions": "knn.options",
    "Model": "models",
    "Options": "options",
    "load_model": "models",
    "run_cltree": "cltree.run",
    "run_kmeans": "kmeans.run",
    "run_knn": "knn.run",
    "run_predict": "predict",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
