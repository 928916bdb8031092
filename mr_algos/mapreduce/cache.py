"""Reads local splits in place, and keeps their blocks from one pass to the next while there is room."""

from collections.abc import Callable, Iterator, Sequence
from threading import Lock

from mr_algos.records.block import Block
from mr_algos.records.lines import file_spans
from mr_algos.records.parse import Parser
from mr_algos.records.table import Split, Table


class BlockCache:
    """Holds the first chunks of each split that fit in `room` bytes."""

    def __init__(self, room: int = 0) -> None:
        self.room = room
        self._held: dict[tuple[int, int, int, int], list[tuple[int, list[Block]]]] = {}
        self._tables: dict[int, Table] = {}  # held, so that no other table takes the same id
        self._lock = Lock()

    def read(self, tables: Sequence[Table], split: Split, advance: Callable[[int], object]) -> Iterator[Block]:
        """Yield a split's blocks, and tell `advance` of each chunk's bytes."""
        table = self._tables.setdefault(id(tables[split.table]), tables[split.table])
        held = self._held.setdefault((id(table), split.source, split.start, split.length), [])
        start, growing = split.start, True
        for end, blocks in held:
            yield from blocks
            advance(end - start)
            start = end
        path, stop = table.sources[split.source].path, split.start + split.length
        parser = Parser(table, split.source)
        for end, chunk in file_spans(path, start, stop - start):
            blocks = list(parser.blocks([chunk]))
            size = sum(block.nbytes for block in blocks)
            with self._lock:
                growing = growing and size <= self.room
                self.room -= size * growing
            held += [(end, blocks)] * growing
            yield from blocks
            advance(end - start)
            start = end
