"""A result folder on a cluster, which appears whole or not at all."""

import posixpath
import time
from pathlib import Path
from uuid import uuid4

from py4j.protocol import Py4JJavaError

from mr_algos.errors import UsageError
from mr_algos.mapreduce.cluster.files import Files
from mr_algos.mapreduce.cluster.java import POLL_SECONDS, cause
from mr_algos.options import StrPath
from mr_algos.records.folder import Destination, is_remote


class RemoteFolder(Destination):
    """Collects a result in a hidden folder beside its destination. What is written to `path` joins it last."""

    def __init__(self, files: Files, destination: str, overwrite: bool, scratch: Path) -> None:
        super().__init__(destination, overwrite)
        self.files, self.path = files, scratch / "result"
        self.path.mkdir()
        self._cut: list[str] = []
        try:
            self.uri = files.qualified(destination)
            self.check_destination()
            self.workplace = f"{posixpath.dirname(self.uri)}/.mr_algos-{uuid4().hex}"
            files.make_folder(f"{self.workplace}/new/rows")
        except Py4JJavaError as error:
            if "Connect" in cause(error) or "SafeMode" in cause(error):
                raise
            raise UsageError(f"cannot write {destination}: {cause(error)}") from None

    def entries(self, within: str = "") -> dict[str, bool] | None:
        found = self.files.entry(f"{self.uri}/{within}")
        if found is None:
            return None
        return {e.name: e.is_folder for e in self.files.entries(found.uri)} if found.is_folder else {"a file": False}

    def summary(self) -> bytes:
        found = self.files.entry(f"{self.uri}/summary.json")
        return self.files.read(found.uri) if found and not found.is_folder else b""

    def holds(self, path: StrPath) -> bool:
        return is_remote(path) and self.files.qualified(str(path)).startswith(self.uri + "/")

    def take_rows(self, task: int, part: str, size: int) -> bool:
        """Make the first `size` bytes of a file in `workplace` a part of the result, if that needs no copy."""
        system, path = self.files.at(part)
        try:
            system.truncate(path, size)
        except Py4JJavaError:  # an erasure-coded folder
            return False
        self._cut.append(f"{self.workplace}/new/rows/part-{task:05}")
        self.files.rename(part, self._cut[-1])
        return True

    def commit(self) -> None:
        for file in filter(Path.is_file, self.path.rglob("*")):
            self.files.put(file, f"{self.workplace}/new/{file.relative_to(self.path)}")
        for system, path in map(self.files.at, self._cut):
            while not system.isFileClosed(path):  # the data nodes cut a block in their own time
                time.sleep(POLL_SECONDS)
        self.check_destination()
        if self.files.entry(self.uri):
            self.files.rename(self.uri, f"{self.workplace}/old")
        self.files.rename(f"{self.workplace}/new", self.uri)

    def close(self) -> None:
        if self.files.entry(f"{self.workplace}/old") and not self.files.entry(self.uri):
            self.files.rename(f"{self.workplace}/old", self.uri)
        self.files.remove(self.workplace)
