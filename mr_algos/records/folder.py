"""The result folder, which appears whole or not at all."""

import json
import os
import shutil
from collections.abc import Iterable
from pathlib import Path
from tempfile import mkdtemp

from mr_algos.errors import UsageError
from mr_algos.options import StrPath

FORMAT_VERSION = 1
_OURS = {"rows", "skipped", "iterations", "summary.json", "model.json", "centres.txt", "report.html"}
_OURS |= {"rules.txt", "rules.sql", "tree.dot"}


def is_result(names: Iterable[str], summary: bytes) -> bool:
    """Whether a folder with these entries and this summary.json holds a result of ours and nothing else."""
    try:
        content = json.loads(summary)
    except ValueError:
        return False
    ours = isinstance(content, dict) and {"format_version", "columns", "passes", "jobs"} <= content.keys()
    return ours and set(names) - {".DS_Store"} <= _OURS


class ResultFolder:
    """Collects a result in a hidden folder beside its destination, and renames it into place."""

    def __init__(self, destination: StrPath, overwrite: bool) -> None:
        self.name, self.destination, self.overwrite = destination, Path(destination).resolve(), overwrite
        self._check_destination()
        try:
            self.destination.parent.mkdir(parents=True, exist_ok=True)
            self._workplace = Path(mkdtemp(prefix=".mr_algos-", dir=self.destination.parent))
        except (PermissionError, FileExistsError, NotADirectoryError) as error:
            raise UsageError(f"cannot write {destination}: {error.strerror}") from None
        self.path = self._workplace / "new"
        self.path.mkdir()

    def _check_destination(self) -> None:
        if not self.destination.exists():
            return
        if not self.overwrite:
            raise UsageError(f"{self.name} exists; add --overwrite to replace an earlier result, or choose another -o")
        summary = self.destination / "summary.json"
        names = os.listdir(self.destination) if self.destination.is_dir() else ["a file"]
        if names and not (summary.is_file() and is_result(names, summary.read_bytes())):
            raise UsageError(f"{self.name} holds more than an earlier result, so it is not replaced; choose another -o")

    def check_input(self, path: StrPath) -> None:
        """Refuse to replace a folder that holds an input."""
        if Path(path).resolve().is_relative_to(self.destination):
            raise UsageError(f"{path} is an input, and replacing {self.name} would remove it; choose another -o")

    def commit(self) -> None:
        self._check_destination()
        if self.destination.exists():
            self.destination.rename(self._workplace / "old")
        self.path.rename(self.destination)

    def close(self) -> None:
        """Remove what is left over. An earlier result goes back if no new one took its place."""
        if (self._workplace / "old").exists() and not self.destination.exists():
            (self._workplace / "old").rename(self.destination)
        shutil.rmtree(self._workplace, ignore_errors=True)
