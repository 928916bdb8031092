"""K-Means's options."""

from dataclasses import dataclass
from typing import Literal

from mr_algos.limits import MAX_K
from mr_algos.options import DistanceOptions, StrPath, require, whole_numbers

Init = Literal["kmeans++", "random", "range"]

_MOST_KS = 100
_MOST_CHAINED = 100


@dataclass(frozen=True, kw_only=True)
class KMeansOptions(DistanceOptions):
    """The options of `mr-algos kmeans`. `k` is a number, or a range to choose from, such as "2-12"."""

    k: int | str | None = None
    centres: StrPath | None = None
    init: Literal["kmeans++", "random", "range", None] = None
    restarts: int | None = None
    algorithm: Literal["boundary", "lloyd", None] = None
    chain: int | None = None
    max_iter: int | None = None
    tol: float | None = None
    weight: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        require(self.centres is None or self.init is None, "give --centres or --init, not both")
        require(len(self.ks) <= _MOST_KS, f"-k can try at most {_MOST_KS} values, not {len(self.ks):,}")
        require(
            self.restarts is None or 1 <= self.restarts <= 1000, f"--restarts is from 1 to 1,000, not {self.restarts}"
        )
        require(self.max_iter is None or self.max_iter >= 0, f"--max-iter is at least 0, not {self.max_iter}")
        require(self.tol is None or 0 <= self.tol < 1, f"--tol is a share of the inertia, under 1, not {self.tol}")
        if self.chain is not None:
            require(1 <= self.chain <= _MOST_CHAINED, f"--chain is from 1 to {_MOST_CHAINED}, not {self.chain}")
            require(self.algorithm != "boundary", "--chain goes with --algorithm lloyd")

    @property
    def ks(self) -> list[int]:
        """The values of k to try, where no centres are given."""
        default = 3 if self.init == "range" else "2-12"
        return whole_numbers(default if self.k is None else self.k, "-k", MAX_K)

    @property
    def seeding(self) -> Init | None:
        return None if self.centres else self.init or "kmeans++"

    @property
    def keeps_names(self) -> bool:
        """Whether the seeds are the user's choice, so that clusters keep their order."""
        return self.seeding in (None, "range")

    @property
    def method(self) -> str:
        return self.algorithm or ("lloyd" if self.keeps_names or self.chain else "boundary")

    @property
    def most_iterations(self) -> int:
        return (self.chain or 300) if self.max_iter is None else self.max_iter

    @property
    def tolerance(self) -> float:
        return (3e-4 if self.method == "boundary" else 0.0) if self.tol is None else self.tol
