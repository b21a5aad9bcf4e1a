"""What bf16 changes: each model-based scorer's time, scores and verdicts beside those of fp32.

.venv/bin/python benchmarks/precision.py FOLDER_OF_LABELLED_SETS
"""

from functools import partial

import common
import labelled
import numpy as np
from scipy.stats import spearmanr

from hf_factsum import get_scorer
from hf_factsum.hardware import default_device

SCORERS = {"bertsource": ("bertsource", {}), "factsum": ("factsum", {}), "fast": ("factsum", {"fast": True})}


def scored(name, options, dtype, rows):
    scorer = get_scorer(name, dtype=dtype, **options)
    scorer(*common.WARM_UP)
    texts = [row["summary"] for row in rows], [row["document"] for row in rows]
    return common.timed(partial(scorer.score, *texts), default_device().type)


def main():
    rows = labelled.rows_asked_for(__doc__, each_label=4)
    print(f"{common.hardware(default_device().type)}, {len(rows)} rows")
    for label, (name, options) in SCORERS.items():
        (exact, slow), (found, quick) = (scored(name, options, dtype, rows) for dtype in ("float32", "bfloat16"))
        figures = [
            f"{slow / len(rows):.2f} and {quick / len(rows):.2f} s a row",
            f"Spearman {spearmanr(exact[name], found[name]).statistic:.4f}",
            f"largest difference {np.abs(np.subtract(exact[name], found[name])).max():.4f}",
        ]
        if "supported" in exact:
            figures.append(f"{np.not_equal(exact['supported'], found['supported']).sum()} verdicts changed")
        print(f"{label}:", ", ".join(figures), flush=True)


if __name__ == "__main__":
    main()
