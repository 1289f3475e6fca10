import numpy as np
import pytest
import pytrec_eval
from hypothesis import given
from hypothesis import strategies as st

from comosearch.eval import metrics


@given(st.lists(st.booleans(), min_size=1, max_size=60), st.integers(0, 3))
def test_metrics_equal_trec_evals(flags, unlisted):
    relevant, matches = np.array(flags), max(sum(flags) + unlisted, 1)
    truth = {f"d{i}": 1 for i in np.flatnonzero(relevant)}
    truth |= {f"unlisted{i}": 1 for i in range(matches - len(truth))}
    run = {f"d{i}": -float(i) for i in range(len(flags))}
    evaluator = pytrec_eval.RelevanceEvaluator({"q": truth}, {"map", "P", "iprec_at_recall"})
    expected = evaluator.evaluate({"q": run})["q"]
    assert metrics.average_precision(relevant, matches) == pytest.approx(expected["map"])
    for k in (5, 10, 20):
        assert metrics.precision_at(relevant, k) == pytest.approx(expected[f"P_{k}"])
    curve = [expected[f"iprec_at_recall_{recall:.2f}"] for recall in metrics.RECALLS]
    # trec_eval rounds 0.7 × 3 + 0.9 down, and so takes 2 matches of 3 for a recall of 0.7.
    sound = (metrics.RECALLS * matches + 0.9).astype(int) == (np.arange(11) * matches + 9) // 10
    found = metrics.interpolated_precisions(relevant, matches)
    assert found[sound] == pytest.approx(np.array(curve)[sound])


def test_the_metrics_that_count_the_query():
    relevant = np.array([False, True, False, True])
    assert metrics.ns_score(relevant) == 2
    assert metrics.lire_average_precision(relevant, 2) == pytest.approx((1 + 2 / 3 + 3 / 5) / 3)
