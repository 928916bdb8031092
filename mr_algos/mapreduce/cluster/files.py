"""Files on HDFS, or on any other file system that Hadoop knows."""

import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from mr_algos.errors import MachineError
from mr_algos.mapreduce.cluster.java import Java
from mr_algos.records.files import is_hidden

INPUT_PATHS = "mapreduce.input.fileinputformat.inputdir"


class Entry(NamedTuple):
    uri: str
    size: int
    is_folder: bool

    @property
    def name(self) -> str:
        return self.uri.rpartition("/")[2]


def input_paths(uris: Iterable[str]) -> str:
    """The value of `INPUT_PATHS` for exactly these files. Hadoop splits it at commas, then expands globs."""
    literal = (re.sub(r"[][{}*?\\]", r"\\\g<0>", uri) for uri in uris)
    # Its configuration would put a variable in place of `${name}`, but the brace has been escaped.
    return ",".join(re.sub(r"[,\\]", r"\\\g<0>", uri) for uri in literal)


class Files:
    """Paths are URIs as Hadoop prints them, with no percent signs added."""

    def __init__(self, java: Java, configuration: Any, scratch: Path) -> None:
        self.java, self.configuration = java, configuration
        self._names = (scratch / f"remote-{number}" for number in count())

    def at(self, uri: str) -> tuple[Any, Any]:
        """Hadoop's FileSystem and Path."""
        path = self.java[".fs.Path"](uri)
        return path.getFileSystem(self.configuration), path

    def qualified(self, uri: str) -> str:
        """A path's one full name. A relative path is in the user's home folder on the default file system."""
        system, path = self.at(uri)
        return str(path.makeQualified(system.getUri(), system.getHomeDirectory()).toString())

    @staticmethod
    def _entries(statuses: Any) -> list[Entry]:
        return sorted(Entry(s.getPath().toString(), s.getLen(), s.isDirectory()) for s in statuses or ())

    def entry(self, uri: str) -> Entry | None:
        system, path = self.at(uri)
        return self._entries([system.getFileStatus(path)])[0] if system.exists(path) else None

    def matches(self, pattern: str) -> list[Entry]:
        system, path = self.at(pattern)
        return [entry for entry in self._entries(system.globStatus(path)) if not is_hidden(entry.name)]

    def entries(self, folder: str) -> list[Entry]:
        system, path = self.at(folder)
        return self._entries(system.listStatus(path))

    def walk(self, entry: Entry) -> Iterator[Entry]:
        """The files at or under an entry in path order, without hidden ones."""
        if not entry.is_folder:
            yield entry
        for inner in self.entries(entry.uri) if entry.is_folder else ():
            yield from () if is_hidden(inner.name) else self.walk(inner)

    def fetch(self, uri: str, start: int = 0, length: int = -1) -> Path:
        """Copy a file, or a range of its bytes, to a new local file."""
        system, path = self.at(uri)
        copy = next(self._names)
        with closing(system.open(path)) as source, closing(self.java["java.io.FileOutputStream"](str(copy))) as target:
            source.seek(start)
            self.java["org.apache.commons.io.IOUtils"].copyLarge(source, target, 0, length)
        return copy

    def read(self, uri: str, start: int = 0, length: int = -1) -> bytes:
        copy = self.fetch(uri, start, length)
        content = copy.read_bytes()
        copy.unlink()
        return content

    def put(self, file: str | Path, uri: str) -> str:
        system, path = self.at(uri)
        link = next(self._names)  # Java cannot open a name that its locale cannot spell
        link.symlink_to(Path(file).resolve(strict=True))
        source = self.java["java.io.FileInputStream"](str(link))
        self.java[".io.IOUtils"].copyBytes(source, system.create(path), 1 << 20, True)
        return uri

    def make_folder(self, uri: str, private: bool = False) -> None:
        system, path = self.at(uri)
        system.mkdirs(path.getParent())
        system.mkdirs(path, *[self.java[".fs.permission.FsPermission"]("700")] * private)

    def rename(self, old: str, new: str) -> None:
        system, path = self.at(old)
        if not system.rename(path, self.at(new)[1]):
            raise MachineError(f"cannot rename {old} to {new}")

    def remove(self, uri: str) -> None:
        system, path = self.at(uri)
        system.delete(path, True)

    def remove_at_exit(self, uri: str) -> None:
        """Have the JVM remove a folder as it ends, which it does even if the driver is killed."""
        system, path = self.at(uri)
        system.deleteOnExit(path)
