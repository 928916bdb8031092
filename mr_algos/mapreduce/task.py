"""The script that a runner starts for each task: `task.py --step-num=N --mapper module:Class --work FILE`."""

import sys
from importlib import import_module


def main() -> None:
    import_module("mr_algos.startup").own_process()
    options = sys.argv[1:]
    module, name = options.pop(2).split(":")
    getattr(import_module(module), name)(options).execute()


if __name__ == "__main__":
    sys.path.pop(0)  # this folder's modules are not top-level ones
    main()
