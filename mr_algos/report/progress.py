"""A progress bar on standard error, for people at a terminal."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import chain, islice
from threading import Event, Thread

_DELAY_SECONDS = 0.5
_COUNTING = "{desc} {percentage:3.0f}% |{bar}| {rate_noinv_fmt}, {remaining} left"
_WAITING = "{desc}, {elapsed} so far"


@contextmanager
def progress_bar(title: str, total: int | None, unit: str, quiet: bool) -> Iterator[Callable[[int], object]]:
    """A function that any thread may tell of work done.

    While there is nothing to count, as when a reducer has read its values and works on, the bar shows a clock.
    """
    if quiet or not sys.stderr.isatty():
        yield lambda _: None
        return
    steps: list[int] = []
    finished, start = Event(), time.time()

    def draw() -> None:
        if finished.wait(_DELAY_SECONDS):
            return
        from tqdm import tqdm

        with tqdm(
            desc=title, total=total, unit=unit, unit_scale=True, leave=False, dynamic_ncols=True, bar_format=" "
        ) as bar:
            bar.start_t = start
            while not finished.is_set():
                while steps:
                    bar.n += steps.pop()
                bar.bar_format = _COUNTING if 0 < bar.n < (total or 0) else _WAITING
                bar.refresh()
                finished.wait(0.2)

    drawing = Thread(target=draw, daemon=True)
    drawing.start()
    try:
        yield steps.append
    finally:
        finished.set()
        drawing.join()


def told_of(lines: Iterator[bytes], total: int, advance: Callable[[int], object]) -> Iterator[bytes]:
    """Pass on `total` lines, and tell `advance` of them, a batch at a time."""

    def batches() -> Iterator[list[bytes]]:
        while batch := list(islice(lines, min(total // 1000 + 1, 1000))):
            advance(len(batch))
            yield batch

    return chain.from_iterable(batches())
