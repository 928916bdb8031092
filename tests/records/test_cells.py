"""What a cell's text is read as."""

import random
from datetime import UTC, datetime

import pytest

from mr_algos.errors import DataError


@pytest.mark.parametrize("gap", ["", "NA", "?", "NaN", "nan", "\\N", " NA ", '""', "#N/A", "null"])
def test_missing_cells(read, gap):
    text = f"x,y\n1,2\n3,{gap}\n5,6\n"
    assert read(text, gaps=True).gaps == [[1, 1]]
    found = read(text, skip_bad_rows=True)
    assert (found.features, found.reasons) == ([[1, 2], [5, 6]], ["y is missing"])


def test_amounts_are_numbers(read):
    found = read('price,share\n"$1,200",12%\n$3.50,7.5 %\n-£4,100%\n5 €,-1%\n')
    assert read("a,b\nR$ 12,USD 3.5\n€\u00a04,5 EUR\n").features == [[12, 3.5], [4, 5]]
    assert found.features == [[1200, 0.12], [3.5, 0.075], [-4, 1], [5, -0.01]]


@pytest.mark.parametrize(
    ("cell", "cause"),
    [
        ("12 kg", "not a number"),
        ("1€50", "not a number"),
        ("0x10", "not a number"),
        ("1e", "not a number"),
        ("-", "not a number"),
        ("1.2.3", "not a number"),
        ("(12)", "not a plain number"),
        ("$1.2M", "not a plain number"),
        ("inf", "not a plain number"),
        ("1e200", "not a plain number"),
        ('"1,5"', "decimal mark is in doubt"),
    ],
)
def test_a_cell_that_is_no_number_is_a_bad_row(read, cell, cause):
    found = read(f"x,y\n1.5,2\n2.5,3\n{cell},4\n", skip_bad_rows=True, gaps=True)
    assert found.features == [[1.5, 2], [2.5, 3]]
    assert cause in found.reasons[0]


def test_amounts_with_units_are_refused_and_not_left_out_as_text(read):
    assert read("x,y\n1,2 kg\n3,4 kg\n", skip_bad_rows=True).reasons[0] == "y is '2 kg', which is not a number"


def test_a_mark_that_may_group_thousands_needs_a_flag(read):
    commas, points = "id;x;y\na;1,250;1\nb;980;2\n", "id;x;y\na;1.250;1\nb;980;2\n"
    assert "decimal mark is in doubt" in read(commas, skip_bad_rows=True).reasons[0]
    with pytest.raises(DataError, match="add --decimal"):
        read(points)
    assert [read(text, decimal=mark).features[0][0] for text in (commas, points) for mark in ".,"] == [
        *(1250, 1.25),
        *(1.25, 1250),
    ]


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%SZ", "%Y/%m/%d %H:%M", "%d/%m/%Y %H:%M:%S", "%m/%d/%Y %I:%M %p"),
        *("%d.%m.%Y %H:%M", "%m/%d/%y %H:%M", "%d-%b-%y %H:%M", "%d %B %Y %H:%M", '"%b %d, %Y %H:%M"'),
    ],
)
def test_a_chosen_date_is_seconds_since_1970(read, form):
    moments = [datetime(2024, 9, 30, 0, 5, tzinfo=UTC), datetime(1999, 2, 1, 13, 0, tzinfo=UTC)]
    text = "when,x\n" + "".join(f"{moment:{form}},1\n" for moment in moments)
    assert read(text, features="when").features == [[moment.timestamp()] for moment in moments]
    assert read(text).features == [[1], [1]]


def test_a_date_with_two_readings_or_none_is_a_bad_row(read):
    found = read("when\n01/02/1970\n02/02/1970\n1970-02-30\n1970-01-01T01:00+01:00\n", features="1", skip_bad_rows=True)
    assert (found.features, len(found.reasons)) == ([[32 * 86400], [0]], 2)


def test_numbers_are_rounded_as_python_rounds_them(read):
    draw = random.Random(0)
    values = [draw.gauss(0, 1) * 10 ** draw.randint(-30, 30) for _ in range(2000)]
    cells = [form % value for value in values for form in ("%r", "%.18e", "%.7g")]
    for text in ("x\n" + "\n".join(cells), "x\n$" + "\n$".join(cells)):
        assert read(text).features == [[float(cell)] for cell in cells]
