"""A progress bar on standard error, for people at a terminal."""

import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from threading import Event, Thread

Advance = Callable[[int], object]

_DELAY_SECONDS = 0.5
_FRAME_SECONDS = 0.2
_COUNTING = "{desc} {percentage:3.0f}% |{bar}| {rate_noinv_fmt}, {remaining} left"


class _Count:
    """Work that any thread may add to, and one thread reads."""

    def __init__(self, total: int | None, unit: str) -> None:
        self.total, self.unit, self._done = total or 0, unit, 0
        self._steps: deque[int] = deque()
        self.advance: Advance = self._steps.append

    def done(self) -> int:
        while self._steps:
            self._done += self._steps.pop()
        return self._done


_on_show: list[dict[str, _Count]] = []  # for each bar, its counts by unit; it draws the last


@contextmanager
def progress_bar(title: str, total: int | None, unit: str, quiet: bool) -> Iterator[Advance]:
    """A function to tell of work done. While there is nothing to count, the bar shows a clock."""
    if quiet or not sys.stderr.isatty():
        yield lambda _: None
        return
    counts, finished = {unit: _Count(total, unit)}, Event()
    drawing = Thread(target=_draw, args=(title, counts, finished), daemon=True)
    drawing.start()
    _on_show.append(counts)
    try:
        yield counts[unit].advance
    finally:
        _on_show.pop()
        finished.set()
        drawing.join()


def count_instead(total: int, unit: str) -> Advance:
    """Have the bar on show, if any, count something else: for mappers whose reading runs far ahead of their work."""
    return _on_show[-1].setdefault(unit, _Count(total, unit)).advance if _on_show else lambda _: None


def _draw(title: str, counts: dict[str, _Count], finished: Event) -> None:
    start = time.time()
    if finished.wait(_DELAY_SECONDS):
        return
    from tqdm import tqdm

    with tqdm(desc=title, unit_scale=True, leave=False, dynamic_ncols=True, bar_format=" ") as bar:
        while not finished.is_set():
            count = list(counts.values())[-1]
            if not bar.initial or bar.unit != count.unit:
                # The rate is timed from the first work done, or compiling and indexing would spoil the estimate.
                bar.initial, bar.start_t = count.done(), time.time()
            bar.total, bar.unit, bar.n = count.total, count.unit, min(count.done(), count.total)
            clock = f"{{desc}}, {bar.format_interval(time.time() - start)} so far"
            bar.bar_format = _COUNTING if 0 < bar.initial < bar.n < bar.total else clock
            bar.refresh()
            finished.wait(_FRAME_SECONDS)
        bar.clear()  # closing does not, since `update` was never called


def told_of(lines: Iterator[bytes], total: int, advance: Advance) -> Iterator[bytes]:
    """Pass on `total` lines, and tell `advance` of them, a batch at a time."""

    def batches() -> Iterator[list[bytes]]:
        while batch := list(islice(lines, min(total // 1000 + 1, 1000))):
            advance(len(batch))
            yield batch

    return chain.from_iterable(batches())
