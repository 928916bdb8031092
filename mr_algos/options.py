"""The options that every algorithm takes. Each field is the command-line option of the same name."""

import codecs
import re
from collections.abc import Sequence
from dataclasses import dataclass, fields
from os import PathLike
from typing import Literal, get_args, get_origin

from mr_algos.errors import UsageError

StrPath = str | PathLike[str]
Inputs = StrPath | Sequence[StrPath]
MetricName = Literal["euclidean", "manhattan", "chebyshev", "minkowski", "cosine"]
Scale = Literal["none", "zscore", "minmax"]


def require(holds: bool, message: str) -> None:
    """Refuse options that break a rule."""
    if not holds:
        raise UsageError(message)


def as_paths(inputs: Inputs) -> list[StrPath]:
    return [inputs] if isinstance(inputs, str | PathLike) else list(inputs)


def whole_numbers(text: int | str, option: str, most: int) -> list[int]:
    """Read `6`, `1-25` or `1,3,5-7` as a rising list of whole numbers from 1 to `most`."""
    numbers: set[int] = set()
    for item in str(text).split(","):
        match = re.fullmatch(r"\s*(\d{1,18})(?:-(\d{1,18}))?\s*", item)
        first, last = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
        require(1 <= first <= last, f"{option} takes a number from 1, or a range such as 2-12, not {text!r}")
        require(last <= most, f"{option} is at most {most:,}, not {last:,}")
        numbers.update(range(first, last + 1))
    return sorted(numbers)


@dataclass(frozen=True, kw_only=True)
class Options:
    """Where to run, how to read the input and what to write."""

    runner: Literal["inline", "local", "hadoop", "spark"] = "inline"
    mrjob_args: Sequence[str] = ()
    splits: int | None = None
    memory: int | None = None
    deps_archive: str | None = None
    deps_on_nodes: bool = False
    node_platform: str | None = None
    random_seed: int = 0

    id: str | None = None
    label: str | None = None
    features: str | None = None
    categorical: str | None = None
    header: bool | None = None
    delimiter: str | None = None
    decimal: Literal[".", ",", None] = None
    encoding: str | None = None
    skip_bad_rows: bool = False
    max_bad_rows: str = "50%"

    output: StrPath | None = None
    overwrite: bool = False
    keep: str | None = None
    format: Literal["tsv", "csv"] = "tsv"
    report: bool = False
    trace: StrPath | None = None
    quiet: bool = False

    def __post_init__(self) -> None:
        for field in fields(self):
            value, flag = getattr(self, field.name), "--" + field.name.replace("_", "-")
            require(value != "", f"{flag} is empty")
            if get_origin(field.type) is Literal:
                choices = " or ".join(filter(None, get_args(field.type)))
                require(value in get_args(field.type), f"{flag} is {choices}, not {value!r}")
        require(self.splits is None or self.splits >= 1, f"--splits is at least 1, not {self.splits}")
        require(self.memory is None or self.memory >= 1, f"--memory is at least 1 (MB), not {self.memory}")
        require(0 <= self.random_seed < 2**63, f"--random-seed is from 0 to 2^63, not {self.random_seed}")
        require(
            re.fullmatch(r"\d+|\d+(\.\d+)?%", str(self.max_bad_rows)) is not None,
            f"--max-bad-rows takes a count or a share such as 5%, not {self.max_bad_rows!r}",
        )
        require(self.output is not None or not self.report, "--report writes into a folder: add -o DIR")
        try:
            codecs.encode("", self.encoding or "utf-8").decode(self.encoding or "utf-8")
        except (LookupError, TypeError, AttributeError):
            raise UsageError(f"--encoding {self.encoding!r} is unknown; try utf-8 or cp1252") from None

    @property
    def on_cluster(self) -> bool:
        return self.runner in ("hadoop", "spark")

    def bad_rows_allowed(self, lines: int) -> float:
        """How many of this many rows may be skipped."""
        limit = str(self.max_bad_rows)
        return lines * float(limit[:-1]) / 100 if limit.endswith("%") else int(limit)


@dataclass(frozen=True, kw_only=True)
class DistanceOptions(Options):
    """What kNN and K-Means add: how rows are prepared and compared."""

    metric: MetricName = "euclidean"
    p: float | None = None
    scale: Scale = "none"
    impute: Literal["none", "mean"] = "none"

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.p is None or self.metric == "minkowski", "--p goes with --metric minkowski")
        require(self.p is None or self.p >= 1, f"--p is at least 1, not {self.p}")
