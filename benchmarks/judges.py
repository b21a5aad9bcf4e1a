"""Trains a judge by its recipe at small scale, and sets it beside the checkpoint that it started from.

.venv/bin/python benchmarks/judges.py factcc|dae|memes-cs DATA_FOLDER OUTPUT_FOLDER
"""

import argparse
from pathlib import Path
from statistics import fmean

import labelled
import numpy as np
from datasets import Dataset, concatenate_datasets

from hf_factsum import get_scorer, read_dataset
from hf_factsum.analysis.correlation import auc
from hf_factsum.runner.recipe import load_recipe
from hf_factsum.runner.run import run_recipe

CNN_DAILYMAIL = ("factcc", "frank", "qags_cnndm")
# What two cores can train in minutes: an adapter on the upper half of the layers.
SMALL = {"judge.lora.target_modules": r".*layer\.([6-9]|1[01])\..*(proj|dense)", "judge.disable_dropout": True}


def training_settings(args, reported):
    """Nothing that is reported on is trained on."""
    folder, files = args.data / "summarization", {}
    if args.recipe == "memes-cs":
        names = [f"czech_{name}.{part}" for name in ("news", "extractive") for part in ("train", "validation")]
        data = concatenate_datasets([read_dataset(folder / f"{name}.jsonl.gz") for name in names])
        files["claims.labelled"] = Dataset.from_list(labelled.tuning_rows(args.data / "factuality", labelled.CZECH))
        settings = {"claims.per_document": 3}
    else:
        data, settings = read_dataset(folder / "cnn_dailymail.train.jsonl.gz"), {"data.held_back": 80}
    seen = {labelled.document_key(row["document"]) for rows in reported.values() for row in rows}
    files["data.path"] = data.select(
        [n for n, text in enumerate(data["document"]) if labelled.document_key(text) not in seen]
    )
    for key, rows in files.items():
        settings[key] = str(args.output / f"{args.recipe}.{key}.jsonl")
        rows.to_json(settings[key])
    return SMALL | settings | {"data.max_rows": args.documents, "output_dir": str(args.output / args.recipe)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipe", choices=("factcc", "dae", "memes-cs"))
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--documents", type=int, default=300)
    parser.add_argument(
        "--no-start", action="store_true", help="do not measure the starting checkpoint on human labels"
    )
    args = parser.parse_args()
    sets = [labelled.CZECH] if args.recipe == "memes-cs" else CNN_DAILYMAIL
    reported = {name: labelled.report_rows(args.data / "factuality", name, 60) for name in sets}
    recipe = load_recipe(args.recipe, list(training_settings(args, reported).items()))
    print(run_recipe(recipe, overwrite=True), flush=True)

    print("\n| Judge |", " | ".join(sets), "| Mean |\n" + "| --- " * (len(sets) + 2) + "|")
    judges = {"": get_scorer(args.recipe.replace("-", "_"), checkpoint=recipe.output_dir)}
    judges |= {} if args.no_start else {"start": get_scorer("factcc", checkpoint=recipe.model)}
    for name, judge in judges.items():
        table = {key: [] for key in judge.keys}
        for rows in reported.values():
            summaries, documents, labels = ([row[key] for row in rows] for key in ("summary", "document", "label"))
            for key, values in judge.score(summaries, documents, documents).items():
                table[key].append(100 * auc(np.array(values), np.array(labels)))
        for key, values in table.items():
            print(
                "|",
                " | ".join([name or key, *(f"{value:.1f}" for value in (*values, fmean(values)))]),
                "|",
                flush=True,
            )


if __name__ == "__main__":
    main()
