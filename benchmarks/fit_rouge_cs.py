"""Picks ROUGE-CS's threshold: the one that best tells paraphrased Czech claims from corrupted ones.

    .venv/bin/python benchmarks/fit_rouge_cs.py FOLDER_OF_LABELLED_SETS

CTKFacts has several variants of a claim for each source. Each is scored against the nearest other supported one: if it
is supported too it counts as a paraphrase, and if it is refuted as a corruption.
"""

import sys
from collections import defaultdict
from pathlib import Path

import labelled
import numpy as np

from hf_factsum import get_scorer
from hf_factsum.analysis.correlation import auc


def triples(rows):
    supported, overlap, found = defaultdict(list), get_scorer("rouge1"), []
    for row in rows:
        if row["label"]:
            supported[row["document"]].append(row["summary"])
    for row in rows:
        if others := sorted(set(supported[row["document"]]) - {row["summary"]}):
            nearest = others[np.argmax(overlap([row["summary"]] * len(others), references=others))]
            found.append((row["summary"], nearest, row["label"]))
    return found


def separation(scorer, examples):
    summaries, references, labels = zip(*examples, strict=True)
    return 100 * auc(np.array(scorer(summaries, references=references)), np.array(labels))


if __name__ == "__main__":
    tuning, others = map(triples, labelled.halves(Path(sys.argv[1]), labelled.CZECH))
    scorer, found = get_scorer("rouge_cs"), {}
    for scorer.threshold in (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95):
        found[scorer.threshold] = separation(scorer, tuning)
        print(f"Threshold {scorer.threshold}: AUC {found[scorer.threshold]:.1f} on {len(tuning)} pairs")
    scorer.threshold = max(found, key=found.get)
    print(f"On {len(others)} pairs from other documents, AUC:")
    print(f"ROUGE-CS-1 at {scorer.threshold}: {separation(scorer, others):.1f}")
    print(f"ROUGE-RAW-1: {separation(get_scorer('rouge_raw'), others):.1f}")
