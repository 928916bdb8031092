"""Quicker starts for a process that is wholly ours: a driver or a task, never a caller's program."""

import gc
import os
import sys


class _Unwanted:
    """pyarrow imports pandas, and numba imports SciPy, if they are installed. That outlasts a small run."""

    @staticmethod
    def find_spec(name: str, path: object = None, target: object = None) -> None:
        if name in ("pandas", "scipy"):
            raise ModuleNotFoundError(name=name)


def own_process() -> None:
    """Call this before numpy is imported."""
    # setuptools would answer mrjob's `import distutils` by importing the whole of itself.
    sys.meta_path[:] = [_Unwanted, *(f for f in sys.meta_path if type(f).__module__ != "_distutils_hack")]
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # every core has a thread of ours already
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # so that numpy can reuse what Arrow frees
    gc.set_threshold(200_000)  # the imports make many objects and no garbage
