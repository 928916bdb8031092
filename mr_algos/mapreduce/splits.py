"""Divide local tables among map tasks."""

from collections.abc import Sequence
from itertools import groupby

from mr_algos.limits import MB
from mr_algos.parallel import cores
from mr_algos.records.table import Split, Table, part_of, whole_files

_SMALLEST_TASK = MB // 4


def plan_splits(tables: Sequence[Table], tasks: int | None) -> list[list[Split]]:
    """Give each task an equal run of each table's bytes, which may take in many small files."""
    planned: list[list[Split]] = []
    for table, files in groupby(whole_files(tables), key=lambda file: file.table):
        size = tables[table].size
        share = -(-size // (tasks or min(cores(), -(-size // _SMALLEST_TASK)) or 1)) or 1
        shares: dict[int, list[Split]] = {}
        offset = 0
        for file in files:
            start = 0
            while start < file.length:
                length = min(file.length - start, share - offset % share)
                shares.setdefault(offset // share, []).append(part_of(file, start, length))
                start, offset = start + length, offset + length
        planned += shares.values()
    return planned
