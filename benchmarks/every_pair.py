"""The original kNN's design as Hadoop Streaming tasks: one shuffled record for each (query, training row) pair.

It needs only the standard library. The mapper reads `train.csv` from the distributed cache.
"""

import math
import struct
import sys
from collections import Counter
from itertools import groupby, islice
from pathlib import Path


def emit_pairs() -> None:
    """Write `query id <tab> distance <tab> label`. The bits of a distance sort as it does."""
    cells = [line.rpartition(",") for line in Path("train.csv").read_text().splitlines()[1:]]
    rows = [(tuple(map(float, features.split(",")[1:])), label) for features, _, label in cells]
    pack, distance = struct.Struct(">d").pack, math.dist
    for line in sys.stdin:
        name, *features = line.split(",")
        if name != "id":
            query = tuple(map(float, features))
            sys.stdout.write("".join([f"{name}\t{pack(distance(query, row)).hex()}\t{label}\n" for row, label in rows]))


def vote(k: int) -> None:
    for name, lines in groupby(sys.stdin, key=lambda line: line.partition("\t")[0]):
        votes = Counter(line.split()[2] for line in islice(lines, k))
        print(name, max(sorted(votes), key=votes.__getitem__), sep="\t")


if __name__ == "__main__":
    if sys.argv[1] == "map":
        emit_pairs()
    else:
        vote(int(sys.argv[2]))
