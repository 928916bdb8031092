"""Seeds that the user gives: centres.txt, a plain table of centres, or an earlier model.json."""

import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mr_algos.arrays import Floats
from mr_algos.distances import Metric
from mr_algos.errors import DataError, UsageError
from mr_algos.kmeans.model import KMeansModel
from mr_algos.kmeans.options import KMeansOptions
from mr_algos.kmeans.points import Space
from mr_algos.limits import MAX_K, MAX_MAGNITUDE, MB
from mr_algos.mapreduce.results import describe_bad_row
from mr_algos.models import load_model, numbered_name
from mr_algos.options import Options, require
from mr_algos.records.block import BadRowError
from mr_algos.records.lines import file_chunks
from mr_algos.records.numbers import PLAIN_NUMBER
from mr_algos.records.parse import Parser
from mr_algos.records.roles import Columns, listed
from mr_algos.records.sources import open_sources
from mr_algos.records.table import Rules
from mr_algos.schema import Schema

_MOST_BYTES = 200 * MB


class Given(NamedTuple):
    """Named centres: an earlier model's, or else in the input's units, or else as the reader gives rows."""

    file: Path
    names: list[str]
    centres: Floats
    model: KMeansModel | None = None
    are_rows: bool = False

    def seeds(self, space: Space) -> Floats:
        if self.model:
            return self.centres if space == self.model.space else space.project(self.centres)
        if self.are_rows:
            return space.prepare(self.centres)
        columns = space.scaling.columns
        if self.centres.shape[1] != len(columns):
            raise DataError(
                f"the centres in {self.file} have {self.centres.shape[1]} value(s), "
                f"but the input has {len(columns)} feature(s): {listed(columns)}"
            )
        return space.project(space.scaling.from_units(self.centres))


def earlier_model(file: Path) -> KMeansModel | None:
    """The model in a file or result folder, if it holds JSON."""
    if not file.exists():
        raise DataError(f"{file}: no such file")
    if file.is_file() and file.stat().st_size > _MOST_BYTES:
        raise DataError(f"{file} is too large to be a list of centres")
    if file.is_file() and not file.read_bytes()[:100].lstrip(b"\xef\xbb\xbf \r\n").startswith(b"{"):
        return None
    if not isinstance(model := load_model(file), KMeansModel):
        raise DataError(f"{file} is a model of {model.algorithm}, which has no centres")
    return model


def earlier_space(model: KMeansModel, options: KMeansOptions) -> Space:
    """An earlier model's scaling is kept, and its metric unless another is named."""
    scaling = model.space.scaling
    if (options.scale != "none" and not scaling.scales) or (options.impute != "none" and not scaling.fills_gaps):
        raise UsageError("a model.json keeps its own --scale and --impute; to change them, give its centres.txt")
    return model.space if options.metric == "euclidean" else Space(scaling, Metric(options.metric, options.p))


def read_given(file: Path, model: KMeansModel | None, schema: Schema, options: KMeansOptions, scratch: Path) -> Given:
    if model:
        given = Given(file, list(model.names), model.scaled_centres, model)
    else:
        lines = file.read_text(encoding="utf-8-sig", errors="replace").splitlines()
        lines = [line.strip() for line in lines if line.strip() and not line.startswith("#")]
        is_named = bool(lines) and re.match(rf"[^:]+:\s*{PLAIN_NUMBER}\s*([,;]|$)", lines[0])
        given = _named(file, lines) if is_named else _table(file, schema, scratch)
    count = len(given.names)
    if count > MAX_K:
        raise DataError(f"{file} has {count:,} centres, and the limit is {MAX_K:,}")
    require(options.k is None or options.ks == [count], f"-k is {options.k}, but {file} has {count} centres; drop -k")
    return given


def _named(file: Path, lines: list[str]) -> Given:
    centres: dict[str, list[float]] = {}
    for line in lines:
        name, _, values = (part.strip() for part in line.rpartition(":"))
        cells = [cell.strip() for cell in values.split(",")]
        if not name or not all(re.fullmatch(PLAIN_NUMBER, c) and abs(float(c)) <= MAX_MAGNITUDE for c in cells):
            raise DataError(f"{file}: {line[:80]!r} is not a name and numbers, as in c1:1.5,2")
        if name in centres or any(len(cells) != len(first) for first in list(centres.values())[:1]):
            raise DataError(
                f"{file}: {name} {'stands twice' if name in centres else 'differs in length from the first'}"
            )
        centres[name] = list(map(float, cells))
    return Given(file, list(centres), np.array(list(centres.values())))


def _table(file: Path, schema: Schema, scratch: Path) -> Given:
    columns, roles = schema.match(Columns(open_sources([file], Options(), scratch), Options()))
    table = columns.table(replace(roles, label=None, amount=None), Rules())
    try:
        blocks = Parser(table, 0).blocks(file_chunks(table.sources[0].path))
        rows = np.vstack([np.empty((0, len(roles.features))), *(block.features for block in blocks)])
    except BadRowError as error:
        raise DataError(describe_bad_row(error.row, [table])) from None
    if not len(rows):
        raise DataError(f"{file}: no rows")
    return Given(file, cluster_names(len(rows)), rows, are_rows=True)


def cluster_names(k: int) -> list[str]:
    return list(map(numbered_name, range(k)))
