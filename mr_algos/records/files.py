"""From what the user typed to a list of local files, in order."""

import glob
import os
import re
from collections.abc import Iterator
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
    """Hadoop's rule, which passes over `_SUCCESS` and `.part-00000.crc`, with Spark's exception for `_key=value`."""
    return name.startswith(".") or (name.startswith("_") and "=" not in name)


def readable(path: str) -> str:
    """A file's name as text, whatever the locale and its bytes."""
    return path.encode(errors="surrogateescape").decode(errors="replace")


def folder_constants(relative_path: str) -> dict[str, str]:
    """The columns that Hive and Spark keep in folder names."""
    pairs = (folder.partition("=") for folder in readable(relative_path).split("/")[:-1])
    return {
        unquote(key): "" if value == "__HIVE_DEFAULT_PARTITION__" else unquote(value)
        for key, equals, value in pairs
        if key and equals
    }


def _walk(folder: str, above: tuple[str, ...] = ()) -> Iterator[str]:
    if (real := os.path.realpath(folder)) in above:
        raise DataError(f"{folder} links back to a folder that holds it")
    try:
        with os.scandir(folder) as found:
            entries = sorted((entry.name, entry.path, entry.is_dir()) for entry in found if not is_hidden(entry.name))
    except OSError as error:
        raise DataError(f"{folder}: {error.strerror}") from None
    for _, path, is_folder in entries:
        yield from _walk(path, (*above, real)) if is_folder else [path]


def local_files(given: str) -> list[File]:
    """Expand a file, folder or glob. Files come in path order."""
    root = given = given.removeprefix("file://")
    matches = [given]
    if not os.path.exists(given):
        pattern = os.path.expanduser(given)
        root = os.path.dirname(re.split(r"[*?[]", pattern)[0]) or "."
        found = sorted((os.path.relpath(path, root).split("/"), path) for path in glob.glob(pattern, recursive=True))
        matches = [path for names, path in found if not any(is_hidden(name) and name.strip(".") for name in names)]
    if not matches:
        raise DataError(f"{given}: no such file or folder")
    paths = dict.fromkeys(path for match in matches for path in (_walk(match) if os.path.isdir(match) else [match]))
    return [File(path, folder_constants(os.path.relpath(path, root)) if "=" in path else {}) for path in paths]
