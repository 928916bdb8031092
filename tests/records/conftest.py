from pathlib import Path

import pytest
from records.reading import read_table


@pytest.fixture
def read(tmp_path, write):
    """Read paths, or the content of one file."""
    scratch = tmp_path / "scratch"
    scratch.mkdir()

    def run(*inputs, **options):
        paths = [given if isinstance(given, Path) else write("table.csv", given) for given in inputs]
        return read_table(paths, scratch, **options)

    return run
