"""The training set and the queries: which of their columns are what."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from mr_algos.errors import DataError
from mr_algos.knn.options import KnnOptions
from mr_algos.mapreduce.session import Session
from mr_algos.options import StrPath
from mr_algos.records.matching import by_name, matched_roles, renamed
from mr_algos.records.roles import Columns, listed
from mr_algos.records.table import Roles, Rules, Table


class Tables(NamedTuple):
    train: Table
    queries: Table  # the training set again, where there are no others
    has_queries: bool


def _find_label(train: Columns, queries: Columns | None, free: list[str]) -> str:
    """The one column that the queries lack, or else the only text column."""
    texts = [name for name in free if train.kinds[name] == "category"]
    lacking = []
    if queries and by_name(queries, train.layout.named):
        lacking = [name for name in free if not queries.find(name) and train.kinds[name] != "empty"]
    for candidates in (lacking, [name for name in lacking if name in texts], texts):
        if len(candidates) == 1:
            return candidates[0]
    candidates = lacking or texts or train.names
    raise DataError(f"{train.file}: which column is the label? Name it, as in --label {_flag(train, candidates[-1])}"
                    f" (of {listed(candidates)})")  # fmt: skip


def _flag(columns: Columns, name: str) -> str:
    return name if columns.layout.named and " " not in name else str(columns.names.index(name) + 1)


def _training_roles(train: Columns, queries: Columns | None, options: KnnOptions) -> Roles:
    group = train.one("--group", options.group)
    if options.result == "neighbours":
        roles = train.roles(special=[group], find_label=lambda free: _lacked_by(queries, train, free))
    else:
        roles = train.roles(special=[group], find_label=lambda free: _find_label(train, queries, free))
    if queries and train.layout.sparse and queries.layout.sparse and options.features is None:
        widest = max(train, queries, key=lambda columns: len(columns.names))
        features = tuple(dict.fromkeys([*widest.names[1:], *roles.features]))
        roles = replace(roles, features=features, kinds=roles.kinds[:1] * len(features))
    if options.result == "mean":
        if train.kinds.get(roles.label or "") == "category":
            raise DataError(f"--result mean needs numbers, but {roles.label} is text; name another column with --label")
        roles = replace(roles, label=None, amount=roles.label)
    return replace(roles, group=group)


def _lacked_by(queries: Columns | None, train: Columns, free: list[str]) -> str | None:
    """Neighbour lists need no label, but a column that only the training set has is no feature."""
    named = queries is not None and by_name(queries, train.layout.named)
    lacking = [name for name in free if named and queries and not queries.find(name)]
    return lacking[0] if len(lacking) == 1 else None


def open_tables(session: Session, train: Sequence[StrPath], queries: Sequence[StrPath], options: KnnOptions) -> Tables:
    """Open both sides, and say how each is read."""
    train_columns = session.open(train)
    query_columns = session.open(queries) if queries else None
    roles = _training_roles(train_columns, query_columns, options)
    listing, gaps = options.result == "neighbours", options.impute == "mean"
    session.say(f"Training set {train_columns.describe(roles)}")
    read = replace(roles, label=None) if listing else roles
    rules = Rules(missing_allowed=gaps, label_required=not listing, with_ids=listing)
    if query_columns is None:
        both = train_columns.table(replace(read, keep=train_columns.kept(roles.id)), rules)
        return Tables(both, both, has_queries=False)

    if not by_name(query_columns, train_columns.layout.named):
        query_columns = renamed(query_columns, train_columns.in_files, roles)
    query_roles = matched_roles(query_columns, roles)
    session.say(f"Queries {query_columns.describe(query_roles)}")
    keep = query_columns.kept(query_roles.id, numbered_as=train_columns)
    query_roles = replace(query_roles, keep=keep, label=None if listing else query_roles.label)
    query_table = query_columns.table(query_roles, Rules(missing_allowed=gaps))
    return Tables(train_columns.table(read, rules), query_table, has_queries=True)
