import numpy as np
import pytest
from scipy.stats import entropy

from mr_algos.cltree.histograms import best_edge, is_uneven, look_ahead, valley


def histogram(counts):
    return np.append(0.0, np.cumsum(counts)), np.linspace(0, 1, len(counts) + 1), len(counts)


def test_g_of_every_row_in_one_quarter():
    # G = 2 * 20 * ln(20 / 5)
    assert is_uneven(*histogram([0, 20, 0, 0]), False, 40 * np.log(4) - 1e-6)
    assert not is_uneven(*histogram([0, 20, 0, 0]), False, 40 * np.log(4) + 1e-6)
    assert not is_uneven(*histogram([6, 4, 5, 5]), False, 10.0)


def test_a_valley_is_cut_in_its_middle():
    # Windows of two bins hold 20, 0 and 18: z = 18 / sqrt(19).
    assert valley(*histogram([10, 10, 0, 0, 9, 9]), 17.0, np.zeros((2, 7))) == (pytest.approx(18**2 / 19), 3)
    assert valley(*histogram([10, 10, 0, 0, 9, 9]), 18.0, np.zeros((2, 7))) == (18, 0)


def test_a_slope_has_no_valley():
    assert valley(*histogram(range(0, 800, 100)), 0.0, np.zeros((2, 9))) == (0, 0)


def test_look_ahead_cuts_off_the_longer_empty_side():
    # The 4 empty bins on the right hold 50 virtual rows, so their density is (0 + 1) / (50 + 1).
    assert look_ahead(*histogram([0, 0, 50, 50, 0, 0, 0, 0]), 100.0, False) == (pytest.approx(1 / 51), 4)


@pytest.mark.parametrize("by_ratio", [False, True])
@pytest.mark.parametrize("seed", range(40))
def test_best_edge_matches_the_textbook_formula(seed, by_ratio):
    rows, width, bins = histogram(np.random.default_rng(seed).integers(0, 12, 20) ** 2)
    total = rows[-1]

    def score(edge):
        sides = np.array([[rows[edge], total * width[edge]], [total - rows[edge], total * (1 - width[edge])]])
        shares = sides.sum(axis=1) / sides.sum()
        gain = np.log(2) - shares @ entropy(sides, axis=1)
        return (gain / entropy(shares) if by_ratio else gain) * (shares.min() >= (0.2 if by_ratio else 0.1))

    assert best_edge(rows, width, total, 0, bins, by_ratio) == max(range(1, bins), key=score)
