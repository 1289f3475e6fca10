import numpy as np
import pytest
from scipy import stats

from comosearch.eval.statistics import difference, estimate, holm

VALUES = np.random.default_rng(0).random((2, 60))
EACH_ALONE = np.arange(60)


def test_the_interval_is_scipys_when_queries_are_independent():
    expected = stats.bootstrap(VALUES[:1], np.mean, method="percentile", random_state=0)
    found = estimate(VALUES[0], EACH_ALONE)
    assert found.mean == pytest.approx(VALUES[0].mean())
    assert (found.low, found.high) == pytest.approx(expected.confidence_interval, abs=0.005)
    assert found == estimate(VALUES[0], EACH_ALONE) != estimate(VALUES[0], EACH_ALONE, seed=1)


def test_repeating_a_groups_query_adds_no_certainty():
    once = difference(*VALUES, EACH_ALONE)
    repeated = difference(*VALUES.repeat(4, axis=1), EACH_ALONE.repeat(4))
    assert vars(repeated) == pytest.approx(vars(once))


def test_the_p_value_is_that_of_scipys_exact_test():
    first, second = VALUES[0, :12] + 0.2, VALUES[1, :12]
    expected = stats.permutation_test((first - second,), np.mean, permutation_type="samples")
    assert difference(first, second, EACH_ALONE[:12]).p == pytest.approx(expected.pvalue, abs=0.015)


def test_pairing_finds_a_small_steady_gain_and_no_gain_in_a_copy():
    gain = difference(VALUES[0] + 0.01, VALUES[0], EACH_ALONE)
    assert gain.low == pytest.approx(0.01)
    assert 0 < gain.p < 0.001
    assert difference(VALUES[0], VALUES[0], EACH_ALONE).p == 1


def test_holm_has_the_values_worked_out_by_hand():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])
    assert holm([]) == []
