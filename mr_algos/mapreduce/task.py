"""The script that a runner starts for each task: `task.py --step-num=N --mapper module:Class --work FILE`.

A node may have a Python as old as 3.7, which must get far enough to say so.
"""

import glob
import os
import platform
import stat
import sys
from importlib import import_module
from importlib.machinery import EXTENSION_SUFFIXES
from threading import Thread

from mr_algos.mapreduce.notes import note, notes_last

# What a cluster calls the unpacked archives in a task's folder.
CODE, DEPENDENCIES = "mr_algos_code", "mr_algos_deps"
NODE_VARIABLE = "MR_ALGOS_ON_NODE"
LIFELINE_VARIABLE = "MR_ALGOS_LIFELINE"  # a pipe that closes when the local runner ends, however it ends


def _check_python() -> None:
    found = f"{sys.version_info[0]}.{sys.version_info[1]}-{platform.machine()}"
    modules = glob.glob(os.path.join(DEPENDENCIES, "numpy", "_core", "_multiarray_umath.*.so"))
    wanted = ["." + os.path.basename(module).partition(".")[2] for module in modules]
    if sys.version_info < (3, 11):  # noqa: UP036
        raise ImportError(f"its Python is {found}, and 3.11 or later is needed; name one with --python-bin")
    if wanted and not set(wanted) & set(EXTENSION_SUFFIXES):
        raise ImportError(
            f"its Python is {found}, but the dependencies are for {wanted[0][1:-3]}; "
            f"add --node-platform {found}, or name another Python with --python-bin"
        )


def private_folder(folder: str) -> str:
    """Somewhere for kernels that outlasts the task. Others must not be able to put machine code in it."""
    try:
        os.makedirs(folder, 0o700, exist_ok=True)
        found = os.lstat(folder)
        private = found.st_uid == os.getuid() and found.st_mode & 0o170077 == stat.S_IFDIR
    except OSError:
        private = False
    return folder if private else os.getcwd()


def job_class(name: str) -> type:
    """Make this process ready for tasks, and import `module:Class`. Raises ImportError on an unfit node."""
    module, _, attribute = name.partition(":")
    try:
        if module not in sys.modules:
            _check_python()
            if NODE_VARIABLE in os.environ and "XDG_CACHE_HOME" not in os.environ:
                os.environ["XDG_CACHE_HOME"] = private_folder(f"/tmp/mr_algos-cache-{os.getuid()}")
            import_module("mr_algos.startup").own_process()
        return getattr(import_module(module), attribute)  # type: ignore[no-any-return]
    except ImportError as error:
        cause = str(error).strip().splitlines()[-1]
        if isinstance(error, ModuleNotFoundError):
            cause += "; install it there, or drop --deps-on-nodes or --deps-archive to have it shipped"
        raise ImportError(f"the node {platform.node()} cannot run tasks: {cause}") from None


def _end_with_driver(lifeline: int) -> None:
    os.read(lifeline, 1)
    os._exit(1)


def main() -> None:
    if LIFELINE_VARIABLE in os.environ:
        Thread(target=_end_with_driver, args=[int(os.environ[LIFELINE_VARIABLE])], daemon=True).start()
    options = sys.argv[1:]
    try:
        job = job_class(options.pop(2))
    except ImportError as error:
        while sys.stdin.buffer.read(1 << 20):
            pass
        sys.stdout.buffer.writelines(notes_last([note(error)]))
    else:
        job(options).execute()


if __name__ == "__main__":
    sys.path.pop(0)  # this folder's modules are not top-level ones
    main()
