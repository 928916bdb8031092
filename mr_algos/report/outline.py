"""Any value that a job yields, as a short indented outline of its parts."""

from collections.abc import Iterator, Mapping, Sized
from dataclasses import fields, is_dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from mr_algos.arrays import Array
from mr_algos.distances import Metric
from mr_algos.profiles import Profile
from mr_algos.records.block import Block
from mr_algos.report.terminal import one_line, shortened
from mr_algos.sampling import Keeper
from mr_algos.scaling import Scaling
from mr_algos.sums import Sums

_MOST_ITEMS = 8
_MOST_ROWS = 6
_MOST_LINES = 80
_WIDEST = 110


class _Features(NamedTuple):
    """Rows in which some numbers stand for categories."""

    rows: Array
    names: Mapping[float, str]


def outline(value: object) -> list[str]:
    """A heading, and under it the parts. Only the start of anything long is shown."""
    lines = [shortened(line, 2 * _WIDEST) for line in islice(_lines(value), _MOST_LINES + 1)] or ["(empty)"]
    return lines if len(lines) <= _MOST_LINES else [*lines[:_MOST_LINES], "  ..."]


def _lines(value: Any) -> Iterator[str]:
    """No lines for what is absent, empty or a mere setting."""
    value = _plain(value)
    if value is None or isinstance(value, Scaling | Metric) or (isinstance(value, Sized) and not len(value)):
        return
    if isinstance(value, str | bytes | int | float | np.generic):
        yield _scalar(value)
    elif isinstance(value, np.ndarray):
        yield from _array(value, {})
    elif isinstance(value, _Features):
        yield from _array(*value)
    elif (parts := _parts(value)) is not None:
        yield from _record("" if isinstance(value, Mapping) else type(value).__name__, parts)
    elif len(value) == 1:
        yield from _lines(*value)
    else:
        items = [[*_lines(item)] or ["-"] for item in islice(value, _MOST_ITEMS)]
        line = _row([item[0] for item in items], len(value))
        if all(len(item) == 1 for item in items) and len(line) <= _WIDEST:
            yield line
        else:
            yield f"{len(value):,} items"
            yield from (f"{'    ' if n else '  - '}{line}" for item in items for n, line in enumerate(item))
            yield from ["  ..."] * (len(value) > len(items))


def _plain(value: Any) -> Any:
    """What a structure stands for, in place of how it is held."""
    if isinstance(value, Sums):
        return value.floats().squeeze()[()]
    if isinstance(value, Keeper):
        return value.sample().rows
    return value.to_numpy(zero_copy_only=False) if isinstance(value, pa.Array) else value


def _parts(value: Any) -> Mapping[Any, Any] | None:
    """The named parts of anything but a plain collection."""
    if isinstance(value, Profile):
        sample = _Features(value.sample.rows, value.category_names)
        parts = {"rows": value.rows, "columns": value.names, "labels": value.labels, "sample": sample}
        parts |= {"lows": value.lows, "highs": value.highs} if value.wanted.ranges else {}
        return parts | (dict(zip(("sums", "sums of squares"), value.moments, strict=True)) if value.moments else {})
    if isinstance(value, Block):
        return vars(value) | {"features": _Features(value.features, value.categories), "categories": None}
    if isinstance(value, Mapping):
        return dict(islice(value.items(), _MOST_ITEMS)) | ({"in all": len(value)} if len(value) > _MOST_ITEMS else {})
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    if hasattr(value, "_fields"):
        return dict(zip(value._fields, value, strict=True))
    if isinstance(value, list | tuple | set):
        return None
    return {name: part for name, part in getattr(value, "__dict__", {}).items() if not name.startswith("_")}


def _record(title: str, parts: Mapping[Any, Any]) -> Iterator[str]:
    shown = {_scalar(name): lines for name, part in parts.items() if (lines := [*_lines(part)])}
    line = f"{title}({', '.join(f'{name}: {lines[0]}' for name, lines in shown.items())})"
    if all(len(lines) == 1 for lines in shown.values()) and len(line) <= _WIDEST:
        yield from [line] * bool(shown)
        return
    yield title
    for name, (first, *rest) in shown.items():
        yield f"  {name}: {first}".rstrip()
        yield from ("  " + line for line in rest)


def _scalar(value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else one_line(shortened(str(value), 40))


def _row(texts: list[str], length: int) -> str:
    return f"[{', '.join(texts)}{f', ... {length:,} in all' * (length > len(texts))}]"


def _array(array: Array, names: Mapping[float, str]) -> Iterator[str]:
    if array.ndim == 1:
        yield _row([_scalar(names.get(item, item)) for item in array[:_MOST_ITEMS].tolist()], len(array))
    elif array.size:
        yield " x ".join(f"{size:,}" for size in array.shape)
        yield from ("  " + next(_array(row.ravel(), names)) for row in array[:_MOST_ROWS])
        yield from ["  ..."] * (len(array) > _MOST_ROWS)
