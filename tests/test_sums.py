from fractions import Fraction
from functools import reduce
from operator import add

import numpy as np
import pytest

from mr_algos.errors import DataError
from mr_algos.sums import Sums, exact_products


def wild(random, shape, reach):
    return random.standard_normal(shape) * 10.0 ** random.integers(-reach, reach + 1, shape)


def oracle(values, groups, count):
    return [[sum(map(Fraction, column)) for column in values[groups == group].T] for group in range(count)]


def test_small_values_survive_between_large_ones():
    assert Sums.of(np.array([1e16, 1, -1e16, 1])).floats().tolist() == [[2]]


@pytest.mark.parametrize("seed", range(12))
def test_sums_are_exact_in_any_grouping(seed):
    random = np.random.default_rng(seed)
    values, groups = wild(random, (60, 1 + 3 * seed), 20 * seed), random.integers(3, size=60)
    values[0, 0] = 5e-324
    parts = np.array_split(random.permutation(60), 1 + seed)
    total = reduce(add, (Sums.of(values[part], groups[part], 3) for part in parts))
    assert total.fractions().tolist() == oracle(values, groups, 3)


def test_products_are_exact():
    random = np.random.default_rng(0)
    a, b = wild(random, 200, 30), wild(random, 200, 30)
    assert exact_products(a, b).fractions()[0, 0] == sum(Fraction(x) * Fraction(y) for x, y in zip(a, b, strict=True))


def test_limbs_carry_before_they_overflow():
    total = Sums.of(np.array([65535.999, -0.1]))
    single = total.fractions()[0, 0]
    for _ in range(70):
        total += total
    assert total.fractions()[0, 0] == single * 2**70


def test_numbers_too_large_to_add_are_refused():
    with pytest.raises(DataError, match="too large"):
        Sums.of(np.array([1e300]))
