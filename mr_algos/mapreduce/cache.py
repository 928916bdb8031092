"""Reads local splits in place, and keeps their blocks from one pass to the next while there is room."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from threading import Lock

from mr_algos.errors import DataError
from mr_algos.records.block import Block
from mr_algos.records.lines import file_chunks, file_spans, with_plain_ends
from mr_algos.records.parse import Parser
from mr_algos.records.table import Split, Table

Span = tuple[int, list[Block]]  # how many bytes have been read by its end, and its blocks


def _spans(table: Table, split: Split, done: int) -> Iterator[Span]:
    parser = Parser(table, split.source)
    for end, chunk in file_spans(table.sources[split.source].path, split.start + done, split.length - done):
        yield end - split.start, list(parser.blocks([chunk]))


def _one_span(table: Table, splits: Sequence[Split]) -> Span:
    """Parse small, like files as one chunk; or, so that a bad row is given its own file, one by one."""
    size = sum(split.length for split in splits)
    chunks = [list(file_chunks(table.sources[split.source].path, split.start, split.length)) for split in splits]
    with suppress(DataError):
        joined = b"".join(with_plain_ends(chunk) for own in chunks for chunk in own)
        blocks = list(Parser(table, splits[0].source).blocks([joined]))
        if not any(block.skipped for block in blocks):
            return size, blocks
    parsed = (Parser(table, split.source).blocks(own) for split, own in zip(splits, chunks, strict=True))
    return size, [block for blocks in parsed for block in blocks]


class BlockCache:
    """Holds the first chunks of each split that fit in `room` bytes."""

    def __init__(self, room: int = 0) -> None:
        self.room = room
        self._held: dict[tuple[int, ...], list[Span]] = {}
        self._tables: dict[int, Table] = {}  # held, so that no other table takes the same id
        self._lock = Lock()

    def read(
        self, tables: Sequence[Table], split: Split, advance: Callable[[int], object], followers: Sequence[Split] = ()
    ) -> Iterator[Block]:
        """Yield the blocks of a split and its `splits.followers`, and tell `advance` of each chunk's bytes."""
        table = self._tables.setdefault(id(tables[split.table]), tables[split.table])
        held = self._held.setdefault((id(table), split.source, split.start, split.length, len(followers)), [])
        done, growing = 0, True
        for end, blocks in held:
            yield from blocks
            advance(end - done)
            done = end
        if done >= split.length:
            return
        for end, blocks in [_one_span(table, [split, *followers])] if followers else _spans(table, split, done):
            size = sum(block.nbytes for block in blocks)
            with self._lock:
                growing = growing and size <= self.room
                self.room -= size * growing
            held += [(end, blocks)] * growing
            yield from blocks
            advance(end - done)
            done = end
