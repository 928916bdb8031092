"""What the user may choose about the tree and its clusters."""

from dataclasses import dataclass

from mr_algos.errors import UsageError

CRITERIA = ("gain", "ratio")
FEWEST_ROWS = 10  # no test has any power on fewer
DEEPEST = 500  # walks of the tree recurse, and SQLite refuses expressions 1,000 deep


@dataclass(frozen=True)
class Settings:
    """`min_y` is the smallest cluster, as a share of the table's rows. `min_rd` is the sparsest region
    that a cluster keeps, as a share of the cluster's own density."""

    criterion: str = "gain"
    max_depth: int = 60
    min_y: float = 0.005
    min_rd: float = 0.01

    def __post_init__(self) -> None:
        if self.criterion not in CRITERIA:
            raise UsageError(f"the criterion is {self.criterion!r}; choose gain or ratio")
        if not 1 <= self.max_depth <= DEEPEST:
            raise UsageError(f"the maximum depth is {self.max_depth}; choose one from 1 to {DEEPEST}")
        for name, share in (("min-y", self.min_y), ("min-rd", self.min_rd)):
            if not 0 <= share <= 1:
                raise UsageError(f"{name} is {share}; give a share from 0 to 1, such as 0.01 for 1%")

    def smallest_cluster(self, rows: int) -> float:
        return max(FEWEST_ROWS, self.min_y * rows)
