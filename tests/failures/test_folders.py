"""What -o and --overwrite may replace, and paths with odd names."""

import os

import pytest


@pytest.fixture
def into(drive, good):
    def run(folder, *options, status=0, source=good):
        return drive("kmeans", source, "-k", 2, "-o", folder, *options, status=status, folder=False).err

    return run


def test_an_earlier_result_is_replaced_only_on_request(into, tmp_path, snapshot):
    folder = tmp_path / "out"
    into(folder)
    before = snapshot(folder)
    assert "add --overwrite" in into(folder, "--keep", "none", status=2)
    assert snapshot(folder) == before
    into(folder, "--keep", "none", "--overwrite")
    assert (folder / "rows/part-00000").read_text() == "c1\nc1\nc2\nc2\n"


def test_a_failed_run_leaves_the_earlier_result(into, write, tmp_path, snapshot):
    bad = write("bad.csv", "x\n1\n2\noops\n")
    into(tmp_path / "out")
    before = snapshot(tmp_path)
    into(tmp_path / "out", "--overwrite", source=bad, status=1)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("name", ["thesis.txt", "summary.json", "rows/part-00000", ".git/HEAD"])
def test_another_folder_is_never_replaced(into, write, tmp_path, snapshot, name):
    write(f"mine/{name}", '{"columns": []}')
    (tmp_path / "link").symlink_to(tmp_path / "mine")
    before = snapshot(tmp_path)
    for folder in ("mine", "link", f"mine/{name}", f"mine/{name}/below", "."):
        into(tmp_path / folder, "--overwrite", status=2)
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("name", ["notes.txt", "rows/notes.txt", "iterations/plots/first.png"])
def test_a_result_that_has_gained_files_is_not_replaced(into, write, tmp_path, name):
    into(tmp_path / "out")
    added = write(f"out/{name}", "mine")
    assert "more than an earlier result" in into(tmp_path / "out", "--overwrite", status=2)
    assert added.exists()


def test_an_input_is_never_replaced(into, drive, good, tmp_path, snapshot):
    folder = tmp_path / "out"
    into(folder, "--keep", "x,y")
    (tmp_path / "link").symlink_to(folder / "rows/part-00000")
    before = snapshot(tmp_path)
    for source in (folder / "rows", folder / "rows/part-*", tmp_path / "link"):
        assert "is an input" in into(folder, "--overwrite", source=source, status=2)
    again = "-o", folder, "--overwrite"
    for words in (["predict", "--model", folder], ["kmeans", "--centres", folder / "centres.txt"]):
        assert "is an input" in drive(*words, good, *again, status=2, folder=False).err
    assert snapshot(tmp_path) == before


def test_a_scripts_empty_variable_does_not_run_the_example(drive, tmp_path):
    for name in ("knn", "kmeans", "cltree"):
        assert "no input was named" in drive(name, "--overwrite", status=2).err
        drive(name, "-o", "", status=2, folder=False)


@pytest.mark.parametrize("runner", ["inline", "local"])
def test_paths_may_hold_any_character(drive, write, tmp_path, runner):
    odd = 'it\'s a "file" [1], é 股 $HOME; %20 *' + os.fsdecode(b"\xff")
    path = write(f"{odd}/{odd}.csv", "id,x,label\na,0,p\nb,9,q\nc,oops,q\n")
    folder, scratch = tmp_path / f"out {odd}", tmp_path / f"scratch {odd}"
    scratch.mkdir()
    words = path.parent, "--train", path, "-k", 1, "--skip-bad-rows", "-r", runner, "--splits", 1
    drive("knn", *words, "-o", folder, "--local-tmp-dir", scratch, folder=False)
    assert (folder / "rows/part-00000").read_text() == "a\tp\nb\tq\nc\t\\N\n"
    assert not os.listdir(scratch)
