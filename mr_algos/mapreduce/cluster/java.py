"""The driver's JVM, which py4j reaches on loopback with a secret."""

import logging
import re
import subprocess
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from py4j.protocol import Py4JError

from mr_algos.errors import MachineError

Result = TypeVar("Result")

POLL_SECONDS = 0.1
_STOP_SECONDS = 20
_LONGEST_CAUSE = 400
_EXCEPTION = re.compile(
    r"^\s*(?:Caused by: |Error: |: )?(?:[\w$]+\.)*(\w+(?:Exception|Error))\b\S*: (.*\S)", re.MULTILINE
)


def cause(report: object) -> str:
    """One line from a stack trace or a log: its innermost exception, or else YARN's reason or the last line."""
    text = str(report).strip()
    found = ""
    for kind, message in _EXCEPTION.findall(text):
        if not found.endswith(f": {message}") or kind not in found.partition(":")[0]:  # else that one said more
            found = f"{kind}: {message}"
    reason = re.search(r"(?:^|\])(Container .*memory limit.*)", text, re.MULTILINE)
    return (reason[1] if reason else found or text.rpartition("\n")[2])[:_LONGEST_CAUSE]


def in_background(call: Callable[[], Result]) -> "Future[Result]":
    """Make a long call on a thread, so that Ctrl-C does not lose its result."""
    pool = ThreadPoolExecutor(1)
    future = pool.submit(call)
    pool.shutdown(wait=False)
    return future


def not_started(program: str, log: Path) -> MachineError:
    return MachineError(f"{program} did not start: {cause(log.read_text(errors='replace')) or 'see why with -v'}")


def stop(process: "subprocess.Popen[bytes]") -> None:
    """End a JVM. It ends when its input closes, and so does not outlive a driver that is killed."""
    assert process.stdin
    process.stdin.close()
    try:
        process.wait(_STOP_SECONDS)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


@contextmanager
def own_errors() -> Iterator[None]:
    """Turn Java's exceptions into ours, and keep py4j from logging tracebacks."""

    def is_not_py4j(record: logging.LogRecord) -> bool:
        return Path(record.pathname).parent.name != "py4j"

    logging.getLogger("py4j").setLevel(logging.CRITICAL)
    logging.root.addFilter(is_not_py4j)
    try:
        yield
    except Py4JError as error:
        raise MachineError(f"the cluster failed: {cause(error)}") from None
    except AttributeError as error:  # what py4j makes of Ctrl-C during a call
        raise error.__context__ if isinstance(error.__context__, KeyboardInterrupt) else error from None
    finally:
        logging.root.removeFilter(is_not_py4j)


class Java(dict[str, Any]):
    """Java's classes by name. A name that starts with a dot is within `org.apache.hadoop`."""

    def __init__(self, gateway: Any) -> None:
        self.gateway = gateway

    def __missing__(self, name: str) -> Any:
        return self.setdefault(name, getattr(self.gateway.jvm, "org.apache.hadoop" * name.startswith(".") + name))

    def strings(self, words: list[str]) -> Any:
        array = self.gateway.new_array(self["java.lang.String"], len(words))
        array[:] = words
        return array
