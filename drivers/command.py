"""What every driver does as a process: signals, messages, the exit status, and the built-in example."""

import os
import signal
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from threading import Timer
from typing import Any, NoReturn

from mr_algos.errors import MachineError, MrAlgosError, UsageError
from mr_algos.report.terminal import printable
from mr_algos.startup import own_process

Main = Callable[[Sequence[str]], None]

_SAMPLE_DATA = Path(__file__).parents[1] / "sample_data"
# With any of these, a missing input is a script's empty variable and not a wish to see the example.
_REAL_WORK = ("overwrite", "train", "id", "label", "features", "categorical", "keep", "weight", "group")
_received: list[int] = []  # the signal that stops this process


def say(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def sample_data(given: Mapping[str, Any], *names: str) -> list[str]:
    """The paths of the example's files, for a driver that was given no input."""
    if any(name in given for name in _REAL_WORK) or not (_SAMPLE_DATA / names[0]).is_file():
        raise UsageError("no input was named; see --help")
    say(f"No input was named, so this is the example in sample_data/: {', '.join(names)}")
    return [os.path.relpath(_SAMPLE_DATA / name) for name in names]


def _failure(error: BaseException) -> tuple[int, str]:
    """The exit status and the message for what ended a run. A fault of our own is raised again."""
    # A library that is interrupted as it loads may raise something else instead.
    if _received or isinstance(error, KeyboardInterrupt):
        return 128 + next(iter(_received), signal.SIGINT), "interrupted"
    if isinstance(error, BrokenPipeError):
        return 128 + signal.SIGPIPE, ""
    if isinstance(error, MrAlgosError):
        return error.exit_status, f"error: {error}"
    if isinstance(error, OSError | MemoryError):
        return (
            MachineError.exit_status,
            f"error: {error if isinstance(error, OSError) else 'out of memory; lower --memory'}",
        )
    raise error


def exit_status(main: Main, arguments: Sequence[str]) -> int:
    """Run a driver, and turn a failure into one line and a status."""
    try:
        main(arguments)
        sys.stdout.flush()
    except (Exception, KeyboardInterrupt) as error:
        status, message = _failure(error)
        if message:
            with suppress(OSError):
                say(message)
        return status
    return 0


def _interrupt(number: int, _: object) -> None:
    if not _received:  # a second signal must not cut the cleaning up short
        _received.append(number)
        raise KeyboardInterrupt


def _interrupt_again(lost: "sys.UnraisableHookArgs") -> None:
    """Python drops an exception that is raised in a destructor or a callback, and numba runs many."""
    if isinstance(lost.exc_value, KeyboardInterrupt) and _received:
        Timer(0.01, lambda: os.kill(os.getpid(), _received.pop())).start()
    else:
        sys.__unraisablehook__(lost)


def launch(main: Main) -> NoReturn:
    """Run a driver as the whole of this process."""
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(stop) != signal.SIG_IGN:
            signal.signal(stop, _interrupt)
    sys.unraisablehook = _interrupt_again
    own_process()
    status = exit_status(main, sys.argv[1:])
    os._exit(status)  # all is written and cleaned up; unloading the libraries would take a tenth of a second
