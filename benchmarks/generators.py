"""Rows to benchmark on. Each generator returns features (rows, columns) and integer labels (rows,)."""

import gzip
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

Rows = tuple[NDArray[Any], NDArray[Any]]

LABELS = 10
DECIMALS = 5
FASHION_ROWS = 70_000
FASHION_FOLDER = Path("/usr/share/datasets/fashion-mnist")


def mixture(random: Generator, rows: int, columns: int, groups: int, spread: float) -> Rows:
    """Gaussian groups of unequal size, with variances 1, 1/2, 1/3, ... along random axes.

    `spread` is the standard deviation of the groups' centres, so a small one makes them overlap.
    """
    centres = spread * random.standard_normal((groups, columns))
    shares = random.dirichlet([3.0] * groups)
    membership = random.choice(groups, size=rows, p=shares)
    features = random.standard_normal((rows, columns))
    features /= np.sqrt(1 + np.arange(columns))
    for group, centre in enumerate(centres):
        axes, _ = np.linalg.qr(random.standard_normal((columns, columns)))
        members = np.flatnonzero(membership == group)
        features[members] = centre + features[members] @ axes
    return features.round(DECIMALS), membership % LABELS


def units(random: Generator, rows: int, columns: int) -> Rows:
    """Groups whose columns are in unlike units, the last 10,000 times as wide as the first."""
    features, labels = mixture(random, rows, columns, 30, 1.0)
    return (features * np.logspace(0, 4, columns)).round(3), labels


def noise(random: Generator, rows: int, columns: int) -> Rows:
    """One round Gaussian with random labels, in which no search can prune."""
    return random.standard_normal((rows, columns)).round(DECIMALS), random.integers(LABELS, size=rows)


def ratings(random: Generator, rows: int, columns: int) -> Rows:
    """Whole numbers from 1 to 5, so that rows repeat and most distances tie."""
    features = random.integers(1, 6, (rows, columns))
    return features, (features[:, :3].sum(axis=1) + random.integers(2, size=rows)) % LABELS


def subspaces(random: Generator, rows: int, columns: int) -> Rows:
    """Uniform rows in 0..100, of which five clusters are narrow in 3 to 5 columns; noise has label -1."""
    weights = random.uniform(1, 2, 5)
    labels = random.choice(6, size=rows, p=np.append(0.1, 0.9 * weights / weights.sum())) - 1
    features = 100 * random.random((rows, columns))
    for cluster in range(len(weights)):
        narrow = random.choice(columns, size=random.integers(3, 6), replace=False)
        middles, reaches = random.uniform(15, 85, len(narrow)), random.uniform(3, 8, len(narrow))
        cells = np.ix_(labels == cluster, narrow)
        features[cells] = middles + reaches * (features[cells] / 50 - 1)
    return features.round(4), labels


def fashion(_: Generator, rows: int, columns: int) -> Rows:
    """Fashion-MNIST (Xiao, Rasul and Vollgraf, 2017): 60,000 training images, then 10,000 test images."""
    if not FASHION_FOLDER.is_dir():
        raise FileNotFoundError(f"no {FASHION_FOLDER}; run `apt install dataset-fashion-mnist`")

    def read(kind: str, header_size: int) -> NDArray[np.uint8]:
        files = (FASHION_FOLDER / f"{part}-{kind}-ubyte.gz" for part in ("train", "t10k"))
        return np.frombuffer(b"".join(gzip.decompress(f.read_bytes())[header_size:] for f in files), np.uint8)

    return read("images-idx3", 16).reshape(-1, columns)[:rows], read("labels-idx1", 8)[:rows]
