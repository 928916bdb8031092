"""Write generated rows as input files, once, under the user's cache folder."""

import gzip
import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl

from benchmarks.generators import Rows

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").resolve() / "mr_algos/benchmarks"
PARTS = 1000

Form = Literal["csv", "csv.gz", "parquet", "parts"]


@dataclass(frozen=True)
class Dataset:
    """Rows to cluster or, when there are queries, a labelled training set and its queries."""

    generator: Callable[..., Rows]
    rows: int
    columns: int
    queries: int = 0
    parameters: tuple[float, ...] = ()
    form: Form = "csv"
    extra: Literal["", "ids", "numeric-labels"] = ""

    def files(self, random_seed: int) -> tuple[Path, Path]:
        """Return the input and the training set, which exists only if there are queries."""
        shape = f"{self.rows}+{self.queries}x{self.columns}"
        words = [self.generator.__name__, shape, *map(str, self.parameters), self.form, self.extra]
        folder = CACHE / f"seed-{random_seed}" / "-".join(filter(None, words))
        names = f"{'queries' if self.queries else 'rows'}.{self.form}", f"train.{self.form}"
        if not folder.is_dir():
            folder.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                draft = Path(scratch, "draft")
                draft.mkdir()
                for name, table in zip(names, self.tables(random_seed), strict=False):
                    write(table, draft / name, self.form)
                draft.rename(folder)
        return folder / names[0], folder / names[1]

    def tables(self, random_seed: int) -> list[pl.DataFrame]:
        random = np.random.default_rng(random_seed)
        features, labels = self.generator(random, self.rows + self.queries, self.columns, *self.parameters)
        table = pl.DataFrame({f"x{number}": column for number, column in enumerate(features.T)})
        if self.extra == "ids":
            table = table.select(pl.format("row-{}", pl.int_range(pl.len())).alias("id"), pl.all())
        if not self.queries:
            return [table]
        label = pl.Series(labels[: self.rows])
        if self.extra != "numeric-labels":
            label = "c" + label.cast(pl.String)
        return [table.tail(self.queries), table.head(self.rows).with_columns(label=label)]


def write(table: pl.DataFrame, path: Path, form: Form) -> None:
    match form:
        case "csv":
            table.write_csv(path)
        case "csv.gz":
            path.write_bytes(gzip.compress(table.write_csv().encode(), compresslevel=4))
        case "parquet":
            table.write_parquet(path)
        case "parts":
            path.mkdir()
            for number, part in enumerate(table.iter_slices(-(-len(table) // PARTS))):
                part.write_csv(path / f"part-{number:05}.csv")
