"""Trains flan-t5-small by each method on the same rows, and has an independent judge compare the results.

.venv/bin/python benchmarks/factuality.py FOLDER_OF_SUMMARIZATION_FILES OUT [--arms ...]
.venv/bin/python benchmarks/factuality.py FOLDER_OF_SUMMARIZATION_FILES OUT --data dialogsum

Stop it at any time: the same command continues. OUT gets each model, the table, its page and all summaries.
"""

import argparse
import logging
from pathlib import Path

from guard import Judge

from hf_factsum import InputFormat, Summarizer, compare, read_dataset
from hf_factsum.data.files import write_text
from hf_factsum.data.writing import write_dataset
from hf_factsum.runner.recipe import load_recipe
from hf_factsum.runner.run import run_recipe

MODEL, ENCODER = "google/flan-t5-small", "sentence-transformers/all-MiniLM-L6-v2"
SOURCE_TOKENS, TARGET_TOKENS = 256, 64
ROWS = {"xsum": 1500, "dialogsum": 560}  # the defaults were tuned on the rows after these
CONTROL, BEST, UNTOUCHED, GUARDED = "control", "brio-faithful", "untouched", "guarded"


def small_scale(step, learning_rate=2e-4):
    """A paper's batches and rates are for far larger models and data. Its loss stays as it is."""
    keys = {"per_device_train_batch_size": 4, "gradient_accumulation_steps": 1, "learning_rate": learning_rate}
    keys |= {"eval_strategy": "no", "load_best_model_at_end": False, "metric_for_best_model": None}
    return {f"{step}.{key}": value for key, value in keys.items()}


THESIS_BRIO = small_scale("brio") | {"filter.share": 0.2}  # the thesis too trains on only its best rows
# Each arm's recipe and settings. The control, filtering alone and `brio-faithful` take the same number of steps.
ARMS = {
    CONTROL: ("finetune", {}),
    BEST: ("brio-faithful", {}),
    f"{BEST}-seed-1": ("brio-faithful", {"seed": 1}),
    "dasum": ("dasum-xsum", small_scale("dasum") | {"dasum.num_train_epochs": 1}),
    "filtering": ("finetune", {"filter.skip": False, "finetune.num_train_epochs": 2}),
    "brio-r": ("brio-r", THESIS_BRIO),
    "brio-bs": ("brio-bs", THESIS_BRIO),
    "extract-rewrite": (
        "ext-r-rw",
        small_scale("extractive", 1e-4)
        | small_scale("finetune")
        | {"extractive.model": ENCODER, "extractive.num_train_epochs": 1, "extractive.num_sentences": 1}
        | {"extractive.max_source_tokens": SOURCE_TOKENS}
        | {"pairs.num_sentences": 1, "finetune.num_train_epochs": 2},  # these references have one sentence
    ),
}


def split_rows(args):
    """Files of the training rows and of some others for each recipe's own report, and the rows to judge."""
    rows = read_dataset(args.folder / f"{args.data}.train.jsonl.gz")
    files = args.out / "train.jsonl", args.out / "held_back.jsonl"
    write_dataset(rows.take(min(args.rows or ROWS[args.data], len(rows) - 8)), files[0])
    write_dataset(rows.skip(len(rows) - 8), files[1])
    judged = read_dataset(args.folder / f"{args.data}.validation.jsonl.gz")
    # Public checkpoints were trained on the others.
    unseen = [row for row, name in enumerate(judged["id"]) if not name.startswith("train-")]
    return files, judged.select(unseen[: args.report_rows])


def trained(arm, files, out):
    name, own = ARMS[arm]
    shared = {"model": MODEL, "data.path": str(files[0]), "report.data": str(files[1]), "output_dir": str(out / arm)}
    shared |= {"format.max_source_tokens": SOURCE_TOKENS, "format.max_target_tokens": TARGET_TOKENS}
    return run_recipe(load_recipe(name, list((shared | own).items()))).model_dir


def main():
    names = [*ARMS, UNTOUCHED, GUARDED]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--data", choices=ROWS, default="xsum")
    parser.add_argument(
        "--arms",
        nargs="+",
        choices=names,
        help="the first is the baseline; default: all, and on dialogsum the main ones",
    )
    parser.add_argument("--rows", type=int, help=f"to train on; default: {ROWS}")
    parser.add_argument("--report-rows", type=int, help="default: all")
    args = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("hf_factsum").setLevel(logging.INFO)
    args.out /= args.data
    arms = args.arms or (names if args.data == "xsum" else [CONTROL, BEST, UNTOUCHED])
    results = args.out / ("-".join(arms) if args.arms else "all")  # a part never replaces the whole
    files, judged = split_rows(args)
    # The checkpoint's own search: greedy, and with no rule that would hide a loop.
    decoding = {"num_beams": 1, "no_repeat_ngram_size": 0}
    decoding |= {"max_source_tokens": SOURCE_TOKENS, "max_new_tokens": TARGET_TOKENS}
    systems, judge = {}, Judge()
    for arm in arms:
        if arm == GUARDED:  # it has a search of its own
            reading = {"input_format": InputFormat(max_source_tokens=SOURCE_TOKENS), "in_parts": False}
            systems[arm] = Summarizer(trained(BEST, files, args.out), max_new_tokens=TARGET_TOKENS, **reading)
        else:
            systems[arm] = MODEL if arm == UNTOUCHED else trained(arm, files, args.out)
        comparison = compare(judged, systems, judge=judge, cache_dir=args.out / "cache", **decoding)
        write_dataset(comparison.rows(), results.with_name(f"{results.name}.summaries.jsonl"))
        write_text(results.with_name(f"{results.name}.report.html"), comparison.html())
        write_text(results.with_name(f"{results.name}.table.txt"), f"{comparison}\n")
    print(comparison)


if __name__ == "__main__":
    main()
