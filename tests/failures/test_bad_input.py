"""Bad input stops a run with the file, the line and the cause, and leaves no output."""

import gzip

import pytest

from mr_algos import limits
from mr_algos.records import lines

ROWS = "id,x,y,label\n\na,0,0,p\n# a remark\nb,0,1,p\n{}\nc,9,9,q\nd,9,8,q\n"
FAULTS = {
    "e,1,two,q": "y is 'two', which is not a number",
    "e,1,inf,q": "y is 'inf', which is not a plain number",
    "e,1": "it has 2 cell(s), not 4",
    "e,1,2,q,3": "it has 5 cell(s), not 4",
    'e,1,2,"q': "a quote is never closed",
}


def refused(drive, *words, status=1):
    """The one line of a run that fails, and that leaves nothing where its result would have gone."""
    outcome = drive(*words, "-q", status=status)
    assert not outcome.out
    assert not outcome.folder.exists()
    assert not list(outcome.folder.parent.glob(".mr_algos-*"))
    (message,) = outcome.err.splitlines()
    return message


@pytest.mark.parametrize("line", FAULTS)
def test_a_bad_row_is_named(drive, write, command, line):
    message = refused(drive, *command, write("bad.csv", ROWS.format(line)))
    assert f"bad.csv, line 6: {FAULTS[line]}" in message
    assert "--skip-bad-rows" in message


@pytest.mark.parametrize("gap", ["", "NaN", "?"])
def test_a_missing_cell_needs_a_remedy_except_in_cltree(drive, write, good, gap):
    path = write("gap.csv", ROWS.format(f"e,1,{gap},q"))
    for words in (["kmeans", path, "-k", 2], ["knn", path, "--train", good, "-k", 1]):
        message = refused(drive, *words)
        assert "gap.csv, line 6: y is missing" in message
        assert "--skip-bad-rows, or fill the gaps with --impute mean" in message
        assert drive(*words, "--impute", "mean").summary["rows"] == 5
    assert drive("cltree", path).summary["rows"] == 5


@pytest.mark.parametrize("options", [["--splits", 7], ["-r", "local", "--splits", 2]])
def test_the_first_bad_row_is_the_one_named(drive, write, options):
    path = write("bad.csv", "x,y\n" + "1,2\n" * 40 + "3,first\n" + "1,2\n" * 60 + "3,second\n")
    assert "line 42: y is 'first'" in refused(drive, "kmeans", path, "-k", 1, *options)


@pytest.mark.parametrize("save", [str.encode, lambda text: text.encode("utf-16"), lambda t: gzip.compress(t.encode())])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_lines_are_counted_as_an_editor_counts_them(drive, write, monkeypatch, save, end):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 5)
    path = write("bad.csv", save('Title\nid,x\n"two\nlines",1\n\nb,2\nc,oops\nd,4\n'.replace("\n", end)))
    assert "bad.csv, line 7: x is 'oops'" in refused(drive, "kmeans", path, "-k", 1)


def test_a_bad_row_among_small_parts_is_given_its_own_file(drive, write, model, tmp_path):
    for part in range(20):
        write(f"parts/{part:02}.csv", f"id,x,y\r\na{part},0,0\r\nb{part},9,{'oops' if part == 13 else 9}")
    words = "predict", tmp_path / "parts", "--model", model
    assert "13.csv, line 3: y is 'oops'" in refused(drive, *words)
    outcome = drive(*words, "--skip-bad-rows", "--splits", 2)
    assert [line.split()[0] for line in outcome.lines] == [f"{row}{part}" for part in range(20) for row in "ab"]
    assert outcome.results == ["c1", "c2"] * 13 + ["c1", "\\N"] + ["c1", "c2"] * 6
    assert (outcome.folder / "skipped/part-00000").read_text().startswith(f"{tmp_path}/parts/13.csv\t")


def test_nothing_is_printed_before_a_late_fault(drive, write, model, monkeypatch):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 50)
    path = write("bad.csv", "x,y\n" + "1,2\n" * 100 + "3,oops\n")
    assert drive("predict", path, "--model", model, status=1, folder=False).out == ""


def test_skipped_rows_keep_their_lines_and_are_listed(drive, write, model):
    path = write("bad.csv", "id,x,y\na,0,0\nb,1,two\nc,9,9\nd,1\ne,0,1\n")
    outcome = drive("predict", path, "--model", model, "--skip-bad-rows")
    assert outcome.lines == ["a\tc1", "b\t\\N", "c\tc2", "d\t\\N", "e\tc1"]
    assert (outcome.summary["rows"], outcome.summary["skipped"]) == (3, 2)
    assert (outcome.folder / "skipped/part-00000").read_text().splitlines() == [
        f"{path}\tb,1,two\ty is 'two', which is not a number",
        f"{path}\td,1\tit has 2 cell(s), not 3",
    ]
    for most in ("1", "30%"):
        message = refused(drive, "predict", path, "--model", model, "--skip-bad-rows", "--max-bad-rows", most)
        assert "2 of 5 rows are unusable" in message


def test_an_absent_or_empty_input_is_an_error(drive, write, tmp_path, command):
    (tmp_path / "folder").mkdir()
    for name in ("absent.csv", "absent/*.csv"):
        assert f"{name}: no such file or folder" in refused(drive, *command, tmp_path / name)
    for path in (write("empty.csv", ""), write("header.csv", "id,x,y,label\n"), tmp_path / "folder"):
        assert f"{path}: no rows" in refused(drive, *command, path)
    refused(drive, *command, "", status=2)


def test_a_message_cannot_drive_the_terminal(drive, write):
    assert "\x1b" not in refused(drive, "kmeans", write("\x1b[2J.csv", "x\n1\n2\n\x1b[2J\n"), "-k", 1)


def test_each_limit_is_refused_by_name(drive, write, good):
    long_line = write("long.csv", b"x\n1\n" + b"7" * (limits.MAX_LINE_BYTES + 1) + b"\n2\n")
    assert "longer than the limit of 16 MB" in refused(drive, "kmeans", long_line, "-k", 1)
    for wide in ("1," * limits.MAX_COLUMNS + "1\n", "1 " * 2_000_000, f"a {limits.MAX_COLUMNS + 1}:1\n"):
        assert "columns; the limit is 100,000" in refused(drive, "kmeans", write("wide", wide), "-k", 1)
    for words in (["kmeans", good], ["knn", good, "--train", good]):
        assert "at most 10,000" in refused(drive, *words, "-k", limits.MAX_K + 1, status=2)
    many = write("many.csv", [(row, f"w{row}") for row in range(limits.MAX_CLASSES + 1)], ["x", "word"])
    assert "over 100,000 labels" in refused(drive, "knn", write("query.csv", "x\n1\n"), "--train", many)
    assert "over 1,000 categories" in refused(drive, "kmeans", many, "-k", 2, "--categorical", "word")
