import numpy as np
import pytest


@pytest.fixture
def tied(write):
    """Arguments for kNN on a coarse grid, where every query has equally near rows in every split."""
    random = np.random.default_rng(0)

    def table(name, count):
        cells, labels = random.integers(0, 12, (count, 3)).tolist(), random.choice(list("abc"), count)
        rows = [[f"{name[0]}{number}", *cells[number], labels[number]] for number in range(count)]
        return write(name, rows, ["id", "x", "y", "z", "label"])

    return [table("queries.csv", 1500), "--train", table("train.csv", 12_000), "-k", "9"]
