"""Divide local tables among map tasks."""

from collections.abc import Sequence
from itertools import groupby

from mr_algos.limits import MB
from mr_algos.parallel import cores
from mr_algos.records.lines import BLOCK_BYTES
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


def followers(tables: Sequence[Table], splits: Sequence[Split]) -> dict[Split, list[Split]]:
    """Group a task's splits, so that small files of one layout fill a block together. The first stands for all."""
    groups: dict[Split, list[Split]] = {}
    leader, size = None, 0
    for split in splits:
        source, size = tables[split.table].sources[split.source], size + split.length
        if leader and size <= BLOCK_BYTES and source.layout is leader.layout and source.constants == leader.constants:
            next(reversed(groups.values())).append(split)
        else:
            groups[split], leader, size = [], source, split.length
    return groups
