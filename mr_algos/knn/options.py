"""kNN's options."""

from dataclasses import dataclass
from typing import Literal

from mr_algos.limits import MAX_K
from mr_algos.options import DistanceOptions, require, whole_numbers

Plan = Literal["auto", "map", "sort", "join"]


@dataclass(frozen=True, kw_only=True)
class KnnOptions(DistanceOptions):
    """The options of `mr-algos knn`. `k` is a number, or a range to choose from, such as "1-25"."""

    k: int | str = 6
    plan: Plan = "auto"
    vote: Literal["uniform", "distance"] = "uniform"
    balance: bool = False
    ties: Literal["label", "nearest"] = "label"
    result: Literal["label", "probabilities", "neighbours", "mean"] = "label"
    leave_one_out: bool = False
    group: str | None = None
    max_distance: float | None = None
    select: Literal["balanced", "accuracy"] = "balanced"

    def __post_init__(self) -> None:
        super().__post_init__()
        listing = self.result == "neighbours"
        require(len(self.ks) == 1 or not listing, "--result neighbours takes one k, not a range")
        require(self.max_distance is None or listing, "--max-distance goes with --result neighbours")
        require(self.max_distance is None or self.max_distance >= 0, "--max-distance is at least 0")
        require(self.group is None or self.leave_one_out, "--group goes with --leave-one-out")
        require(self.vote == "uniform" or not listing, "--result neighbours takes no --vote")
        require(self.ties == "label" or self.classifies, f"--ties is for votes, and --result {self.result} has none")
        require(self.classifies or not self.balance, f"--balance weighs classes, and --result {self.result} has none")

    @property
    def ks(self) -> list[int]:
        return whole_numbers(self.k, "-k", MAX_K)

    @property
    def classifies(self) -> bool:
        return self.result in ("label", "probabilities")
