"""Classify and cluster big tables exactly: on one machine, on Hadoop or on Spark."""

from collections.abc import Sequence
from importlib import import_module

from drivers.command import launch
from mr_algos import UsageError, __version__

COMMANDS = {
    "knn": "classify rows by their k nearest labelled rows",
    "kmeans": "cluster rows around k centres",
    "cltree": "find clusters as readable rules, with no k",
    "predict": "give new rows their clusters in a saved model",
}


def main(arguments: Sequence[str]) -> None:
    command = arguments[0] if arguments else None
    if command in COMMANDS:
        import_module(f"drivers.{command}").main(arguments[1:])
    elif command == "--version":
        print(f"mr-algos {__version__}")
    elif command in ("-h", "--help"):
        lines = "".join(f"  {name:9}{purpose}\n" for name, purpose in COMMANDS.items())
        print(f"usage: mr-algos COMMAND INPUT... [options]\n\n{__doc__}\n\n{lines}\nSee mr-algos COMMAND --help.")
    else:
        raise UsageError(f"start with a command, one of {', '.join(COMMANDS)}; see mr-algos --help")


def run() -> None:
    """The `mr-algos` script."""
    launch(main)


if __name__ == "__main__":
    run()
