"""The guarded summarizer against the model's plain output and First, judged by a model that the guard does not use.

.venv/bin/python benchmarks/guard.py XSUM_VALIDATION_FILE
"""

import argparse
from collections import Counter
from pathlib import Path
from statistics import fmean

import pyarrow as pa
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from hf_factsum import FactChecker, Scorer, Summarizer, read_dataset
from hf_factsum.analysis.comparison import compare
from hf_factsum.analysis.measures import measure
from hf_factsum.checkpoints import load
from hf_factsum.data.steps import run_step
from hf_factsum.hardware import default_device

JUDGE = "facebook/bart-large-mnli"
SHOWN = {"unsupported": 100, "rouge1": 100, "rouge2": 100, "rougeL": 100, "words": 1, "copied_bigrams": 100}


class Judge(Scorer):
    """The document is the premise, cut so that both texts fit 1,024 tokens. An empty summary fails."""

    keys = ("factsum", "supported")

    def __init__(self):
        self.model = load(AutoModelForSequenceClassification, JUDGE).to(default_device())
        self.tokenizer, self.known = load(AutoTokenizer, JUDGE), {}

    def settings(self):
        return JUDGE

    def rows_at_a_time(self):
        return 8

    @torch.inference_mode()
    def compute(self, summaries, sources, references):
        for pair in {*zip(sources, summaries, strict=True)} - self.known.keys():
            inputs = self.tokenizer(*pair, truncation="only_first", max_length=1024, return_tensors="pt")
            chances = self.model(**inputs.to(self.model.device)).logits[0].softmax(0)
            entailed = chances[self.model.config.label2id["entailment"]] * bool(pair[1].strip())
            self.known[pair] = float(entailed), float(entailed == chances.max())
        values = [self.known[pair] for pair in zip(sources, summaries, strict=True)]
        return dict(zip(self.keys, map(list, zip(*values, strict=True)), strict=True))


def summarized(data, name, summarizer, cache_dir):
    def compute(rows, _):
        results = summarizer(rows["document"])
        return {"written": [each.text for each in results], "outcome": [each.outcome for each in results]}

    options = {"reads": {"document": "document"}, "writes": dict.fromkeys(("written", "outcome"), pa.string())}
    return run_step(data, compute, name=name, shard_rows=20, settings=lambda: name, cache_dir=cache_dir, **options)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--model", default="google/flan-t5-base")
    parser.add_argument("--rows", type=int, default=200)
    parser.add_argument("--cache-dir", type=Path, help="lets a stopped run continue; empty it when the code changes")
    args = parser.parse_args()
    data = read_dataset(args.data)
    # Public checkpoints were trained on the others.
    data = data.select([row for row, name in enumerate(data["id"]) if not name.startswith("train-")][: args.rows])
    systems = {"Plain": (args.model, False), "Guarded": (args.model, True), "First": ("lead-1", False)}
    print(f"{len(data)} rows\n| System |", " | ".join(SHOWN), "|\n" + "| --- " * (1 + len(SHOWN)) + "|")
    judge, measures = Judge(), {}
    for name, (model, guard) in systems.items():
        rows = summarized(data, f"{name} {model}", Summarizer(model, guard=guard), args.cache_dir)
        # First is the source's own sentence, which the checker passes without asking a model.
        measures[name] = measure(
            rows, "written", "document", "summary", FactChecker() if name == "First" else judge, args.cache_dir
        )
        cells = [f"{factor * fmean(measures[name][key]):.1f}" for key, factor in SHOWN.items()]
        print("|", " | ".join([name, *cells]), "|", flush=True)
        if guard:
            outcomes = rows["outcome"][:]
            failed = Counter(o for o, bad in zip(outcomes, measures[name]["unsupported"], strict=True) if bad)
            notes = [f"{kind}: {count} rows, {failed[kind]} unsupported" for kind, count in Counter(outcomes).items()]
    print(*notes, sep="\n")
    for key, change in compare(measures["Plain"], measures["Guarded"]).items():
        if key in SHOWN:
            print(f"{key}, guarded less plain: {SHOWN[key] * change.low:+.1f} to {SHOWN[key] * change.high:+.1f}")


if __name__ == "__main__":
    main()
