"""Trains DASum with each signal, measures its relation head and its summaries, and times its step.

.venv/bin/python benchmarks/dasum.py TRAIN_FILE VALIDATION_FILE [--signals ...] [--step]
"""

import argparse
from statistics import fmean, median
from tempfile import TemporaryDirectory

import numpy as np
import torch
from common import hardware, timed
from transformers import PrinterCallback

from hf_factsum import (
    DASumTrainer,
    DASumTrainingArguments,
    FactChecker,
    get_scorer,
    make_counterfactuals,
    read_dataset,
)
from hf_factsum.analysis.correlation import auc
from hf_factsum.counterfactuals.edits import KINDS
from hf_factsum.dasum.arguments import SIGNALS
from hf_factsum.hardware import default_device


def build(args, signal, folder, train):
    arguments = DASumTrainingArguments(
        folder,
        signal=signal,
        max_source_tokens=args.source_tokens,
        max_target_tokens=80,
        true_arcs=4,
        false_arcs=2,
        learning_rate=args.learning_rate,
        num_train_epochs=1,
        disable_dropout=True,
        use_cpu=default_device().type == "cpu",
        save_strategy="no",
        disable_tqdm=True,
    )
    trainer = DASumTrainer(args.model, arguments, train_dataset=train)
    trainer.remove_callback(PrinterCallback)
    return trainer


@torch.no_grad()
def head_auc(trainer, negatives):
    """Within negative rows, where the signal is the same for every arc."""
    logits, labels = [], []
    for batch in trainer.get_test_dataloader(negatives):
        counted = (batch["arc_labels"] >= 0) & (batch["factual"] == 0)[:, None]
        logits += trainer.term_sums(trainer.model.eval(), batch)["relation_logits"][counted].tolist()
        labels += batch["arc_labels"][counted].tolist()
    return f"{100 * auc(np.array(logits), np.array(labels)):.1f} ({len(labels)} arcs)"


def time_step(trainer):
    """Forward, backward and the optimizer. The plain step is the stock model's own loss on the same tensors."""
    model, device, ratios = trainer.model.train(), trainer.args.device.type, []
    optimizer = torch.optim.AdamW(model.parameters(), lr=0, fused=True)

    def step(loss):
        loss().backward()
        optimizer.step()
        optimizer.zero_grad()

    for _, batch in zip(range(9), trainer.get_train_dataloader(), strict=False):
        plain = {name: batch[name] for name in ("input_ids", "attention_mask", "labels")}
        losses = lambda b=batch: trainer.compute_loss(model, b), lambda b=plain: model(**b, use_cache=False).loss
        ours, peer = (timed(lambda loss=loss: step(loss), device)[1] for loss in losses)
        ratios.append(ours / peer)
    print(f"{hardware(device)}: a DASum step takes {median(ratios[1:]):.2f} times a plain one")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train")
    parser.add_argument("validation")
    parser.add_argument("--model", default="google/flan-t5-small")
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--report-rows", type=int, default=200)
    parser.add_argument("--source-tokens", type=int, default=256)
    parser.add_argument("--learning-rate", type=float, default=3e-4)
    parser.add_argument("--signals", nargs="+", choices=SIGNALS, default=SIGNALS)
    parser.add_argument("--step", action="store_true", help="only time a step")
    parser.add_argument("--trained", action="store_true", help="--model is a DASum model: only measure it")
    args = parser.parse_args()
    train, held_back = read_dataset(args.train).select(range(args.rows)), read_dataset(args.validation)
    held_back = held_back.select(
        [n for n, name in enumerate(held_back["id"]) if not name.startswith("train-")][: args.report_rows]
    )
    with TemporaryDirectory() as folder:
        if args.step:
            return time_step(build(args, args.signals[0], folder, train))
        # A `not` is the easiest edit to see, and in XSum the most common.
        kinds = (KINDS, [kind for kind in KINDS if kind != "negation"])
        negatives = [make_counterfactuals(held_back, 1, kinds=each, true_arcs=4, false_arcs=2) for each in kinds]
        checker = FactChecker(fast=True)
        print("| Signal | Head's AUC | Without negations | Checker's score | Unsupported, % | ROUGE-L | Words |")
        for signal in args.signals:
            trainer = build(args, signal, folder, None if args.trained else train)
            if not args.trained:
                trainer.train()
            plain = held_back.select_columns(["document"])
            written = trainer.summaries_of(trainer.predict(plain).predictions, plain)
            checked = checker.score(written, held_back["document"][:])
            rouge = get_scorer("rougeL")(written, references=held_back["summary"][:])
            means = [100 * fmean(checked["factsum"]), 100 - 100 * fmean(checked["supported"]), 100 * fmean(rouge)]
            cells = [f"{value:.1f}" for value in (*means, fmean(len(text.split()) for text in written))]
            print("|", " | ".join([signal, *(head_auc(trainer, each) for each in negatives), *cells]), "|", flush=True)
    return None


if __name__ == "__main__":
    main()
