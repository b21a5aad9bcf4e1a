"""The guarded summarizer against the model's plain output and First, judged by a model that the guard does not use.

.venv/bin/python benchmarks/guard.py XSUM_VALIDATION_FILE
"""

import argparse
from collections import Counter
from itertools import compress
from pathlib import Path

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from hf_factsum import Scorer, Summarizer, compare, read_dataset, summarize_dataset
from hf_factsum.checkpoints import load
from hf_factsum.hardware import default_device, fast_bf16

JUDGE = "facebook/bart-large-mnli"


class Judge(Scorer):
    """The document is the premise, cut so that both texts fit 1,024 tokens. An empty summary fails."""

    keys, checkpoint = ("entailment", "supported"), JUDGE

    def __init__(self):
        dtype = torch.bfloat16 if fast_bf16(default_device()) else torch.float32
        self.model = load(AutoModelForSequenceClassification, JUDGE, dtype=dtype).to(default_device())
        self.tokenizer, self.known = load(AutoTokenizer, JUDGE), {}

    def settings(self):
        return JUDGE, str(self.model.dtype)

    def rows_at_a_time(self):
        return 8

    @torch.inference_mode()
    def compute(self, summaries, sources, references):
        for pair in {*zip(sources, summaries, strict=True)} - self.known.keys():
            inputs = self.tokenizer(*pair, truncation="only_first", max_length=1024, return_tensors="pt")
            chances = self.model(**inputs.to(self.model.device)).logits[0].float().softmax(0)
            entailed = chances[self.model.config.label2id["entailment"]] * bool(pair[1].strip())
            self.known[pair] = float(entailed), float(entailed == chances.max())
        values = [self.known[pair] for pair in zip(sources, summaries, strict=True)]
        return dict(zip(self.keys, map(list, zip(*values, strict=True)), strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--model", default="google/flan-t5-base")
    parser.add_argument("--rows", type=int, default=200)
    parser.add_argument("--cache-dir", type=Path, help="lets a stopped run continue")
    args = parser.parse_args()
    data = read_dataset(args.data)
    # Public checkpoints were trained on the others.
    data = data.select([row for row, name in enumerate(data["id"]) if not name.startswith("train-")][: args.rows])
    plain, guarded = (
        summarize_dataset(Summarizer(args.model, guard=guard), data, cache_dir=args.cache_dir)
        for guard in (False, True)
    )
    comparison = compare(data, {"Plain": plain, "Guarded": guarded}, judge=Judge(), cache_dir=args.cache_dir)
    outcomes = guarded["summary_outcome"][:]
    failed = Counter(compress(outcomes, comparison.measures["Guarded"]["unsupported"]))
    print(
        comparison,
        *(f"{kind}: {n} rows, {failed[kind]} unsupported" for kind, n in Counter(outcomes).items()),
        sep="\n",
    )
    print(compare(data, {"First": "lead-1"}))  # the checker passes a copied sentence without asking a model


if __name__ == "__main__":
    main()
