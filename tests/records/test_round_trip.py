"""Seeded properties: what is written is read back, wherever blocks end, and no input breaks the reader."""

import gzip
import os
import random

import numpy as np
import pytest
from records.reading import Reading
from records.test_formats import as_parquet
from records.test_layouts import SAVED

from mr_algos.errors import MrAlgosError
from mr_algos.records import lines
from mr_algos.records.lines import file_chunks
from mr_algos.records.parse import Parser

# For a longer search: MR_ALGOS_ROUNDS=100 pytest tests/records/test_round_trip.py
ROUNDS = int(os.environ.get("MR_ALGOS_ROUNDS", "1"))
WORDS = ["red", "Rosé", "股沟", "two words", "a,b", "a;b", 'say "hi"', "it's", "a|b", "two\nlines", "=1+1", "x\\y"]
FORMS = ["%r", "%.18e", "%.2f", "%.0f", "%.5g"]


def generated(draw):
    """A table as text, with its ids, features and labels."""
    separator = draw.choice([",", ",", ";", "\t", "|", " ", "\x01"])
    point = draw.choice(".,") if separator in ";\t" else "."
    end, quotes_all = draw.choice(["\n", "\r\n", "\r"]), separator != "\x01" and draw.random() < 0.2
    padding = " " * draw.choice([0, 0, 1, 2]) * (separator not in "\t\x01")
    words = [word for word in WORDS if separator != "\x01" or "\n" not in word]
    width, rows = draw.randint(2, 5), draw.randint(3, 12)
    order = draw.sample(range(width + 2), width + 2)

    def line(cells):
        def written(cell):
            needs_quotes = separator != "\x01" and any(mark in cell for mark in f'{separator}"\n')
            return '"' + cell.replace('"', '""') + '"' if quotes_all or needs_quotes else cell

        return (separator + padding).join(written(cells[place]) for place in order) + end

    forms = [draw.choice(FORMS) for _ in range(width - 1)] + ["%.2f"]
    numbers = [[form % (draw.gauss(0, 1) * 10 ** draw.randint(-3, 6)) for form in forms] for _ in range(rows)]
    if separator != " ":
        numbers[draw.randrange(rows)][0] = draw.choice(["", "NA", "1"])
    ids, labels = [f"{draw.choice(words)}{row}" for row in range(rows)], draw.choices(words, k=rows)
    header = line(["id", "label", *(f"x{column}" for column in range(width))])
    text = draw.choice(["", "\ufeff"]) + draw.choice(["", "", f"Report{end}", f"# made today{end}"]) + header
    for row_id, label, cells in zip(ids, labels, numbers, strict=True):
        text += draw.choice([""] * 12 + [end, header, f"# a remark{end}"])
        text += line([row_id, label, *(cell.replace(".", point) for cell in cells)])
    columns = [place - 2 for place in order if place >= 2]
    features = [[float(cells[c] if cells[c] not in ("", "NA") else "nan") for c in columns] for cells in numbers]
    ids = [row_id.replace("\\", "\\\\").replace("\n", "\\n") for row_id in ids]
    return text.removesuffix(draw.choice(["", end])), ids, features, labels


@pytest.mark.parametrize("seed", range(30 * ROUNDS))
def test_a_table_reads_back_wherever_blocks_and_splits_end(read, monkeypatch, seed):
    draw = random.Random(seed)
    text, ids, features, labels = generated(draw)
    monkeypatch.setattr(lines, "BLOCK_BYTES", draw.choice([1, 50, 1 << 20]))
    content = text.encode("utf-16") if seed % 10 == 0 else text.encode()
    whole = read(gzip.compress(content) if seed % 7 == 0 else content, gaps=True)
    source, parser = whole.table.sources[0], Parser(whole.table, 0)
    monkeypatch.setattr(lines, "BLOCK_BYTES", 1 << 20)
    cuts = {(*file_chunks(source.path, 0, cut), *file_chunks(source.path, cut)) for cut in range(source.size + 1)}
    for found in [whole, *(Reading(whole.table, list(parser.blocks(chunks))) for chunks in cuts)]:
        assert found.kept == ids, text
        assert found.labels == labels, text
        np.testing.assert_array_equal(found.features, features, text)


SPLINTERS = [*(bytes([byte]) for byte in b"\",;\t |\n\r\x01\0#%@:.-+e019\xff\x1e\x0b'"), b"\xef\xbb\xbf", b"NA", b'""']
SPLINTERS += ["\u00a0".encode(), "\u2028".encode(), "²".encode(), "٣".encode(), b"9" * 30, b"\nTotal"]
STARTS = [*SAVED.values(), "+1 1:0.5 3:2\n-1 2:1 # c\n", "S1;a;1,2\nS2;b;3,4\n", "1 2\n3 4\n", "0,1,2\n3,4,5\n"]
STARTS += [as_parquet(id=list("abc"), v=[[1.0, 2.0]] * 3), "day,x\n2024-01-05,$1\n2024-02-30 10:00,2%\n"]
OPTIONS = [{}, {}, {}, {"header": True}, {"header": False}, {"decimal": ","}, {"delimiter": "space"}, {"keep": "1"}]
OPTIONS += [{"features": "1-2"}, {"categorical": "1"}, {"format": "csv"}, {"delimiter": "."}, {"encoding": "utf-16"}]


def damaged(draw):
    start = draw.choice(STARTS) if draw.random() < 0.7 else generated(draw)[0]
    data = bytearray(start.encode() if isinstance(start, str) else start)
    for _ in range(draw.randint(1, 4)):
        at, other = draw.randint(0, len(data)), draw.randint(0, len(data))
        new = draw.choice([b"", draw.choice(SPLINTERS), draw.choice(SPLINTERS), data[other : other + 20]])
        data[at : at + draw.choice([0, 0, 1, 1, 5, 200])] = new
    return bytes(data)


@pytest.mark.parametrize("seed", range(10 * ROUNDS))
def test_damaged_files_are_read_alike_in_any_blocks_or_refused(read, monkeypatch, seed):
    draw = random.Random(seed)

    def outcome(content, block_bytes, options):
        monkeypatch.setattr(lines, "BLOCK_BYTES", block_bytes)
        try:
            found = read(content, **options)
        except MrAlgosError as error:
            return str(error)
        assert all(len(block.kept) == block.lines == len(block.features) + len(block.skipped) for block in found.blocks)
        return repr([found.features, found.kept, found.reasons, found.roles.label and found.labels])

    for _ in range(40):
        content = damaged(draw)
        options = draw.choice(OPTIONS) | {"skip_bad_rows": draw.random() < 0.7, "gaps": draw.random() < 0.5}
        print(content, options)
        assert outcome(content, 30, options) == outcome(content, 1 << 20, options)
