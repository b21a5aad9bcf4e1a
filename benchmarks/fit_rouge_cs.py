"""Picks ROUGE-CS's threshold: the one that best tells CTKFacts' supported claims from its refuted ones.

    .venv/bin/python benchmarks/fit_rouge_cs.py FOLDER_OF_LABELLED_SETS

A supported claim is a paraphrase of its source sentence and a refuted one a corruption, so that sentence is the
reference.
"""

import sys
from pathlib import Path

import labelled
import numpy as np

from hf_factsum import get_scorer
from hf_factsum.analysis.correlation import auc
from hf_factsum.scorers.evidence import SourceIndex


def separation(scorer, rows):
    indexes = [SourceIndex(row["document"], "cs") for row in rows]
    references = [
        index.premise(index.fitting(index.search(row["summary"], 1), 0))
        for index, row in zip(indexes, rows, strict=True)
    ]
    scores = scorer([row["summary"] for row in rows], references=references)
    return 100 * auc(np.array(scores), np.array([row["label"] for row in rows]))


if __name__ == "__main__":
    folder, scorer = Path(sys.argv[1]), get_scorer("rouge_cs")
    found = {}
    for scorer.threshold in (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95):
        found[scorer.threshold] = separation(scorer, labelled.tuning_rows(folder, labelled.CZECH))
        print(f"Threshold {scorer.threshold}: AUC {found[scorer.threshold]:.1f} on the tuning rows")
    scorer.threshold = max(found, key=found.get)
    rows = labelled.report_rows(folder, labelled.CZECH, 300)
    print(
        f"On {len(rows)} other rows: ROUGE-CS-1 at {scorer.threshold} has AUC {separation(scorer, rows):.1f}, ", end=""
    )
    print(f"ROUGE-RAW-1 {separation(get_scorer('rouge_raw'), rows):.1f}")
