"""Match one table's columns to another's: queries to a training set, or new rows to a saved model."""

from collections.abc import Sequence
from dataclasses import replace

from mr_algos.errors import DataError
from mr_algos.records.layout import name_key
from mr_algos.records.roles import Columns, listed
from mr_algos.records.table import Roles


def by_name(columns: Columns, named: bool) -> bool:
    """Columns are matched by name where both tables have names, and by position otherwise."""
    return named and columns.layout.named


def renamed(columns: Columns, names: Sequence[str], roles: Roles) -> Columns:
    """Name a table's columns by position, after one that has these `names` and `roles`.

    It may have all the columns, all but the label, only the id and the features, or only the features.
    """
    own = columns.layout
    width = len(own.names) - (own.kinds[-1] == "empty" and len(own.names) != len(names))
    label = roles.label or roles.amount
    wanted = set(roles.features)
    features = [name for name in names if name in wanted] or list(roles.features)
    shapes = [
        list(names),
        [name for name in names if name != label],
        [name for name in names if name in wanted or name == roles.id],
        features,
    ]
    if columns.is_original:  # its lines show where the features start
        shapes = [[roles.id or "id", label or "label"][: own.lead] + features]
    shape = next((shape for shape in shapes if len(shape) == width), None)
    if shape is None:
        raise DataError(
            f"{columns.file} has {width} column(s), which cannot be matched to {listed(names)}: "
            f"it needs the {len(features)} feature(s), with or without the id and the label"
        )
    sources = []
    for source in columns.sources:
        new = dict(zip(map(name_key, own.names), shape, strict=False))
        layout = replace(source.layout, names=tuple(new.get(name_key(name), " ") for name in source.layout.names))
        sources.append(replace(source, layout=layout))
    return Columns(sources, columns.options)


def matched_roles(columns: Columns, roles: Roles) -> Roles:
    """The roles of a table whose columns already have the names in `roles`. It may lack the id and the label."""
    label, amount = (columns.find(name) for name in (roles.label, roles.amount))
    label, amount = (name if name and columns.kinds[name] != "empty" else None for name in (label, amount))
    row_id = columns.find(roles.id) or columns.plain_id([*map(columns.find, roles.features), label, amount])
    return Roles(roles.features, roles.kinds, row_id, label, amount)
