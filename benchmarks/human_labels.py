"""Every metric against the human labels, on documents that nothing was tuned on.

.venv/bin/python benchmarks/human_labels.py FOLDER_OF_LABELLED_SETS
"""

import argparse
from pathlib import Path
from statistics import fmean

import labelled
import numpy as np

from hf_factsum import get_scorer
from hf_factsum.analysis.correlation import auc
from hf_factsum.scorers.thresholds import balanced_accuracy

# A reference-based metric gets the source as its reference, and is read as precision.
METRICS = {
    "factsum": ("factsum", {}, "factsum"),
    "fast": ("factsum", {"fast": True}, "factsum"),
    "rouge1": ("rouge_raw", {"measure": "precision"}, "rouge1"),
    "rouge2": ("rouge_raw", {"measure": "precision"}, "rouge2"),
    "rougeL": ("rouge_raw", {"measure": "precision"}, "rougeL"),
    "rouge_cs": ("rouge_cs", {"measure": "precision"}, "rouge_cs2"),
    "bertsource": ("bertsource", {}, "bertsource"),
}
SETS = (*labelled.MAIN, labelled.CZECH, *labelled.OTHER)


def measure(scorer, key, rows):
    """AUC, and for the checker its balanced accuracy at the default threshold."""
    documents, labels = [row["document"] for row in rows], np.array([row["label"] for row in rows])
    scores = scorer.score([row["summary"] for row in rows], documents, documents)
    accuracy = [balanced_accuracy(np.array(scores["supported"]), labels)] if "supported" in scores else []
    return [100 * value for value in (auc(np.array(scores[key]), labels), *accuracy)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--metrics", nargs="+", choices=METRICS, default=list(METRICS))
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--each-label", type=int, default=60, help="the most rows of each label from a set")
    args = parser.parse_args()
    scorers = [(get_scorer(name, **options), key) for name, options, key in map(METRICS.get, args.metrics)]

    def show(*cells):
        print("|", " | ".join(map(str, cells)), "|", flush=True)

    def cell(values):
        return f"{values[0]:.1f}" + "".join(f" ({value:.1f})" for value in values[1:])

    show("Set", "Rows", *args.metrics)
    show(*["---"] * (2 + len(scorers)))
    table = {}
    for name in args.sets:
        rows = labelled.report_rows(args.folder, name, args.each_label)
        table[name] = [measure(*scorer, rows) for scorer in scorers]
        show(name, len(rows), *map(cell, table[name]))
        if name == labelled.MAIN[-1] and set(labelled.MAIN) <= table.keys():
            columns = zip(*map(table.get, labelled.MAIN), strict=True)
            show("Mean of these", "", *(cell(list(map(fmean, zip(*column, strict=True)))) for column in columns))


if __name__ == "__main__":
    main()
