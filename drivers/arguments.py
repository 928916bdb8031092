"""The options that the drivers share. Their defaults live in `mr_algos.options`."""

from argparse import SUPPRESS, Action, ArgumentParser, BooleanOptionalAction, RawDescriptionHelpFormatter
from collections.abc import Sequence
from functools import partial
from typing import Any, NoReturn

from mr_algos import __version__
from mr_algos.errors import UsageError


class _ForMrjob(Action):
    """Passes an option on to mrjob as it was typed."""

    def __call__(self, _: ArgumentParser, namespace: Any, values: Any, flag: str | None = None) -> None:
        words = [flag] if self.nargs == 0 else [f"{flag}={values}"] if flag and flag[1] == "-" else [flag, values]
        namespace.mrjob_args = [*getattr(namespace, "mrjob_args", []), *words]


class Parser(ArgumentParser):
    """A driver's options, and behind them mrjob's own."""

    def __init__(self, name: str, usage: str, description: str, examples: str) -> None:
        super().__init__(
            prog=f"mr-algos {name}",
            usage=f"%(prog)s {usage} [options]",
            description=description,
            epilog=f"examples:\n{examples}",
            formatter_class=partial(RawDescriptionHelpFormatter, max_help_position=28, width=110),
            argument_default=SUPPRESS,
            allow_abbrev=False,
            add_help=False,
        )
        self.add_argument("inputs", nargs="*", default=[], help=SUPPRESS)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; see {self.prog} --help")

    def add_distances(self) -> None:
        add = self.add_argument_group("distances").add_argument
        add("--metric", metavar="NAME", help="euclidean (default), manhattan, chebyshev, minkowski or cosine")
        add("--p", type=float, help="the power of minkowski (2)")
        add("--scale", metavar="HOW", help="none (default), zscore or minmax")
        add("--impute", metavar="mean", help="fill a missing cell with its column's mean")

    def add_common(self) -> None:
        add = self.add_argument_group(
            "input (files, folders, globs or -; columns by name or number, as in a,3-6)"
        ).add_argument
        add("--id", metavar="COLUMN", help="names each row")
        add("--label", metavar="COLUMN", help="each row's known class; never a feature")
        add("--features", metavar="COLUMNS", help="by default, all that have no other role")
        add("--categorical", metavar="COLUMNS", help="read these as categories")
        add("--header", action=BooleanOptionalAction, help="this and the next three override what was found")
        add("--delimiter", metavar="MARK", help="one character, tab, space or ctrl-a")
        add("--decimal", metavar="MARK", help=". or ,")
        add("--encoding", metavar="NAME", help="such as cp1251")
        add("--skip-bad-rows", action="store_true", help="list unusable rows and go on")
        add("--max-bad-rows", metavar="N|N%", help="but stop past this many (50%%)")
        add = self.add_argument_group("output").add_argument
        add("-o", "--output", metavar="DIR", help="write a result folder, not standard output")
        add("--overwrite", action="store_true", help="replace an earlier result")
        add("--keep", metavar="COLUMNS|none", help="what stands before each result (the id, or else the row)")
        add("--format", metavar="tsv|csv", help="csv has a header, and is safe in a spreadsheet")
        add("--report", action="store_true", help="add report.html to the folder")
        add("--trace", metavar="DIR", help="write each step's first keys and values")
        add("-q", "--quiet", action="store_true", help="no progress or summary")
        add = self.add_argument_group("running").add_argument
        add("-r", "--runner", metavar="NAME", help="inline (default), local, hadoop or spark")
        add("--splits", type=int, metavar="N", help="ask for N map tasks")
        add("--memory", type=int, metavar="MB", help="a task's budget (a quarter of the machine; 512 on a cluster)")
        add("--random-seed", type=int, metavar="N", help="(0)")
        add("--deps-archive", metavar="FILE", help="the dependencies to ship to a cluster's nodes")
        add("--deps-on-nodes", action="store_true", help="the nodes have the dependencies")
        add("--node-platform", metavar="TAG", help="the nodes' Python and processor, as in 3.11-x86_64")
        add("--help-mrjob", action="store_true", help="list mrjob's options, which work too")
        add("-h", "--help", action="help", help="show this")
        add("--version", action="version", version=f"mr-algos {__version__}", help=SUPPRESS)

    def read(self, arguments: Sequence[str]) -> dict[str, Any]:
        """The options that were given, by name. mrjob is imported only if one is not ours."""
        found, unknown = self.parse_known_intermixed_args(arguments)
        if not unknown and "help_mrjob" not in found:
            return vars(found)
        from mrjob.job import MRJob

        mrjob = MRJob(["-r", getattr(found, "runner", "inline")] if "help_mrjob" in found else [])
        if "help_mrjob" in found:
            mrjob._print_help(mrjob.options)
            print("\n--label is ours: it names a column, not the job.")
            self.exit()
        for action in mrjob.arg_parser._actions:
            if flags := [flag for flag in action.option_strings if flag not in self._option_string_actions]:
                dest = "output" if action.dest == "output_dir" else None
                self.add_argument(*flags, dest=dest, action=None if dest else _ForMrjob, nargs=action.nargs)  # type: ignore[arg-type]
        return vars(self.parse_intermixed_args(arguments))
