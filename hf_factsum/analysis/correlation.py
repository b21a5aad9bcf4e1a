"""How well scores agree with human labels (the thesis's Table 7.1)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from hf_factsum.data.steps import stable_hash
from hf_factsum.errors import InputError
from hf_factsum.scorers.thresholds import balanced_accuracy, best_threshold

STATISTICS = {
    "pearson": "Pearson",
    "spearman": "Spearman",
    "kendall": "Kendall",
    "auc": "AUC",
    "balanced_accuracy": "Balanced accuracy",
}
_FOLDS = 5


@dataclass(frozen=True)
class Estimate:
    """A statistic and its 95% interval. None where it is undefined, as for a score that never varies."""

    value: float | None
    low: float | None
    high: float | None


def auc(scores: np.ndarray, labels: np.ndarray) -> float:
    """The chance that a row labelled 1 outscores one labelled 0, with ties as halves."""
    positives = int(labels.sum())
    if positives in (0, len(labels)):
        return np.nan
    above = stats.rankdata(scores)[labels == 1].sum() - positives * (positives + 1) / 2
    return float(above / (positives * (len(labels) - positives)))


def correlate(
    scores: Sequence[float], labels: Sequence[float], documents: Sequence[str], resamples: int = 1000
) -> dict[str, Estimate]:
    """Correlations, and for labels of 0 and 1 also AUC and balanced accuracy.

    Intervals resample whole documents, since the summaries of one document are not independent. For balanced accuracy,
    each fifth of the documents is judged with the best threshold for the others; scores of 0 and 1 are taken as given.
    """
    values, truth = np.asarray(scores, float), np.asarray(labels, float)
    if len(set(labels)) < 2:
        raise InputError("Every row has the same label, so there is nothing to correlate with.")
    # By content, so that nothing depends on the order of rows.
    _, document = np.unique([stable_hash(text) % 2**63 for text in documents], return_inverse=True)
    verdicts, fitted = None, True
    if set(labels) == {0, 1}:
        verdicts = values == 1
        for fold in () if set(scores) <= {0, 1} else range(_FOLDS):
            judged = document % _FOLDS == fold
            if len(set(truth[~judged])) < 2:
                fitted = False
                break
            verdicts[judged] = values[judged] >= best_threshold(values[~judged], truth[~judged])

    def measure(rows: np.ndarray) -> list[float]:
        x, y = values[rows], truth[rows]
        found = [np.nan] * 3
        if np.ptp(x) and np.ptp(y):
            found = [
                np.corrcoef(x, y)[0, 1],
                np.corrcoef(stats.rankdata([x, y], axis=1))[0, 1],
                stats.kendalltau(x, y)[0],
            ]
        if verdicts is None:
            return found
        return [*found, auc(x, y), balanced_accuracy(verdicts[rows], y) if fitted else np.nan]

    random, count, rows = np.random.default_rng(0), document.max() + 1, np.arange(len(values))
    draws = (np.bincount(random.integers(count, size=count), minlength=count) for _ in range(resamples))
    samples = np.array([measure(rows.repeat(times[document])) for times in draws])
    estimates = {}
    for column, (name, value) in enumerate(zip(STATISTICS, measure(rows), strict=False)):
        defined = samples[:, column][~np.isnan(samples[:, column])] if resamples and count > 1 else []
        low, high = np.quantile(defined, [0.025, 0.975]).tolist() if len(defined) else (None, None)
        estimates[name] = Estimate(None if np.isnan(value) else float(value), low, high)
    return estimates
