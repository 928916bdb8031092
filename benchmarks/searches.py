"""The peers' nearest-neighbour searches. Each imports its own library, so that no other pays for it.

A search takes training rows (n, d), queries (q, d), k and a Minkowski power, and returns distances and
training row numbers, both (q, k), nearest first.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[Any]
Found = tuple[Matrix, Matrix]


def with_sklearn(train: Matrix, queries: Matrix, k: int, power: float) -> Found:
    from sklearn.neighbors import NearestNeighbors

    return NearestNeighbors(n_neighbors=k, p=power, n_jobs=-1).fit(train).kneighbors(queries)


def with_intel(train: Matrix, queries: Matrix, k: int, power: float) -> Found:
    from sklearnex.neighbors import NearestNeighbors

    return NearestNeighbors(n_neighbors=k, p=power).fit(train).kneighbors(queries)


def with_scipy(train: Matrix, queries: Matrix, k: int, power: float) -> Found:
    from scipy.spatial import KDTree

    tree = KDTree(train, leafsize=16, balanced_tree=False)
    distances, rows = tree.query(queries, k, p=power, workers=-1)
    return distances.reshape(-1, k), rows.reshape(-1, k)


def with_pykdtree(train: Matrix, queries: Matrix, k: int, power: float) -> Found:
    from pykdtree.kdtree import KDTree

    if power != 2:
        raise ValueError("pykdtree has only Euclidean distance")
    distances, rows = KDTree(train).query(queries, k)
    return distances.reshape(-1, k), rows.reshape(-1, k)


def with_faiss(train: Matrix, queries: Matrix, k: int, power: float) -> Found:
    """Compare every pair in float32, which may misorder close neighbours."""
    import faiss

    metric = {1: faiss.METRIC_L1, 2: faiss.METRIC_L2, np.inf: faiss.METRIC_Linf}[power]
    distances, rows = faiss.knn(queries.astype(np.float32), train.astype(np.float32), k, metric)
    return np.sqrt(distances, out=distances) if power == 2 else distances, rows


SEARCHES: dict[str, Callable[[Matrix, Matrix, int, float], Found]] = {
    "sklearn": with_sklearn,
    "intel": with_intel,
    "scipy": with_scipy,
    "pykdtree": with_pykdtree,
    "faiss": with_faiss,
}
