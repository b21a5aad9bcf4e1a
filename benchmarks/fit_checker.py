"""Fits the checker's weights on the tuning rows, and prints them for hf_factsum/scorers/calibration.py.

.venv/bin/python benchmarks/fit_checker.py FOLDER_OF_LABELLED_SETS
"""

import sys
from pathlib import Path

import labelled
import numpy as np
from scipy.optimize import minimize

from hf_factsum import FactChecker
from hf_factsum.scorers.base import per_pair

# Only entailment can count for a claim. CTKFacts has refuted claims but none that merely lack support, so a free
# constant would learn to pass those.
BOUNDS = [(None, 0)] * 3 + [(0, None)] * 2
RIDGE = 0.003


def examples(folder, name, checker):
    """Each summary's features for the claims that models judge, its label, and a weight that evens out the labels."""
    rows = labelled.tuning_rows(folder, name)
    judged = per_pair([row["document"] for row in rows], [row["summary"] for row in rows], checker.judge)
    labels = [row["label"] for row in rows]
    return [
        (np.array(found), label, 0.5 / labels.count(label))
        for label, (panel, claims) in zip(labels, judged, strict=True)
        if (found := [panel.features(claim, answers) for claim, answers in claims if answers])
    ]


def fit(rows):
    """Logistic regression on each summary's weakest claim."""

    def loss(weights):
        losses = [np.logaddexp(0, (1 - 2 * label) * (claims @ weights).min()) for claims, label, _ in rows]
        return np.average(losses, weights=[weight for *_, weight in rows]) + RIDGE * weights[1:] @ weights[1:]

    size = rows[0][0].shape[1]
    return minimize(loss, np.zeros(size), bounds=BOUNDS[:size]).x


if __name__ == "__main__":
    for lang, names in (("en", labelled.TUNING.keys() - {labelled.CZECH}), ("cs", [labelled.CZECH])):
        for fast in (False, True):
            checker = FactChecker(lang, fast)
            weights = fit([row for name in sorted(names) for row in examples(Path(sys.argv[1]), name, checker)])
            print(f'("{lang}", {fast}): {tuple(weights.round(3).tolist())},')
