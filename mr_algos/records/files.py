"""From what the user typed to a list of local files, in order."""

import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from mr_algos.errors import DataError


class File(NamedTuple):
    """A file and the `key=value` folder names on the way to it from the input that the user named."""

    path: str
    constants: dict[str, str]


def is_uri(path: str) -> bool:
    return re.match(r"[a-zA-Z][\w+.-]+://", path) is not None


def is_hidden(name: str) -> bool:
    """Hadoop's rule, which passes over `_SUCCESS` and `.part-00000.crc`."""
    return name.startswith(("_", "."))


def folder_constants(relative_path: str) -> dict[str, str]:
    """The columns that Hive and Spark keep in folder names."""
    pairs = (folder.partition("=") for folder in relative_path.split("/")[:-1])
    return {
        unquote(key): "" if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for key, equals, value in pairs
        if key and equals
    }


def _walk(folder: Path) -> Iterator[Path]:
    for entry in sorted(folder.iterdir()):
        if not is_hidden(entry.name):
            yield from _walk(entry) if entry.is_dir() else [entry]


def local_files(given: str) -> list[File]:
    """Expand a file, folder or glob. Files come in path order."""
    given = given.removeprefix("file://")
    matches = [given]
    if not os.path.exists(given):
        found = glob.glob(os.path.expanduser(given), recursive=True)
        matches = sorted(path for path in found if not is_hidden(os.path.basename(path)))
    if not matches:
        raise DataError(f"{given}: no such file or folder")
    root = os.path.dirname(re.split(r"[*?[]", given)[0]) if matches != [given] else given
    paths = (map(str, _walk(Path(match))) if os.path.isdir(match) else [match] for match in matches)
    distinct = dict.fromkeys(path for group in paths for path in group)
    return [File(path, folder_constants(os.path.relpath(path, root or "."))) for path in distinct]
