"""Trains an extractive model, and compares it with First, TextRank and Oracle on other documents.

.venv/bin/python benchmarks/extractive.py TRAINING_FILE VALIDATION_FILE
"""

import argparse
from statistics import fmean
from tempfile import TemporaryDirectory

from hf_factsum import ExtractiveTrainer, ExtractiveTrainingArguments, Summarizer, get_scorer, read_dataset
from hf_factsum.analysis.table import paired_changes

KEYS = ("rouge1", "rouge2", "rougeL", "rouge")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train")
    parser.add_argument("validation")
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--rows", type=int, default=1000, help="to train on")
    parser.add_argument("--epochs", type=float, default=1)
    parser.add_argument("--learning-rate", type=float, default=1e-4)
    parser.add_argument("--num-sentences", type=int, default=3)
    args = parser.parse_args()
    train, validation = read_dataset(args.train).shuffle(0, keep_in_memory=True), read_dataset(args.validation)
    with TemporaryDirectory() as folder:
        options = {"num_train_epochs": args.epochs, "learning_rate": args.learning_rate, "disable_dropout": True}
        trainer = ExtractiveTrainer(
            args.model,
            ExtractiveTrainingArguments(folder, save_strategy="no", logging_strategy="no", **options),
            train_dataset=train.take(min(args.rows, len(train))),
        )
        trainer.train()
    systems = {"First": "first", "TextRank": "textrank", "Trained": trainer.model, "Oracle": "oracle"}
    print("| System | ROUGE-1 | ROUGE-2 | ROUGE-L | Mean | Words |\n" + "| --- " * 6 + "|")
    scores = {}
    for name, system in systems.items():
        length = {} if name == "Oracle" else {"num_sentences": args.num_sentences}
        summarizer = Summarizer(system, trainer.processing_class, **length)
        texts = [result.text for result in summarizer(validation["document"], validation["summary"])]
        scores[name] = get_scorer("rouge").score(texts, references=validation["summary"])
        cells = [f"{100 * fmean(scores[name][key]):.1f}" for key in KEYS]
        print("|", " | ".join([name, *cells, f"{fmean(len(text.split()) for text in texts):.0f}"]), "|", flush=True)
    for name in ("First", "TextRank"):
        gain = paired_changes(scores[name], scores["Trained"], validation["document"])["rouge"]
        print(f"Trained less {name}, mean ROUGE: {100 * gain.low:+.1f} to {100 * gain.high:+.1f}")


if __name__ == "__main__":
    main()
