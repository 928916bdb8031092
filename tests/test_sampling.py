from collections import Counter

import numpy as np
import pytest

from mr_algos.sampling import Keeper, hash_rows


def kept(parts, size, seed=0, rank=None):
    total = Keeper(size, parts[0].shape[1], seed)
    for part in parts:
        keeper = Keeper(size, part.shape[1], seed)
        for block in np.array_split(part, 5):
            keeper.offer(block, rank and rank(block))
        total.merge(keeper.sample())
    return total.sample()


@pytest.mark.parametrize("rank", [None, lambda rows: rows[:, 0]])
def test_sample_ignores_order_and_splits_and_counts_every_copy(rank):
    random = np.random.default_rng(0)
    rows = random.integers(0, 25, (5000, 2)).astype(float)
    whole, split = kept([rows], 40, rank=rank), kept(np.array_split(random.permutation(rows), 7), 40, rank=rank)
    assert all(np.array_equal(a, b) for a, b in zip(whole, split, strict=True))
    counts = Counter(map(tuple, rows))
    assert whole.copies.tolist() == [counts[tuple(row)] for row in whole.rows]
    assert len(whole.rows) == 40


def test_lowest_ranks_are_kept():
    rows = np.random.default_rng(0).permutation(1000).astype(float)[:, None]
    assert sorted(kept([rows], 10, rank=lambda block: block[:, 0]).rows[:, 0]) == list(range(10))


def test_sample_of_sorted_rows_is_spread_evenly_and_follows_the_seed():
    rows = np.arange(100_000.0)[:, None]
    first, second = (kept([rows], 2000, seed).rows[:, 0] for seed in (0, 1))
    assert np.abs(np.histogram(first, 10)[0] - 200).max() < 55  # four standard deviations
    assert len(set(first) & set(second)) < 80


def test_equal_values_hash_alike_and_swapped_columns_do_not():
    hashes = hash_rows(np.array([[0.0, 1], [-0.0, 1], [1, 0]]), 0)
    assert hashes[0] == hashes[1] != hashes[2]
