"""How near parsing and the two main kernels come to what this machine can do: python -m benchmarks.limits.

Each side uses every core, in this process, and its best of a few runs counts.
"""

import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl
from pyarrow import csv

from benchmarks.workloads import STANDARD
from mr_algos.distances import Metric
from mr_algos.knn.search import Rows, Search
from mr_algos.mapreduce.job import BlockJob
from mr_algos.mapreduce.session import Session
from mr_algos.nearest import nearest_centres
from mr_algos.options import Options
from mr_algos.records.table import Rules

REPEATS = 9
MATRIX_SIDE = 3000


class MRParse(BlockJob[None]):
    def mapper(self, key: None, block: object) -> None:
        """Drop each block as soon as it is parsed."""


def rate(amount: float, work: Callable[[], object]) -> float:
    return amount / min(timeit.repeat(work, number=1, repeat=REPEATS))


def show(name: str, ours: float, limit: str, theirs: float, unit: str) -> None:
    print(f"| {name} | {ours:,.0f} {unit} | {limit} | {theirs:,.0f} {unit} | {ours / theirs:.0%} |", flush=True)


def parsing(name: str, path: Path) -> None:
    megabytes = path.stat().st_size / 1e6
    with Session(Options(quiet=True)) as session:
        columns = session.open([path])
        table = columns.table(columns.roles(), Rules()).keeping_nothing()
        ours = rate(megabytes, lambda: session.run(MRParse, [table], None, stage="parsing"))
    show(f"Parsing {name}", ours, "pyarrow's `read_csv`", rate(megabytes, lambda: csv.read_csv(path)), "MB/s")
    show(f"Parsing {name}", ours, "Polars's `read_csv`", rate(megabytes, lambda: pl.read_csv(path)), "MB/s")


def product_rate(dtype: type) -> float:
    """Billions of multiply-adds a second in a large matrix product."""
    matrix = np.random.default_rng(0).random((MATRIX_SIDE, MATRIX_SIDE)).astype(dtype)
    other = matrix.copy()
    return rate(MATRIX_SIDE**3 / 1e9, lambda: matrix @ other)


def kernels() -> None:
    """A term is one column of one pair. On noise, no pair can be passed over."""
    random = np.random.default_rng(0)
    train, queries = (Rows(random.normal(size=(n, 64)), np.arange(n), np.zeros(n)) for n in (100_000, 20_000))
    search = Search(train, Metric("euclidean", 2), 10, len(queries.features))
    ours = rate(train.features.size * len(queries.features) / 1e9, lambda: search.neighbours(queries))
    show("kNN's search, 64 columns of noise", ours, "float32 matrix product", product_rate(np.float32), "G terms/s")
    rows, centres = random.normal(size=(1_000_000, 32)), random.normal(size=(100, 32))
    ours = rate(rows.size * len(centres) / 1e9, lambda: nearest_centres(rows, centres))
    show("Nearest of 100 centres, 32 columns", ours, "float64 matrix product", product_rate(np.float64), "G terms/s")


def main() -> None:
    print("| Work | Ours | Beside | Its rate | Share |\n" + "| --- " * 5 + "|")
    for workload in STANDARD:
        if workload.driver == "kmeans":
            parsing(workload.name, workload.data.files(0)[0])
    kernels()


if __name__ == "__main__":
    main()
