"""The result folder, which appears whole or not at all."""

import json
import os
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path
from tempfile import mkdtemp

from mr_algos.errors import UsageError
from mr_algos.options import StrPath
from mr_algos.records.files import is_uri

FORMAT_VERSION = 1
_OURS = {"rows", "skipped", "iterations", "summary.json", "model.json", "centres.txt", "report.html"}
_OURS |= {"rules.txt", "rules.sql", "tree.dot"}

_OURS_WITHIN = re.compile(r"(rows|skipped)/part-\d+|iterations/\d+\.txt|(\w+/)?\.DS_Store")


def is_remote(path: StrPath) -> bool:
    return is_uri(os.fspath(path)) and not os.fspath(path).startswith("file://")


def is_result(names: Iterable[str], summary: bytes) -> bool:
    """Whether a folder with these entries and this summary.json holds a result of ours and nothing else."""
    try:
        content = json.loads(summary)
    except ValueError:
        return False
    ours = isinstance(content, dict) and {"format_version", "columns", "passes", "jobs"} <= content.keys()
    return ours and all(name in _OURS or _OURS_WITHIN.fullmatch(name) for name in names)


class Destination(ABC):
    """Where a result goes. Only an earlier result is ever replaced."""

    path: Path  # the local folder in which the driver writes the result's files

    def __init__(self, name: StrPath, overwrite: bool) -> None:
        self.name, self.overwrite = name, overwrite

    @abstractmethod
    def entries(self, within: str = "") -> dict[str, bool] | None:
        """The names in it, or in a folder of it, and whether each is a folder. None if it does not exist."""

    @abstractmethod
    def summary(self) -> bytes:
        """The summary.json that is there now, if any."""

    @abstractmethod
    def holds(self, path: StrPath) -> bool: ...

    @abstractmethod
    def commit(self) -> None:
        """Put the result in place."""

    @abstractmethod
    def close(self) -> None:
        """Remove what is left over. An earlier result goes back if no new one took its place."""

    def check_destination(self) -> None:
        if (entries := self.entries()) is None:
            return
        if not self.overwrite:
            raise UsageError(f"{self.name} exists; add --overwrite to replace an earlier result, or choose another -o")
        folders = [name for name, is_folder in entries.items() if is_folder and name in _OURS]
        inner = {
            f"{name}/{entry}" + "/" * deep for name in folders for entry, deep in (self.entries(name) or {}).items()
        }
        if entries and not is_result([*entries, *inner], self.summary()):
            raise UsageError(f"{self.name} holds more than an earlier result, so it is not replaced; choose another -o")

    def check_input(self, path: StrPath) -> None:
        """Refuse to replace a folder that holds an input."""
        if self.holds(path):
            raise UsageError(f"{path} is an input, and replacing {self.name} would remove it; choose another -o")


class ResultFolder(Destination):
    """Collects a result in a hidden folder beside its destination, and renames it into place."""

    def __init__(self, destination: StrPath, overwrite: bool) -> None:
        super().__init__(destination, overwrite)
        self.destination = Path(os.fspath(destination).removeprefix("file://")).resolve()
        self.check_destination()
        try:
            self.destination.parent.mkdir(parents=True, exist_ok=True)
            self._workplace = Path(mkdtemp(prefix=".mr_algos-", dir=self.destination.parent))
        except (PermissionError, FileExistsError, NotADirectoryError) as error:
            raise UsageError(f"cannot write {destination}: {error.strerror}") from None
        self.path = self._workplace / "new"
        self.path.mkdir()

    def entries(self, within: str = "") -> dict[str, bool] | None:
        folder = self.destination / within
        if not folder.exists():
            return None
        return {entry.name: entry.is_dir() for entry in folder.iterdir()} if folder.is_dir() else {"a file": False}

    def summary(self) -> bytes:
        summary = self.destination / "summary.json"
        return summary.read_bytes() if summary.is_file() else b""

    def holds(self, path: StrPath) -> bool:
        return not is_remote(path) and Path(path).resolve().is_relative_to(self.destination)

    def commit(self) -> None:
        self.check_destination()
        if self.destination.exists():
            self.destination.rename(self._workplace / "old")
        self.path.rename(self.destination)

    def close(self) -> None:
        if (self._workplace / "old").exists() and not self.destination.exists():
            (self._workplace / "old").rename(self.destination)
        shutil.rmtree(self._workplace, ignore_errors=True)
