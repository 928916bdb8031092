"""One small table, saved in many ways."""

import bz2
import gzip

import pytest

from mr_algos.errors import DataError, UsageError

PLAIN = "id,x,y,label\nA,1.5,-2,red\nB,1200.25,0.5,Rosé\nC,3,4,red\n"
FEATURES = [[1.5, -2], [1200.25, 0.5], [3, 4]]
HEADER, *ROWS = PLAIN.splitlines(keepends=True)
BODY = "".join(ROWS)
GERMAN = PLAIN.replace(",", ";").replace(".", ",")

SAVED = {
    "commas": PLAIN,
    "semicolons": PLAIN.replace(",", ";"),
    "tabs": PLAIN.replace(",", "\t"),
    "bars": PLAIN.replace(",", "|"),
    "ctrl-a": PLAIN.replace(",", "\x01"),
    "one space": PLAIN.replace(",", " "),
    "aligned": "  id   x        y  label\n  A    1.5     -2  red \n  B 1200.25 \t 0.5  Rosé\n  C    3        4  red\n",
    "space after commas": PLAIN.replace(",", ", "),
    "space around bars": PLAIN.replace(",", " | "),
    "decimal commas": GERMAN,
    "decimal commas and tabs": GERMAN.replace(";", "\t"),
    "quoted decimal commas": 'id,x,y,label\nA,"1,5",-2,red\nB,"1200,25","0,5",Rosé\nC,3,4,red\n',
    "thousands points": GERMAN.replace("1200", "1.200"),
    "thousands spaces": GERMAN.replace("1200", "1\u00a0200"),
    "thousands commas": PLAIN.replace("1200.25", '"1,200.25"'),
    "exponents": PLAIN.replace("1200.25", "1.20025E+03").replace("0.5", "5e-1"),
    "signs": PLAIN.replace("-", "\u2212").replace("1.5", "+1.5").replace("0.5", ".5").replace("3", "3."),
    "all quoted": '"' + PLAIN[:-1].replace(",", '","').replace("\n", '"\n"') + '"\n',
    "space before quotes": '"' + PLAIN[:-1].replace(",", '", "').replace("\n", '"\n"') + '"\n',
    "byte order mark": "\ufeff" + PLAIN,
    "CR LF": PLAIN.replace("\n", "\r\n"),
    "CR": PLAIN.replace("\n", "\r"),
    "CR CR LF": PLAIN.replace("\n", "\r\r\n"),
    "no last line end": PLAIN[:-1],
    "empty rows": f"\n{HEADER}\n{ROWS[0]}  \n,,,\n{ROWS[1]}{ROWS[2]}\n,,,\n",
    "comments": f"# made, by hand\n{HEADER}{ROWS[0]}# D,5,6,red\n{ROWS[1]}  # more\n{ROWS[2]}# end\n",
    "title": f"Wines of 2024\n\n{PLAIN}",
    "padded title": f"Wines,,,\n,,,\n{PLAIN}",
    "export details": f"Exported,2024-01-05\nRows,3\n{PLAIN}",
    "Excel's separator line": "sep=;\n" + GERMAN,
    "group names": f",Place,,\n{PLAIN}",
    "commented header": f"# {PLAIN}",
    "header after a hash": f"#{PLAIN}",
    "column named #": PLAIN.replace("id", "#"),
    "joined parts": f"\ufeff{HEADER}{ROWS[0]}\ufeff{HEADER}{ROWS[1]}{HEADER}{ROWS[2]}",
    "capitals": HEADER.upper() + BODY,
    "last separator": PLAIN.replace("\n", ",\n"),
    "last separator in rows": HEADER + BODY.replace("\n", ",\n"),
    "last separator in header": HEADER.replace("\n", ",\n") + BODY,
    "R's write.csv": PLAIN.replace("id", '""'),
    "R's write.table": '"x" "y" "label"\n"A" 1.5 -2 "red"\n"B" 1200.25 0.5 "Rosé"\n"C" 3 4 "red"\n',
    "separate accents": PLAIN.replace("é", "e\u0301"),
    "NUL padding": PLAIN.replace("é", "é\0\0"),
    "UTF-16": PLAIN.encode("utf-16"),
    "UTF-16 with no mark": PLAIN.encode("utf-16-be"),
    "UTF-32": PLAIN.encode("utf-32"),
    "Windows-1252": PLAIN.encode("cp1252"),
    "gzip": gzip.compress(PLAIN.encode()),
    "gzip members": b"".join(gzip.compress(line.encode()) for line in [HEADER, "", *ROWS]),
    "bzip2 members": b"".join(bz2.compress(line.encode()) for line in [HEADER, *ROWS]),
    "ARFF": "% it's wine\n@RELATION wine\n@attribute id string\n@attribute 'x' REAL\n@attribute y numeric\n"
    "@attribute label {red, 'Rosé'}\n\n@data\n% rows\n" + BODY.replace("Rosé", "'Rosé'"),
}


@pytest.mark.parametrize("way", SAVED)
def test_every_way_of_saving_reads_the_same(read, way):
    found = read(SAVED[way])
    assert (found.kept, found.features, found.labels) == (["A", "B", "C"], FEATURES, ["red", "Rosé", "red"])


def test_the_reading_is_told_in_one_line(read):
    said = read("Wines\n" + GERMAN.replace("label", "colour")).said
    assert said.endswith(
        "table.csv: semicolons, header, decimal commas, 1 title line(s) skipped; id id; "
        "2 features (x, y); left out colour"
    )


def test_a_row_with_no_id_is_kept_as_it_was_read(read):
    assert read(' 1.50, "a,b",2\r\n3,c,4\r\n').kept == [' 1.50, "a,b",2', "3,c,4"]


def test_quoted_cells_hold_separators_quotes_and_line_ends(read):
    found = read('id,x\n"a,b",1\n"say ""hi""",2\n"two\r\n\r\n# lines",3\n5" nail,4\nback\\\tslash,5\n')
    assert found.kept == ["a,b", 'say "hi"', "two\\n\\n# lines", '5" nail', "back\\\\\\tslash"]
    assert found.features == [[1], [2], [3], [4], [5]]


def test_hive_text_has_no_quoting(read):
    found = read('"a\x011\x01\\N\nb"\x012\x013\n', id="1", gaps=True)
    assert (found.kept, found.gaps) == (['"a', 'b"'], [[0, 1]])


def test_the_originals_format_has_an_id_and_may_have_a_label(read):
    found = read("S1;a;1,2\nS2;b;3.5,4\n")
    assert (found.kept, found.labels, found.features) == (["S1", "S2"], ["a", "b"], [[1, 2], [3.5, 4]])
    assert read("R1;1,2\n").features == [[1, 2]]
    assert read("R1;1,2\n", decimal=",").features == [[1.2]]


def test_a_first_cell_may_start_with_a_hash_sign(read):
    assert read("id,x\n#17,1\n#18,2\nB,3\n").kept == ["#17", "#18", "B"]
    assert read("name\tcolour\tx\na\t#fff\t1\n\t#000\t2\n").features == [[1], [2]]


@pytest.mark.parametrize("first", ["0,1,2", "0,1,2,3", "2019,2020,2021", "1990,2000"])
def test_a_first_line_that_counts_up_needs_a_flag(read, first):
    numbers = [float(cell) for cell in first.split(",")]
    text = f"{first}\n{','.join('7' * len(numbers))}\n{first}\n"
    with pytest.raises(DataError, match="add --header or --no-header"):
        read(text)
    assert read(text, header=True).features == [[7] * len(numbers), numbers]
    assert read(text, header=False).features == [numbers, [7] * len(numbers), numbers]


def test_years_beside_a_word_need_a_flag_unless_the_rows_have_them_too(read):
    with pytest.raises(DataError, match="add --header or --no-header"):
        read("country,1990,2000\nPeru,1.5,2\n")
    assert read("Peru,1990,2000\nChad,1980,1995\n").features == [[1990, 2000], [1980, 1995]]


def test_numbered_columns_are_a_header_beside_an_index_or_a_name(read):
    assert read(",0,1\n0,5,6\n1,7,8\n").features == [[5, 6], [7, 8]]
    assert read("id,400.5,401\na,5,6\nb,7,8\n").features == [[5, 6], [7, 8]]
    assert read("0,1,2,label\n5,6,7,a\n8,9,1,b\n").features == [[5, 6, 7], [8, 9, 1]]
    assert read("id,2019,2020,total\na,1,2,3\nid,2019,2020,total\nid2,4,5,9\n", features="2-3").kept == ["a", "id2"]


def test_a_table_with_no_header_may_have_a_title(read):
    assert read("Wines\n1,2,3\n4,5,6\n").features == read("Wines,,\n1,2,3\n4,5,6\n").features == [[1, 2, 3], [4, 5, 6]]


def test_a_faulty_first_row_is_not_taken_for_a_title(read):
    assert read("1,2\n3,4,5\n6,7,8\n9,1,2\n", skip_bad_rows=True).reasons == ["it has 2 cell(s), not 3"]
    assert read("NA,2,?\n3,4,5\n", gaps=True).gaps == [[0, 0], [0, 2]]
    with pytest.raises(DataError, match="may be a header or a row"):
        read("oops,2,3\n3,4,5\n6,7,8\n")


def test_a_row_of_totals_is_no_row(read):
    assert read("id,x\na,1\nb,2\nTotal,3\n", skip_bad_rows=True).reasons == ["it looks like a row of totals"]
    assert read("id,x\na,1\nb,2\nTotal Recall,3\n").kept == ["a", "b", "Total Recall"]


def test_options_override_what_is_found(read):
    assert read("1:2\n3:4\n", delimiter=":").features == [[1, 2], [3, 4]]
    assert read("x,label\n1,да\n".encode("cp1251"), encoding="cp1251").labels == ["да"]
    with pytest.raises(UsageError, match="--delimiter is one ASCII character"):
        read(PLAIN, delimiter="::")


@pytest.mark.parametrize("content", ["", "\n\n", "\ufeff", HEADER, f"# nothing\n{HEADER},,,\n", bz2.compress(b"")])
def test_a_file_with_no_rows_is_an_error(read, content):
    with pytest.raises(DataError, match="no rows"):
        read(content)
