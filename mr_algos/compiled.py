"""Decorators that compile kernels with numba and keep the machine code between runs."""

import os
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


@cache
def _fingerprint(folder: Path) -> int:
    sources = (path.read_bytes() for path in sorted(folder.glob("*.py")))
    return zlib.crc32(b"".join(source for source in sources if b"compiled import" in source or b"numba" in source))


def _cache_folder(source: Path) -> Path:
    """numba watches only a kernel's own file, so the folder's name stands for all that it may call."""
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    name = f"{_fingerprint(Path(__file__).parent):08x}{_fingerprint(source.parent):08x}"
    return home / "mr_algos" / "kernels" / name


def kernel(function: Function) -> Function:
    """Compile a function for calls from Python. It releases the GIL and keeps to IEEE arithmetic."""
    callers_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(_cache_folder(Path(function.__code__.co_filename)))
    try:
        compiler = numba.njit(cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
        return cast(Function, compiler(function))
    finally:
        numba.config.CACHE_DIR = callers_folder


def inline(function: Function) -> Function:
    """Compile a function into the kernels that call it.

    It cannot allocate arrays. In return it counts no references, which would cost more than its work.
    """
    options = {"error_model": "numpy", "forceinline": True, "_nrt": False}
    return cast(Function, numba.extending.register_jitable(**options)(function))
