"""Which column is what, and how result lines are written."""

import csv
import gzip
import io
import sys

import pytest

from mr_algos.errors import UsageError


@pytest.mark.parametrize("name", ["id", "ID", "CustomerID", "customerid", "trip_id", "Row ID", "userId", "", "uuid"])
def test_an_id_is_known_by_its_name(read, name):
    found = read(f"{name},x\n007,1\n008,2\n")
    assert (found.kept, found.features) == (["007", "008"], [[1], [2]])


@pytest.mark.parametrize("name", ["citric acid", "PAID", "grid", "width", "idle", "body mass index"])
def test_other_names_are_features(read, name):
    assert read(f"{name},x\n7,1\n8,2\n").features == [[7, 1], [8, 2]]


def test_columns_that_are_left_out_are_named(read):
    found = read("shop_id,id,x,town,Class\n1,2,3,Porto,4\n")
    assert found.said.endswith("id id; label Class; 1 feature (x); left out shop_id, town")


def test_columns_are_chosen_by_name_number_or_range(read):
    text = "a,b,c,d,e\n1,2,3,4,5\n"
    found = read(text, features="E,2-3", id="a", label="4", keep="d,1")
    assert (found.features, found.labels, found.kept) == ([[5, 2, 3]], ["4"], ["4\t1"])
    for options in ({"features": "6"}, {"label": "f"}, {"id": "1-2"}, {"features": "1-2", "label": "a"}):
        with pytest.raises(UsageError):
            read(text, **options)


@pytest.mark.parametrize(
    ("train", "queries"),
    [
        ("x,y,size\n0,0,1\n9,0,2\n", "Y,X\n0,8\n"),
        ("x,y,class\n0,0,1\n9,0,2\n", "class,y,x\n1,0,8\n"),
        ("x,y,size,Remarks\n0,0,1,seen\n9,0,2,seen\n", "x,y,other\n8,0,5\n"),
        ("x,y,size\n0,0,1\n9,0,2\n", "x;y\n7,5;0\n"),
        ("label,x,y\n1,0,0\n2,9,0\n", "8,0\n"),
        ("1 1:0\n2 1:9\n", "0 1:8 3:1\n"),
    ],
)
def test_knn_finds_the_label_and_matches_the_queries(drive, write, train, queries):
    assert drive("knn", write("queries", queries), "--train", write("train", train), "-k", 1).results == ["2"]


@pytest.mark.parametrize(("train", "flag"), [("0,1\n9,2\n", "--label 2"), ("x,a,b\n0,p,r\n9,q,s\n", "--label b")])
def test_knn_shows_the_flag_where_the_label_is_in_doubt(drive, write, train, flag):
    path = write("train", train)
    assert flag in drive("knn", path, "--train", path, "-k", 1, status=1).err


def test_categories_become_one_hot_columns_of_the_model(drive, write):
    path = write("rows.csv", "x,colour\n0,red\n0,red\n0,red\n0,blue\n")
    fitted = drive("kmeans", path, "-k", 2, "--categorical", "colour")
    assert fitted.results == ["c1", "c1", "c1", "c2"]
    new = write("new.csv", "colour,x\nblue,0\nred,0\n")
    assert drive("predict", new, "--model", fitted.folder).results == ["c2", "c1"]
    train = write("train.csv", "x,colour,label\n0,red,r\n0,blue,b\n")
    assert drive("knn", new, "--train", train, "-k", 1, "--categorical", "colour").results == ["b", "r"]


def test_csv_output_has_a_header_and_no_formula(drive, write):
    ids = ["=1+1", "+A1", "-A1", "@SUM(A1)", "-5", 'a "b", c', "two\nlines"]
    text = io.StringIO()
    csv.writer(text).writerows([["=id", "x", "label"], *([row_id, 1, "=cmd"] for row_id in ids)])
    path = write("rows.csv", text.getvalue())
    out = drive("knn", path, "--train", path, "--id", "=id", "--format", "csv", folder=False).out
    shown = ["'=1+1", "'+A1", "'-A1", "'@SUM(A1)", "-5", 'a "b", c', "two lines"]
    assert list(csv.reader(io.StringIO(out))) == [["'=id", "prediction"], *([cell, "'=cmd"] for cell in shown)]


@pytest.mark.parametrize("plan", ["map", "sort", "join"])
def test_small_parts_give_the_lines_of_one_file(drive, write, tmp_path, plan):
    rows = [(row * 7 % 11, row * 5 % 13, "pqr"[row % 3]) for row in range(60)]
    for part in range(20):
        write(f"parts/{part:02}.csv", rows[3 * part : 3 * part + 3], ["x", "y", "label"])
    options = "--result", "neighbours", "-k", 3, "--plan", plan, "--splits", 3
    whole, parts = write("whole.csv", rows, ["x", "y", "label"]), tmp_path / "parts"
    expected = drive("knn", whole, "--train", whole, *options).lines
    assert drive("knn", parts, "--train", parts, *options).lines == expected


def test_standard_input_may_be_packed(drive, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(b"x\n0\n1\n9\n"))))
    assert drive("kmeans", "-", "-k", 2, folder=False).out == "0\tc1\n1\tc1\n9\tc2\n"
