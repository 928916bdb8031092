import json
import os
from dataclasses import dataclass
from importlib import import_module
from itertools import count
from pathlib import Path

import numpy as np
import pytest

from drivers.command import exit_status


@dataclass
class Outcome:
    status: int
    out: str
    err: str
    folder: Path

    @property
    def lines(self):
        parts = sorted(self.folder.glob("rows/part-*"))
        return ("".join(part.read_text(encoding="utf-8") for part in parts) or self.out).split("\n")[:-1]

    @property
    def results(self):
        return [line.rpartition("\t")[2] for line in self.lines]

    @property
    def summary(self):
        return json.loads((self.folder / "summary.json").read_text(encoding="utf-8"))


@pytest.fixture
def drive(tmp_path, capfd):
    """Run a driver in this process, into a new folder unless `folder` is false, and check its exit status."""
    numbers = count()

    def run(name, *arguments, status=0, folder=True):
        output = tmp_path / f"result-{next(numbers)}"
        words = [*map(str, arguments), *(["-o", str(output)] if folder else [])]
        found = exit_status(import_module(f"drivers.{name}").main, words)
        outcome = Outcome(found, *capfd.readouterr(), output)
        assert found == status, outcome.err
        return outcome

    return run


@pytest.fixture
def write(tmp_path):
    """Write text, bytes, or rows of cells as CSV, and return the path."""

    def run(name, content, header=None):
        if not isinstance(content, str | bytes):
            rows = content.tolist() if isinstance(content, np.ndarray) else content
            content = "".join(",".join(map(str, row)) + "\n" for row in [*([header] if header else []), *rows])
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return run


@pytest.fixture
def public_data():
    if "MR_ALGOS_DATA" not in os.environ:
        pytest.skip("MR_ALGOS_DATA does not name a folder of public data")
    return Path(os.environ["MR_ALGOS_DATA"])
