"""Decorators that compile kernels with numba and keep the machine code between runs."""

import fcntl
import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])


def cache_folder() -> Path:
    """Where this machine keeps what can be built again."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mr_algos"


@cache
def _fingerprint(folder: Path) -> int:
    sources = (path.read_bytes() for path in sorted(folder.glob("*.py")))
    return zlib.crc32(b"".join(source for source in sources if b"compiled import" in source or b"numba" in source))


class _Locator(caching.UserProvidedCacheLocator):  # type: ignore[misc]
    """Finds machine code by the content of its sources, since a cluster unpacks them in ever new places."""

    @classmethod
    def from_function(cls, function: Function, file: str) -> "_Locator":
        return cls(function, file)

    def get_cache_path(self) -> str:
        name = f"{_fingerprint(Path(__file__).parent):08x}{_fingerprint(Path(self._py_file).parent):08x}"
        return str(cache_folder() / "kernels" / f"{numba.__version__}-{name}")

    def get_source_stamp(self) -> None:
        """The folder's name stands for the kernel's file and all that it may call."""


class _Cache(caching.FunctionCache):  # type: ignore[misc]
    class _impl_class(caching.CompileResultCacheImpl):  # type: ignore[misc]
        _locator_classes = (_Locator,)

    def load_overload(self, signature: object, context: object) -> Any:
        """Load machine code without first loading the compiler, which takes a third of a second."""
        rtsys.initialize(context)
        with suppress(OSError):
            return self._load_overload(signature, context)

    def save_overload(self, signature: object, compiled: object) -> None:
        """One process at a time, or two signatures could be given one file. A full disk is no reason to stop."""
        with suppress(OSError):
            os.makedirs(self.cache_path, exist_ok=True)
            with open(Path(self.cache_path, "lock"), "w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                self._save_overload(signature, compiled)


def kernel(function: Function) -> Function:
    """Compile a function for calls from Python. It releases the GIL and keeps to IEEE arithmetic."""
    dispatcher = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True)(function)
    dispatcher._cache = _Cache(function)
    return cast(Function, dispatcher)


def inline(function: Function) -> Function:
    """Compile a function into the kernels that call it.

    It cannot allocate arrays. In return it counts no references, which would cost more than its work.
    """
    options = {"error_model": "numpy", "forceinline": True, "_nrt": False}
    return cast(Function, numba.extending.register_jitable(**options)(function))
