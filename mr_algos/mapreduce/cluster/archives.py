"""What a node needs besides Python: this package and its dependencies, as archives named for their content."""

import compileall
import gzip
import hashlib
import platform
import re
import shutil
import subprocess
import sys
import tarfile
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from py_compile import PycInvalidationMode
from tempfile import TemporaryDirectory

from mr_algos.compiled import cache_folder
from mr_algos.errors import MachineError, UsageError
from mr_algos.mapreduce.cluster.java import cause
from mr_algos.options import Options

PACKAGE = Path(__file__).parents[2]
# All that tasks import. They get the driver's versions, since the two exchange pickles.
_NEEDED = ("llvmlite", "mrjob", "numba", "numpy", "pyarrow", "pybase64", "threadpoolctl")
_REMOVED_FROM_PYTHON = {"standard-distutils": 12, "standard-pipes": 13}
_NEWEST_GLIBC = 28  # that of RHEL 8; Debian 10 and Ubuntu 20.04 have it too
_OWN_PYTHON = f"{sys.version_info[0]}.{sys.version_info[1]}"


def node_platform(options: Options) -> tuple[str, str]:
    """The nodes' Python and processor. By default they are the driver's, or x86_64 if it is not on Linux."""
    given = options.node_platform or _OWN_PYTHON
    match = re.fullmatch(r"(3\.(?:1[1-9]|[2-9]\d))(?:-(\w+))?", given)
    if not match:
        raise UsageError(f"--node-platform is a Python from 3.11 and a processor, as in 3.11-x86_64, not {given!r}")
    return match[1], match[2] or (platform.machine() if sys.platform == "linux" else "x86_64")


def _digest(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()[:20]


def _pack(folder: Path, archive: Path, python: str) -> Path:
    """The same files give the same bytes. Bytecode goes too, since tasks cannot write where it is unpacked."""

    def plain(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        entry.mtime, entry.uid, entry.gid, entry.uname, entry.gname, entry.mode = 0, 0, 0, "", "", 0o755
        return entry

    if python == _OWN_PYTHON:
        mode = PycInvalidationMode.UNCHECKED_HASH
        compileall.compile_dir(folder, quiet=2, stripdir=str(folder), invalidation_mode=mode)
    with (
        archive.open("wb") as file,
        gzip.GzipFile("", "wb", 1, file, mtime=0) as packed,
        tarfile.open(fileobj=packed, mode="w") as tar,
    ):
        for entry in sorted(folder.iterdir()):
            tar.add(entry, entry.name, filter=plain)
    return archive


def code_archive(scratch: Path) -> tuple[str, Callable[[], Path]]:
    """The name of this package's archive, and a function that builds it."""
    sources = {path.relative_to(PACKAGE.parent): path.read_bytes() for path in sorted(PACKAGE.rglob("*.py"))}
    name = f"code-{hashlib.sha256(repr((_OWN_PYTHON, sources)).encode()).hexdigest()[:20]}.tar.gz"

    def build() -> Path:
        for path, source in sources.items():
            (scratch / "code" / path).parent.mkdir(parents=True, exist_ok=True)
            (scratch / "code" / path).write_bytes(source)
        return _pack(scratch / "code", scratch / name, _OWN_PYTHON)

    return name, build


def _install(requirements: list[str], python: str, processor: str, folder: Path) -> None:
    tags = ["manylinux2014", *(f"manylinux_2_{glibc}" for glibc in range(17, _NEWEST_GLIBC + 1))]
    command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile", "--only-binary=:all:"]
    command += [f"--target={folder}", f"--python-version={python}", *(f"--platform={tag}_{processor}" for tag in tags)]
    pip = subprocess.run([*command, *requirements], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if pip.returncode:
        said = [cause(pip.stderr), *re.findall(r"ERROR: (.*)", pip.stderr)][-1]
        raise MachineError(
            f"pip could not fetch the dependencies for nodes with Python {python} on {processor}: {said}; "
            "supply them with --deps-archive, or add --deps-on-nodes"
        )
    for unused in [folder / "bin", folder / "pyarrow" / "include", *folder.rglob("tests")]:
        shutil.rmtree(unused, ignore_errors=True)


def dependencies_archive(options: Options, say: Callable[[str], None]) -> tuple[str, Path]:
    """The name and the file of the dependencies' archive, which is built once and kept on this machine."""
    if options.deps_archive:
        given = Path(options.deps_archive)
        ending = re.search(r"\.(tar\.gz|tgz|tar|zip)$", given.name)
        if not (ending and given.is_file()):
            raise UsageError(f"--deps-archive takes a local .tar.gz, .tgz, .tar or .zip file, not {given}")
        return f"deps-{_digest(given)}{ending[0]}", given
    python, processor = node_platform(options)
    requirements = [f"{name}=={version(name)}" for name in _NEEDED]
    requirements += [name for name, since in _REMOVED_FROM_PYTHON.items() if int(python[2:]) >= since]
    folder = (
        cache_folder() / "deps" / f"{python}-{processor}-{hashlib.sha256(repr(requirements).encode()).hexdigest()[:12]}"
    )
    if not any(folder.glob("deps-*")):
        say(f"Building the dependencies for nodes with Python {python} on {processor}, once, in {folder}")
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder) as workplace:
            _install(requirements, python, processor, Path(workplace, "site"))
            built = _pack(Path(workplace, "site"), Path(workplace, "archive"), python)
            built.rename(folder / f"deps-{_digest(built)}.tar.gz")
    archive = min(folder.glob("deps-*"))
    return archive.name, archive
