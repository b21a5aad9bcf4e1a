import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from hf_factsum.analysis.correlation import correlate
from hf_factsum.scorers.thresholds import best_threshold


def noisy(seed, rows=120):
    random = np.random.default_rng(seed)
    labels = random.integers(2, size=rows)
    return (labels + random.normal(size=rows)).round(1), labels


@pytest.mark.parametrize("seed", range(5))
def test_equals_scipy_and_scikit_learn(seed):
    scores, labels = noisy(seed)
    found = correlate(scores.tolist(), labels.tolist(), list(map(str, range(120))), resamples=100)
    peers = {"pearson": stats.pearsonr, "spearman": stats.spearmanr, "kendall": stats.kendalltau}
    for name, expected in {
        **{k: f(scores, labels)[0] for k, f in peers.items()},
        "auc": roc_auc_score(labels, scores),
    }.items():
        assert found[name].low < found[name].value == pytest.approx(expected)
        assert found[name].value < found[name].high
    best = max(balanced_accuracy_score(labels, scores >= value) for value in set(scores))
    assert balanced_accuracy_score(labels, scores >= best_threshold(scores, labels)) == pytest.approx(best)
    assert 0.5 < found["balanced_accuracy"].value <= best + 0.02
    verdicts = (scores > 1).astype(int).tolist()
    given = correlate(verdicts, labels.tolist(), list(map(str, range(120))), resamples=0)["balanced_accuracy"]
    assert given.value == pytest.approx(balanced_accuracy_score(labels, verdicts))


def test_repeating_a_documents_rows_does_not_narrow_the_interval():
    scores, labels = (values.tolist() for values in noisy(0, 30))
    documents = list(map(str, range(30)))
    once, repeated = (correlate(scores * n, labels * n, documents * n, resamples=200)["auc"] for n in (1, 9))
    assert (repeated.low, repeated.high) == pytest.approx((once.low, once.high))


def test_graded_labels_and_a_constant_score():
    found = correlate([1, 1, 1], [1, 2, 3.5], list("abc"), resamples=10)
    assert {name: each.value for name, each in found.items()} == dict.fromkeys(("pearson", "spearman", "kendall"))
