"""Choosing the score from which a summary counts as supported."""

from collections.abc import Sequence

import numpy as np

from hf_factsum.errors import InputError


def check_threshold(threshold: float) -> None:
    if not 0 < threshold <= 1:
        raise InputError(f"`threshold` must be above 0 and at most 1, not {threshold}.")


def balanced_accuracy(verdicts: np.ndarray, labels: np.ndarray) -> float:
    """The mean of the two labels' recalls."""
    if labels.all() or not labels.any():
        return np.nan
    return float(verdicts[labels == 1].mean() + 1 - verdicts[labels == 0].mean()) / 2


def best_threshold(scores: np.ndarray, labels: np.ndarray) -> float:
    """The one with the highest balanced accuracy, midway between two neighbouring scores."""
    values, place = np.unique(scores, return_inverse=True)
    if len(values) == 1:
        return float(values[0])
    positives, negatives = (np.bincount(place, labels == label).cumsum() for label in (1, 0))
    cut = (negatives / negatives[-1] - positives / positives[-1])[:-1].argmax()
    return float(values[cut] + values[cut + 1]) / 2


def require_both_labels(labels: Sequence[float]) -> None:
    if set(labels) != {0, 1}:
        raise InputError("Fitting a threshold needs labels of 1 (supported) and 0 (not), and some of each.")
