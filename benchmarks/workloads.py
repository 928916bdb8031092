"""What is timed: the seven standard workloads, and a wide set of other shapes, formats and options."""

import random
from dataclasses import dataclass, replace
from typing import Literal

from benchmarks.datasets import Dataset
from benchmarks.generators import FASHION_ROWS, fashion, mixture, noise, ratings, subspaces, units


@dataclass(frozen=True)
class Workload:
    """One command, and the peers that can do the same work."""

    name: str
    driver: Literal["knn", "kmeans", "cltree", "predict"]
    data: Dataset
    k: int  # For CLTree, only the peers are told it.
    peers: str  # The likeliest winner first, since the rest are stopped at its time.
    options: str = ""  # Given to both sides. Peers ignore those that do not change the answer.
    keep: bool = False  # Whether output lines start with the id or the input line, as by default.
    piped: bool = False
    cold: bool = False  # Whether our side starts with an empty cache folder.


def reshaped(workload: Workload, random_seed: int) -> Workload:
    """A workload of the same kind, with each size drawn from 0.7 to 1.4 times its own."""
    draw, data = random.Random(f"{workload.name} {random_seed}"), workload.data

    def near(size: int) -> int:
        return round(size * 2 ** draw.uniform(-0.5, 0.5))

    rows, columns, queries = near(data.rows), near(data.columns), near(data.queries)
    if data.generator is fashion:
        rows, columns = min(rows, FASHION_ROWS - queries), data.columns
    return replace(workload, data=replace(data, rows=rows, columns=columns, queries=queries), k=near(workload.k))


def mixed(rows: int, columns: int, queries: int = 0, groups: int = 50, spread: float = 0.7) -> Dataset:
    return Dataset(mixture, rows, columns, queries, (groups, spread))


TREES = "pykdtree scipy"
BRUTE = "faiss intel"
LLOYD = "intel sklearn"
EVERY_BRUTE = f"{BRUTE} sklearn"

STANDARD = [
    Workload("knn-geo", "knn", mixed(1_000_000, 2, 2_000_000, 200, 20.0), 10, f"{TREES} intel sklearn"),
    Workload("knn-table", "knn", mixed(200_000, 16, 100_000), 10, f"{EVERY_BRUTE} {TREES}"),
    Workload("knn-fashion", "knn", Dataset(fashion, 60_000, 784, 10_000), 10, EVERY_BRUTE),
    Workload("knn-noise", "knn", Dataset(noise, 100_000, 64, 20_000), 10, EVERY_BRUTE),
    Workload("kmeans-tall", "kmeans", mixed(5_000_000, 8, groups=40), 16, "sklearn intel"),
    Workload("kmeans-wide", "kmeans", mixed(1_000_000, 32, groups=150, spread=0.3), 100, "sklearn intel"),
    Workload("kmeans-fashion", "kmeans", Dataset(fashion, 60_000, 784), 10, LLOYD),
]

SPACE = mixed(500_000, 3, 1_000_000, 100, 5.0)
TABLE = mixed(100_000, 12, 40_000)
SMALL_TABLE = mixed(50_000, 12, 15_000)
TALL = mixed(1_500_000, 10, groups=30)
TINY = mixed(200, 4, 20, 5)
EITHER = "pykdtree faiss"

WIDE = [
    Workload("knn-3-columns", "knn", SPACE, 10, TREES),
    Workload("knn-8-columns", "knn", mixed(300_000, 8, 100_000), 10, TREES),
    Workload("knn-50-columns", "knn", mixed(80_000, 50, 20_000, spread=0.3), 10, BRUTE),
    Workload("knn-200-columns", "knn", mixed(50_000, 200, 10_000, spread=0.1), 10, BRUTE),
    Workload("knn-384-noise", "knn", Dataset(noise, 50_000, 384, 5000), 10, BRUTE),
    Workload("knn-units", "knn", Dataset(units, 1_000_000, 8, 1_000_000), 10, "pykdtree"),
    Workload("knn-k-1", "knn", TABLE, 1, EITHER),
    Workload("knn-k-100", "knn", TABLE, 100, BRUTE),
    Workload("knn-few-queries", "knn", mixed(5_000_000, 8, 100), 10, "faiss"),
    Workload("knn-few-rows", "knn", mixed(100, 8, 3_000_000), 10, EITHER),
    Workload("knn-ties", "knn", Dataset(ratings, 300_000, 7, 200_000), 10, TREES),
    Workload("knn-ids", "knn", replace(SPACE, extra="ids"), 10, "pykdtree", "--id id", keep=True),
    Workload("knn-whole-lines", "knn", SPACE, 10, "pykdtree", keep=True),
    Workload("knn-manhattan", "knn", SMALL_TABLE, 10, "scipy faiss", "--metric manhattan"),
    Workload("knn-chebyshev", "knn", TABLE, 10, "scipy faiss", "--metric chebyshev"),
    Workload("knn-minkowski", "knn", SMALL_TABLE, 10, "scipy", "--metric minkowski --p 3"),
    Workload("knn-cosine", "knn", TABLE, 10, EITHER, "--metric cosine"),
    *(
        replace(STANDARD[1], name=f"knn-table-{metric.split()[0]}", peers="sklearn", options=f"--metric {metric}")
        for metric in ("euclidean", "manhattan", "chebyshev", "minkowski --p 3", "cosine")
    ),
    Workload("knn-plan-map", "knn", TABLE, 10, EITHER, "--plan map"),
    Workload("knn-plan-sort", "knn", TABLE, 10, EITHER, "--plan sort"),
    Workload("knn-plan-join", "knn", SPACE, 10, "pykdtree", "--plan join"),
    Workload("knn-weighted", "knn", SPACE, 10, "pykdtree", "--vote distance"),
    Workload("knn-probabilities", "knn", SPACE, 10, "pykdtree", "--result probabilities"),
    Workload("knn-neighbours", "knn", SPACE, 10, "pykdtree", "--result neighbours"),
    Workload("knn-mean", "knn", replace(SPACE, extra="numeric-labels"), 10, TREES, "--label label --result mean"),
    Workload("knn-local", "knn", TABLE, 10, EITHER, "-r local"),
    Workload("knn-tiny", "knn", TINY, 10, TREES),
    Workload("knn-cold", "knn", TINY, 10, TREES, cold=True),
    Workload("kmeans-3-columns", "kmeans", mixed(2_000_000, 3), 20, LLOYD),
    Workload("kmeans-50-columns", "kmeans", mixed(400_000, 50, spread=0.2), 30, LLOYD),
    Workload("kmeans-200-columns", "kmeans", mixed(100_000, 200, spread=0.1), 20, LLOYD),
    Workload("kmeans-384-noise", "kmeans", Dataset(noise, 30_000, 384), 50, LLOYD),
    Workload("kmeans-k-1000", "kmeans", mixed(80_000, 8), 1000, LLOYD),
    Workload("kmeans-ties", "kmeans", Dataset(ratings, 1_000_000, 7), 12, LLOYD),
    Workload("kmeans-gzip", "kmeans", replace(TALL, form="csv.gz"), 12, LLOYD),
    Workload("kmeans-parquet", "kmeans", replace(TALL, form="parquet"), 12, LLOYD),
    Workload("kmeans-small-files", "kmeans", replace(TALL, form="parts"), 12, LLOYD),
    Workload("kmeans-piped", "kmeans", TALL, 12, LLOYD, piped=True),
    Workload("kmeans-local", "kmeans", TALL, 12, LLOYD, "-r local"),
    Workload("kmeans-tiny", "kmeans", mixed(200, 4, groups=5), 5, "sklearn"),
    Workload("kmeans-cold", "kmeans", TALL, 12, LLOYD, cold=True),
    Workload("predict", "predict", mixed(5_000_000, 8, groups=40), 16, "faiss sklearn"),
    Workload("cltree-kmeans", "cltree", Dataset(subspaces, 1_000_000, 20), 16, "sklearn"),
    Workload("cltree-groups", "cltree", mixed(1_000_000, 20, groups=16, spread=1.0), 16, "sklearn"),
    Workload("cltree-hdbscan", "cltree", Dataset(subspaces, 100_000, 20), 16, "hdbscan"),
]
