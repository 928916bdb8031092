"""What the user may choose about the tree and its clusters."""

from dataclasses import dataclass

FEWEST_ROWS = 10  # no test has any power on fewer
NODES_PER_CLUSTER = 40  # nodes are cut down to this fraction of the smallest cluster, to trace its outline
NODES_PER_TABLE = 50_000  # but never below this fraction of the table, which bounds the tree
DEEPEST = 500  # walks of the tree recurse, and SQLite refuses expressions 1,000 deep


@dataclass(frozen=True)
class Settings:
    """`min_y` is the smallest cluster, as a share of the table's rows. `min_rd` is the sparsest region
    that a cluster keeps, as a share of the cluster's own density."""

    criterion: str = "gain"
    max_depth: int = 60
    min_y: float = 0.005
    min_rd: float = 0.0

    def smallest_cluster(self, rows: int) -> float:
        return max(FEWEST_ROWS, self.min_y * rows)

    def smallest_node(self, rows: float) -> float:
        """The fewest rows that are cut further."""
        return rows * max(self.min_y / NODES_PER_CLUSTER, 1 / NODES_PER_TABLE)
