"""CLTree's options."""

from dataclasses import dataclass
from typing import Literal

from mr_algos.cltree.settings import DEEPEST, Settings
from mr_algos.options import Options, require


@dataclass(frozen=True, kw_only=True)
class CltreeOptions(Options):
    """The options of `mr-algos cltree`."""

    criterion: Literal["gain", "ratio"] = "gain"
    max_depth: int = Settings.max_depth
    min_y: float = Settings.min_y
    min_rd: float = Settings.min_rd
    no_noise: bool = False
    sql: Literal["standard", "sqlite", "spark"] = "standard"

    def __post_init__(self) -> None:
        super().__post_init__()
        require(1 <= self.max_depth <= DEEPEST, f"--max-depth is from 1 to {DEEPEST}, not {self.max_depth}")
        for flag, share in (("--min-y", self.min_y), ("--min-rd", self.min_rd)):
            require(0 <= share <= 1, f"{flag} is a share from 0 to 1, such as 0.01 or 1%, not {share:g}")

    @property
    def settings(self) -> Settings:
        return Settings(self.criterion, self.max_depth, self.min_y, self.min_rd)
