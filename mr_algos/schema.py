"""The columns that a model was learnt from, and how new rows are matched to them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mr_algos.arrays import Floats
from mr_algos.errors import DataError
from mr_algos.limits import MAX_MAGNITUDE
from mr_algos.records.layout import name_key
from mr_algos.records.matching import by_name, matched_roles, renamed
from mr_algos.records.numbers import Kind, category_number, read_dates, read_names, read_numbers
from mr_algos.records.roles import Columns, listed
from mr_algos.records.table import Roles


@dataclass(frozen=True)
class Schema:
    """A table's columns and their roles. Where it had no header, `named` is false and places count."""

    columns: tuple[str, ...]
    named: bool
    roles: Roles

    @classmethod
    def of(cls, columns: Columns, roles: Roles) -> Self:
        own = Roles(roles.features, roles.kinds, roles.id, roles.label, roles.amount)
        return cls(tuple(columns.in_files), columns.layout.named, own)

    def to_json(self) -> dict[str, Any]:
        roles = self.roles
        used = {"features": roles.features, "kinds": roles.kinds, "id": roles.id, "label": roles.label}
        return {"columns": self.columns, "named": self.named, **used, "weight": roles.amount}

    @classmethod
    def from_json(cls, content: Mapping[str, Any]) -> Self:
        features, kinds = tuple(map(str, content["features"])), tuple(content["kinds"])
        if not features or len(features) != len(kinds) or not set(kinds) <= set(get_args(Kind)):
            raise ValueError("its features and their kinds do not match")
        row_id, label, weight = (content[role] and str(content[role]) for role in ("id", "label", "weight"))
        roles = Roles(features, kinds, row_id, label, weight)
        return cls(tuple(map(str, content["columns"])), bool(content["named"]), roles)

    def match(self, columns: Columns) -> tuple[Columns, Roles]:
        """Find the features in another table. Its id and label may be named afresh, or be absent."""
        options = columns.options
        if options.features is not None:
            return columns, self._chosen(columns)
        given = [columns.one("--id", options.id), columns.one("--label", options.label)]
        if not by_name(columns, self.named):
            if any(given) and len(columns.in_files) != len(self.columns):
                return columns, self._chosen(columns)
            places = [name and columns.names.index(name) for name in given]
            columns = renamed(columns, self.columns, self.roles)
            given = [columns.names[place] if isinstance(place, int) else None for place in places]
        found = matched_roles(columns, self.roles)
        return columns, Roles(found.features, found.kinds, given[0] or found.id, given[1] or found.label, found.amount)

    def _chosen(self, columns: Columns) -> Roles:
        """The columns that the options choose stand for the features, in order."""
        roles, features = columns.roles(kinds=self.roles.kinds), self.roles.features
        if len(roles.features) != len(features):
            raise DataError(
                f"the model has {len(features)} feature(s), {listed(features)}, "
                f"but {columns.file} gives {len(roles.features)}; choose them with --features"
            )
        return Roles(roles.features, self.roles.kinds, roles.id, roles.label)

    def features_of(self, rows: Any, gaps_allowed: bool) -> Floats:
        """A data frame or an array, as the reader would give it from a file."""
        names, kinds = self.roles.features, self.roles.kinds
        try:
            columns = zip(self._columns_of(rows), kinds, strict=True)
            features = np.column_stack([_values(column, kind) for column, kind in columns])
        except (pa.ArrowException, ValueError, TypeError) as error:
            raise DataError(f"the rows cannot be read as a table: {error}") from None
        bad = (np.abs(features) > MAX_MAGNITUDE) | (np.isnan(features) & (not gaps_allowed))
        if bad.any():
            row, column = np.argwhere(bad)[0]
            fault = "missing" if np.isnan(features[row, column]) else f"not a {kinds[column]} that can be used"
            raise DataError(f"row {row} (from 0): {names[column]} is {fault}")
        return features

    def _columns_of(self, rows: Any) -> list[pa.Array]:
        names = self.roles.features
        if hasattr(rows, "columns") or isinstance(rows, Mapping):
            own = rows.column_names if hasattr(rows, "column_names") else list(getattr(rows, "columns", rows))
            found = {name_key(str(name)): name for name in own}
            lacking = [name for name in names if name_key(name) not in found]
            if lacking and (self.named or len(own) != len(names)):
                raise DataError(f"the rows have no column {listed(lacking)}")
            chosen = own if lacking else [found[name_key(name)] for name in names]
            frame = pa.table([rows[name] for name in chosen], names=list(names))
            return [column.combine_chunks() for column in frame.columns]
        array = np.asarray(rows, None if set(self.roles.kinds) == {"number"} else object)
        if array.ndim != 2 or array.shape[1] != len(names):
            raise DataError(f"the rows have the shape {array.shape}, not (n, {len(names)}) for {listed(names)}")
        return [pa.array(column, from_pandas=True) for column in array.T]


def _values(cells: pa.Array, kind: Kind) -> Floats:
    if kind == "number" and (pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type)):
        return read_numbers(cells, ".")
    text = pc.utf8_trim_whitespace(cells.cast(pa.string()))
    if kind != "category":
        return read_dates(text) if kind == "date" else read_numbers(text, ".")
    indexes, names = read_names(text)
    return np.array([*map(category_number, names), np.nan])[indexes]
