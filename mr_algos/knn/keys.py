"""The lines of the `sort` plan's shuffle: `query <tab> cost and training row <tab> tag`.

Query, cost and row are fixed-width hexadecimal, so the text sorts by query, then nearest first, then
earlier row first. Ahead of a query's neighbours comes its *head*, which has nothing in the second field
and carries what its result line needs.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mr_algos.arrays import Array
from mr_algos.knn.lists import NO_ROW, Neighbours
from mr_algos.limits import MAX_LINE_BYTES
from mr_algos.mapreduce.protocol import ParcelProtocol, Parcels, read_sortable, sortable_columns
from mr_algos.records.block import Block, Labels
from mr_algos.records.lines import joined

HEAD = b"\t"
_ORDER_BYTES = 32
_FILLER = b"7ff0000000000000" + b"%016x\t0" % NO_ROW  # stands for a neighbour that a short list lacks
_PARCELS = Parcels()


class NeighbourProtocol(ParcelProtocol):
    """Leaves values as they are, to be decoded in bulk."""

    def read(self, line: bytes) -> tuple[Any, Any]:
        return line[:16], line[17:]


def _strings(ascii_rows: Array) -> pa.Array:
    kind = pa.binary(ascii_rows.shape[1])
    return (
        pa.Array.from_buffers(kind, len(ascii_rows), [None, pa.py_buffer(ascii_rows)])
        .cast(pa.binary())
        .view(pa.string())
    )


def write_heads(block: Block) -> bytes:
    rows = len(block.features)
    names = [*block.labels.names, None] if block.labels else []
    labels = [names[index] for index in block.labels.indexes.tolist()] if block.labels else [None] * rows
    truths = iter(zip(labels, [None] * rows if block.amounts is None else block.amounts.tolist(), strict=True))
    kept = [None] * block.lines if block.kept is None else block.kept.to_pylist()
    usable = [True] * rows if block.usable is None else block.usable.tolist()
    heads = (_PARCELS.wrap((text, next(truths) if good else None)) for text, good in zip(kept, usable, strict=True))
    return b"".join(b"%016x\t\t%s\n" % pair for pair in enumerate(heads, block.position))


def write_neighbours(block: Block, found: Neighbours) -> bytes:
    real = found.positions != NO_ROW
    queries = _strings(sortable_columns(np.repeat(block.positions, real.sum(axis=1))))
    orders = _strings(sortable_columns(found.costs[real], found.positions[real]))
    tags = pa.array(found.tags[real]).cast(pa.string())
    return joined(pc.binary_join_element_wise(queries, "\t", orders, "\t", tags, "\n", ""))


def read_queries(queries: Sequence[tuple[bytes, list[bytes]]], k: int, tag_type: type) -> tuple[Block, Neighbours]:
    """Decode each query's head and its first values."""
    kept, truths = zip(*(_PARCELS.unwrap(head.strip(b"\t")) for head, _ in queries), strict=True)
    usable = np.array([truth is not None for truth in truths])
    labels, amounts = ([truth[field] for truth in truths if truth] for field in (0, 1))
    names = {name: index for index, name in enumerate(set(labels) - {None})}
    block = Block(
        np.empty((len(labels), 0)),
        Labels(np.array([names.get(label, -1) for label in labels], np.int64), list(names)),
        np.array(amounts, np.float64),
        kept=None if kept[0] is None else pa.array(kept, pa.string()),
        usable=None if usable.all() else usable,
    )
    values: list[bytes] = []
    for (_, nearest), truth in zip(queries, truths, strict=True):
        values += nearest + [_FILLER] * (k - len(nearest)) if truth else []
    fields = pa.array(values, pa.binary())
    words = read_sortable(joined(pc.binary_slice(fields, 0, _ORDER_BYTES))).reshape(-1, k, 2)
    tags = pc.utf8_rtrim(pc.binary_slice(fields, _ORDER_BYTES + 1, MAX_LINE_BYTES).view(pa.string()), "\t")
    tags = tags if tag_type is object else tags.cast(pa.from_numpy_dtype(tag_type))
    costs, positions = words[:, :, 0].copy().view(np.float64), words[:, :, 1].astype(np.int64)
    return block, Neighbours(costs, positions, tags.to_numpy(zero_copy_only=False).reshape(-1, k).copy())


def decode(line: bytes) -> tuple[int, tuple[float, int, str] | str]:
    """A line's query, and either its head's text or its neighbour's cost, position and tag."""
    query, order, value = line.split(b"\t")[:3]
    if not order:
        return int(query, 16), _PARCELS.unwrap(value)[0] or ""
    words = read_sortable(order)
    return int(query, 16), (float(words.view(np.float64)[0]), int(words[1]), value.decode())
