"""Folders of parts, Parquet and LIBSVM, and formats that are refused."""

import gzip
import io
import lzma
import tarfile
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

from mr_algos.errors import DataError
from mr_algos.records import packing


def as_parquet(**columns):
    sink = io.BytesIO()
    parquet.write_table(pa.table(columns), sink, row_group_size=2)
    return sink.getvalue()


def test_parts_are_read_in_path_order_without_marker_files(read, write, tmp_path):
    files = {"b/p0": "x,y\n5,6\n", "a/p1": "x,y\n3,4\n", "a/p0": "x,y\n1,2\n", "a/p2": "x,y\n", "a/p3": ""}
    for name, content in {**files, "_SUCCESS": "", "a/.p0.crc": b"\xff\0", "_temporary/p0": "x,y\n9,9\n"}.items():
        write(f"in/{name}", content)
    for given in ("in", "in/*", "in/*/p*", "in/**"):
        assert read(tmp_path / given).features == [[1, 2], [3, 4], [5, 6]]


def test_parts_are_matched_by_name(read, write):
    parts = ["Report\nid,x,y\na,1,2\n", "Report\nid,y,x\nb,4,3\n", "Y;ID;X;z\n6,5;c;5;0\n", "d,7,8\n"]
    parts += [as_parquet(y=[10], x=[9], id=["e"])]
    found = read(*(write(f"p{number}", part) for number, part in enumerate(parts)), features="x,y")
    assert (found.kept, found.features) == (list("abcde"), [[1, 2], [3, 4], [5, 6.5], [7, 8], [9, 10]])


def test_a_header_may_be_a_part_of_its_own(read, write):
    found = read(write("p0", "id,x,colour\n"), write("p1", "7,1,red\n"), write("p2", "id,x,colour\n8,2,blue\n"))
    assert (found.kept, found.features) == (["7", "8"], [[1], [2]])
    assert read(write("p0", "id,x,colour\n"), write("p1", "7,1,red\n")).kept == ["7"]


def test_parts_that_do_not_match_are_refused(read, write):
    with pytest.raises(DataError, match="p0 has no column z"):
        read(write("p0", "x,y\n1,2\n"), write("p1", "x,z\n1,2\n"))
    with pytest.raises(DataError, match=r"p1 has 3 columns, but .*p0 has 2"):
        read(write("p0", "1,2\n"), write("p1", "1,2,4\n"))
    with pytest.raises(DataError, match="second header"):
        read("x,y\n1,2\n3,4\ny,x\n6,5\n", skip_bad_rows=True)


def test_folder_names_are_columns_but_not_features(read, write, tmp_path):
    write("in/year=2024/label=a%2Fb/part-0", "1\x012\n")
    write("in/year=2025/label=__HIVE_DEFAULT_PARTITION__/part-0", "3\x014\n")
    found = read(tmp_path / "in", keep="year")
    assert (found.features, found.kept, found.labels) == ([[1, 2], [3, 4]], ["2024", "2025"], ["a/b", None])
    assert read(tmp_path / "in", features="1,year").features == [[1, 2024], [3, 2025]]


def test_a_folder_that_links_to_itself_is_refused(read, write, tmp_path):
    write("in/part-0", "1,2\n")
    (tmp_path / "in/again").symlink_to(tmp_path / "in")
    with pytest.raises(DataError, match="links back"):
        read(tmp_path / "in")


def test_parquet_needs_no_extension(read, write):
    content = as_parquet(
        id=[2**62 + 1, 2, 3],
        x=pa.array([1, None, 3], pa.int8()),
        y=pa.array([0.5, 1.5, 2.5], pa.float32()),
        z=[Decimal("1.10"), Decimal("2.20"), None],
        label=pa.array(["a", "b", "a"]).dictionary_encode(),
        blob=[b"\xff", b"", None],
        parts=[{"a": 1}] * 3,
    )
    found = read(write("part-00000", content), gaps=True)
    np.testing.assert_equal(found.features, [[1, 0.5, 1.1], [np.nan, 1.5, 2.2], [3, 2.5, np.nan]])
    assert (found.kept, found.labels) == (["4611686018427387905", "2", "3"], ["a", "b", "a"])
    assert found.said.endswith("left out blob, parts")


@pytest.mark.parametrize("kind", ["int8", "uint16", "int32", "int64", "float16", "float32", "float64"])
def test_parquet_numbers_of_any_type(read, kind):
    column = pa.array(np.array([1, 127, 3], kind), mask=np.array([False, False, True]))
    np.testing.assert_equal(
        read(as_parquet(x=column, y=column), gaps=True).features, [[1, 1], [127, 127], [np.nan] * 2]
    )


@pytest.mark.parametrize("kind", [pa.list_(pa.float32()), pa.large_list(pa.float64()), pa.list_(pa.int16(), 2)])
def test_a_list_of_numbers_is_a_feature_for_each_place(read, kind):
    content = as_parquet(id=list("abc"), v=pa.array([[1, 2], [3, None], [5, 6]], kind), w=[7, 8, 9])
    found = read(content, skip_bad_rows=True)
    assert (found.roles.features, found.features) == (("v[1]", "v[2]", "w"), [[1, 2, 7], [5, 6, 9]])
    assert found.blocks[0].skipped[0][1:3] == ("b,3,,8", "v[2] is missing")
    assert read(content, features="v", skip_bad_rows=True).features == [[1, 2], [5, 6]]
    assert read(content, features="v[1]", keep="v[2],w").kept == ["2\t7", "\\N\t8", "6\t9"]


def test_lists_may_be_null_but_not_uneven(read):
    assert read(as_parquet(v=[[1.0, 2.0], None]), gaps=True).gaps == [[1, 0], [1, 1]]
    with pytest.raises(DataError, match="the lists in v differ in length"):
        read(as_parquet(v=[[1.0, 2.0], [3.0]]))


def test_long_texts_make_parquets_blocks_shorter(read, monkeypatch):
    monkeypatch.setattr(packing, "_LARGEST_BLOCK", 1500)
    found = read(as_parquet(id=[mark * 1000 for mark in "abc"], v=[[1, 2], [3, 4], [5, 6]]))
    assert (len(found.blocks), found.features) == (3, [[1, 2], [3, 4], [5, 6]])


def test_libsvm_omits_zeros(read, write):
    lines = ["+1 1:0.5 3:2 ", "-1 qid:4 2:1e1 # seen", "+1"]
    found = read("# heart\n" + "\r\n".join(lines))
    assert (found.features, found.labels) == ([[0.5, 0, 2], [0, 10, 0], [0, 0, 0]], ["+1", "-1", "+1"])
    assert found.kept == lines
    assert read(write("p0", "a 1:1\n"), write("p1", "b 2:2\n")).features == [[1, 0], [0, 2]]
    assert read("a 0:1 1:2\n").features == [[1, 2]]


def test_a_faulty_libsvm_line_is_a_bad_row(read):
    found = read("a 1:1\nb 1:\nc 1:x\nd 1:4\n", skip_bad_rows=True)
    assert found.features == [[1], [4]]
    assert [row.number for row in found.blocks[0].skipped] == [2, 3]


def as_tar():
    sink = io.BytesIO()
    with tarfile.open(fileobj=sink, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("rows.csv"))
    return sink.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("a.zst", pa.compress(b"1,2\n", "zstd", asbytes=True), "Zstandard"),
        ("a.xz", lzma.compress(b"1,2\n"), "xz"),
        ("a.snappy", b"\0\0\0\4\0\0\0\6\4\x0c1,2\n", "Snappy"),
        ("a.xlsx", b"PK\3\4\x14\0", "Excel"),
        ("000000_0", b"ORC\x11\0", "ORC"),
        ("a.json", b'{"x": 1}\n', "JSON"),
        ("a.tgz", as_tar(), "a tar archive"),
        ("a.gz", gzip.compress(b"1,2\n" * 99)[:-9], "cut short or damaged"),
        ("a.parquet", as_parquet(x=[1])[:-9], "cannot be read as Parquet"),
        ("a.arff", "@relation r\n@attribute x real\n@data\n{0 1}\n", "only dense ARFF"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_what_cannot_be_read_is_refused_by_name(read, write, name, content, said):
    with pytest.raises(DataError, match=f"{name}.*{said}"):
        read(write(name, content))
