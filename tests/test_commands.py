"""The `mr-algos` script, the Python functions, and the examples in the docs."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import mr_algos
from drivers.__main__ import COMMANDS, main
from drivers.command import exit_status

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def test_version_and_a_missing_command(capsys):
    assert (exit_status(main, ["--version"]), exit_status(main, ["cluster"])) == (0, 2)
    out, err = capsys.readouterr()
    assert out == f"mr-algos {mr_algos.__version__}\n"
    assert "knn, kmeans, cltree, predict" in err


@pytest.mark.parametrize("command", COMMANDS)
def test_help_imports_nothing_heavy(command):
    words = [sys.executable, "-X", "importtime", "-m", "drivers", command, "--help"]
    ran = subprocess.run(words, cwd=ROOT, capture_output=True, text=True, check=True)
    assert f"mr-algos {command}" in ran.stdout
    assert not re.search(r"\| +(numpy|numba|pyarrow|mrjob)$", ran.stderr, re.MULTILINE)


def test_every_public_name_is_documented():
    assert all(getattr(mr_algos, name).__doc__ for name in mr_algos.__all__)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run_and_its_links_lead_somewhere(page, tmp_path, monkeypatch):
    os.symlink(ROOT / "sample_data", tmp_path / "sample_data")
    monkeypatch.chdir(tmp_path)
    for block in blocks(page, "sh"):
        for line in block.replace("\\\n", " ").splitlines():
            if line.startswith("mr-algos "):
                assert exit_status(main, shlex.split(line, comments=True)[1:]) == 0, line
    exec("\n".join(blocks(page, "python")), {})
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize(
    "run",
    [
        lambda: mr_algos.run_knn(ROOT / "sample_data/R.txt", []),
        lambda: mr_algos.run_kmeans([]),
        lambda: mr_algos.run_cltree([]),
        lambda: mr_algos.run_predict([], ROOT / "tests/stored/kmeans-format-1"),
    ],
)
def test_every_function_refuses_an_empty_list_of_inputs(run):
    with pytest.raises(mr_algos.UsageError, match="no input was named"):
        run()
