"""What every driver does as a process: signals, messages, the exit status, and the built-in example."""

import os
import signal
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn

from mr_algos.errors import MachineError, MrAlgosError, UsageError
from mr_algos.report.terminal import printable
from mr_algos.startup import own_process

Main = Callable[[Sequence[str]], None]

_SAMPLE_DATA = Path(__file__).parents[1] / "sample_data"
# With any of these, a missing input is a script's empty variable and not a wish to see the example.
_REAL_WORK = ("overwrite", "train", "id", "label", "features", "categorical", "keep", "weight", "group")


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def sample_data(given: Mapping[str, Any], *names: str) -> list[str]:
    """The paths of the example's files, for a driver that was given no input."""
    if any(name in given for name in _REAL_WORK) or not (_SAMPLE_DATA / names[0]).is_file():
        raise UsageError("no input was named; see --help")
    say(f"No input was named, so this is the example in sample_data/: {', '.join(names)}")
    return [os.path.relpath(_SAMPLE_DATA / name) for name in names]


def exit_status(main: Main, arguments: Sequence[str]) -> int:
    """Run a driver, and turn a failure into one line and a status."""
    try:
        main(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        return 128 + signal.SIGPIPE
    except MrAlgosError as error:
        say(f"error: {error}")
        return error.exit_status
    except (OSError, MemoryError) as error:
        say(f"error: {error or 'out of memory; lower --memory'}")
        return MachineError.exit_status
    except KeyboardInterrupt as stop:
        say("interrupted")
        return 128 + (stop.args[0] if stop.args else signal.SIGINT)
    return 0


def _interrupt(number: int, _: object) -> None:
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.SIG_IGN)  # a second one must not cut the cleaning up short
    raise KeyboardInterrupt(number)


def launch(main: Main) -> NoReturn:
    """Run a driver as the whole of this process."""
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(stop) != signal.SIG_IGN:
            signal.signal(stop, _interrupt)
    own_process()
    status = exit_status(main, sys.argv[1:])
    sys.stderr.flush()
    os._exit(status)  # all is written and cleaned up; unloading the libraries would take a tenth of a second
