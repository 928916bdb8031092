"""Do a driver's work with another library: python -m benchmarks.peers PEER DRIVER INPUT [OPTIONS].

The options are the driver's. Input is read with polars, every core is used, and the lines go to
standard output.
"""

import argparse
import sys
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from benchmarks.searches import SEARCHES, Matrix

POWERS = {"euclidean": 2, "cosine": 2, "manhattan": 1, "chebyshev": np.inf}


def read(path: Path) -> pl.DataFrame:
    if path == Path("-"):
        return pl.read_csv(sys.stdin.buffer.read())
    if path.suffix == ".parquet":
        return pl.read_parquet(path)
    return pl.read_csv(path / "*.csv" if path.is_dir() else path)


def features(table: pl.DataFrame) -> Matrix:
    return np.ascontiguousarray(table.drop("id", "label", strict=False).to_numpy(), dtype=np.float64)


def fit_kmeans(peer: str, rows: Matrix, k: int, random_seed: int = 0) -> Any:
    if peer == "intel":
        from sklearnex.cluster import KMeans
    else:
        from sklearn.cluster import KMeans

    # A run that is cut short does not count, so it is given all the iterations it wants.
    model = KMeans(k, max_iter=10_000, random_state=random_seed).fit(rows)
    if model.n_iter_ >= model.max_iter:
        raise RuntimeError(f"{peer} did not converge")
    return model


def cluster(rows: Matrix, options: argparse.Namespace) -> pl.DataFrame:
    if options.peer == "hdbscan":
        from sklearn.cluster import HDBSCAN

        model = HDBSCAN(min_cluster_size=len(rows) // 100, min_samples=10, n_jobs=-1, copy=False).fit(rows)
    else:
        model = fit_kmeans(options.peer, rows, options.k)
    return pl.DataFrame({"cluster": model.labels_})


def predict(rows: Matrix, options: argparse.Namespace) -> pl.DataFrame:
    lines = options.model.with_name("centres.txt").read_text().splitlines()
    names, cells = zip(*(line.split(":") for line in lines), strict=True)
    centres = np.loadtxt(cells, delimiter=",", ndmin=2)
    if options.peer == "sklearn":
        from sklearn.metrics import pairwise_distances_argmin

        nearest = pairwise_distances_argmin(rows, centres)
    else:
        nearest = SEARCHES[options.peer](centres, rows, 1, 2)[1][:, 0]
    return pl.Series(names).gather(nearest).to_frame()


def classify(queries: Matrix, options: argparse.Namespace) -> pl.DataFrame:
    table = read(options.train)
    train, labels = features(table), table["label"]
    del table
    if options.metric == "cosine":  # On unit rows, Euclidean distance ranks as cosine distance does.
        train, queries = (rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in (train, queries))
    power = POWERS.get(options.metric, options.p)
    distances, neighbours = SEARCHES[options.peer](train, queries, options.k, power)

    if options.result == "neighbours":
        return pl.DataFrame([side[:, rank] for rank in range(options.k) for side in (neighbours, distances)])
    weights = 1 / np.maximum(distances, 1e-30) if options.vote == "distance" else None
    del distances
    if options.result == "mean":
        return pl.DataFrame({"mean": np.average(labels.to_numpy()[neighbours], axis=1, weights=weights)})
    names = labels.unique().sort()
    votes = tally(labels.cast(pl.Enum(names)).to_physical().to_numpy()[neighbours], weights, len(names))
    if options.result == "probabilities":
        return pl.DataFrame(votes / votes.sum(axis=1, keepdims=True), orient="row")
    return names.gather(votes.argmax(axis=1)).to_frame()


def tally(labels: Matrix, weights: Matrix | None, classes: int) -> Matrix:
    """Add up the votes (q, k) of each query's neighbours by class, giving (q, classes)."""
    slots = labels + np.arange(0, len(labels) * classes, classes)[:, np.newaxis]
    votes = np.bincount(slots.ravel(), None if weights is None else weights.ravel(), len(labels) * classes)
    return votes.reshape(-1, classes)


DRIVERS = {"knn": classify, "kmeans": cluster, "cltree": cluster, "predict": predict}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("peer", choices=[*SEARCHES, "hdbscan"])
    parser.add_argument("driver", choices=DRIVERS)
    parser.add_argument("input", type=Path)
    parser.add_argument("--train", type=Path)
    parser.add_argument("--model", type=Path)
    parser.add_argument("-k", type=int)
    parser.add_argument("--p", type=float)
    parser.add_argument("--metric", default="euclidean")
    for name in ("--vote", "--result", "--id", "--keep"):
        parser.add_argument(name)
    options, _ = parser.parse_known_args()

    table = read(options.input)
    kept = [] if options.keep == "none" else (table.select(options.id) if options.id else table).get_columns()
    rows = features(table)
    del table
    lines = pl.DataFrame([*kept, *DRIVERS[options.driver](rows, options)])
    lines.write_csv(sys.stdout.buffer, include_header=False, separator="\t")


if __name__ == "__main__":
    main()
