import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import sys
import termios
from contextlib import contextmanager, nullcontext, redirect_stderr

import pytest

from mr_algos.mapreduce import session
from mr_algos.report.progress import count_instead, progress_bar, told_of
from mr_algos.report.terminal import number, percent, printable, shortened, table, width

DRIVERS = ["knn", "kmeans", "cltree", "predict"]


@pytest.fixture(autouse=True)
def eighty_columns(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")


def test_table_lines_up_wide_and_combining_letters():
    lines = table(["name", "rows"], [["東京", 1200], ["e\u0301", None], ["a\nb\x1b[2J", 0.5]]).split("\n")
    assert lines == [
        "name          rows",
        "東京         1,200",
        "e\u0301                -",
        r"a\nb\x1b[2J    0.5",
    ]


def test_wide_table_goes_on_below_and_loses_no_cell():
    header = ["cluster", *(f"{'長い名前' * 9}{n}" for n in range(9))]
    blocks = [block.split("\n") for block in table(header, [["x" * 200, *range(9)]]).split("\n\n")]
    assert all(width(head) == width(row) <= 80 for head, row in blocks)
    assert [cell for _, row in blocks for cell in row.split()[1:]] == list("012345678")
    assert [name[-1] for head, _ in blocks for name in head.split()[1:]] == list("012345678")


def test_shortened_text_fits_and_keeps_both_ends():
    assert shortened("abcdefghijklmnop", 12) == "abcde...mnop"
    assert shortened("一二三四五六七八", 12) == "一二...七八"
    assert shortened("一二三四五六", 12) == "一二三四五六"


def test_control_characters_are_spelt_out_but_spaces_and_joiners_stay():
    assert printable("a\u3000b\xa0c\u200cd\n\x07\u202e") == "a\u3000b\xa0c\u200cd\n\\x07\\u202e"


def test_rounding_never_claims_all_or_none():
    shares = [0, 1e-7, 0.125, 0.999999, 1]
    assert [percent(share) for share in shares] == ["0.00%", "<0.01%", "12.50%", "99.99%", "100.00%"]
    assert [number(value) for value in (-0.0, 0.012345, 2.5, 100.0, 1234567.8, 2e20)] == [
        *("0", "0.01235", "2.5", "100", "1,234,568", "2e+20")
    ]


@pytest.mark.parametrize("driver", ["knn", "kmeans"])
def test_summary_tables_fit_the_terminal(drive, write, driver):
    header = [*(f"とても長い列の名前 {'x' * 50} {n}" for n in range(30)), "label"]
    rows = [[*(n % 12 * 1000 + n + c / 7 for c in range(30)), f"{'分類' * 30}{n % 12}"] for n in range(120)]
    path = write("rows.csv", rows, header)
    said = drive(driver, path, *(["--train", path] if driver == "knn" else ["-k", 12])).err.split("\n")
    lines = [line for line in said if "  " in line]
    assert len(lines) >= 26
    assert max(map(width, lines)) <= 80


@pytest.mark.parametrize("driver", DRIVERS)
def test_help_fits_two_screens_with_examples(driver):
    text = subprocess.run([sys.executable, "-m", f"drivers.{driver}", "--help"], capture_output=True, text=True).stdout
    assert len(text.splitlines()) <= 60
    assert max(map(len, text.splitlines())) <= 110
    assert f"examples:\n  mr-algos {driver} " in text
    assert "--jobconf" not in text


def test_mrjobs_options_are_behind_a_second_flag():
    command = [sys.executable, "-m", "drivers.kmeans", "--help-mrjob", "-r", "hadoop"]
    assert "--hadoop-bin" in subprocess.run(command, capture_output=True, text=True, check=True).stdout


@contextmanager
def terminal():
    """Make standard error a terminal. Yields a function that reads it until a pattern appears."""
    screen, device = pty.openpty()
    fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))

    def wait_for(pattern, each_frame=lambda: None):
        for _ in range(200):
            assert select.select([screen], [], [], 30)[0], f"nothing more was drawn, and not {pattern}"
            if found := re.search(pattern, os.read(screen, 4096).decode(errors="replace")):
                return found
            each_frame()
        raise AssertionError(f"{pattern} was not drawn")

    with open(device, "w", encoding="utf-8") as file, open(screen, "rb"), redirect_stderr(file):
        yield wait_for


def test_bar_shows_a_clock_then_the_rate_and_time_left_and_is_wiped():
    with terminal() as wait_for:
        with progress_bar("pass 2: searching", 10_000, "B", quiet=False) as advance:
            wait_for(r"pass 2: searching, \d\d:\d\d so far")
            wait_for(r"pass 2: searching +\d+% \|.*\| [\d.]+k?B/s, [\d:]+ left", lambda: advance(100))
            count = count_instead(1000, " queries")
            wait_for(r"[\d.]+k? queries/s, [\d:]+ left", lambda: count(10))
        wait_for(r"\r +\r$")


@pytest.mark.parametrize("quiet", [False, True])
def test_there_is_no_bar_in_a_pipe_or_with_quiet(monkeypatch, quiet):
    monkeypatch.setattr("mr_algos.report.progress.Thread", None)  # so a bar could not start
    with terminal() if quiet else nullcontext(), progress_bar("pass 1", 10, "B", quiet) as advance:
        assert advance(5) is None


def test_counted_lines_pass_unchanged():
    lines, told = [b"%d" % n for n in range(2500)], []
    assert list(told_of(iter(lines), len(lines), told.append)) == lines
    assert sum(told) == len(lines)


@pytest.mark.parametrize("runner", ["inline", "local"])
def test_mappers_and_reducers_count_all_of_their_work(drive, monkeypatch, runner):
    bars = []

    def record(title, total, unit, quiet):
        bars.append((title, total, steps := []))
        return nullcontext(steps.append)

    monkeypatch.setattr(session, "progress_bar", record)
    drive("knn", "-r", runner)
    counted = [(title, total, sum(steps)) for title, total, steps in bars if total]
    assert all(total == done for _, total, done in counted)
    assert re.fullmatch(r"pass \d: searching(, mapper 1)?", counted[-2][0])
    assert re.fullmatch(r"pass \d: searching, reducer 1", counted[-1][0])
