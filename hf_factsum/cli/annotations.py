"""`hf-factsum annotations`."""

import json
from argparse import Namespace
from dataclasses import asdict

from datasets import Dataset

from hf_factsum.analysis.annotations import blinded_pairs, label_set, labelled_rows, read_marks
from hf_factsum.cli.common import read_input
from hf_factsum.data.files import write_text
from hf_factsum.data.writing import check_outputs, check_rows_file, write_dataset
from hf_factsum.errors import InputError


def main(args: Namespace) -> int:
    return _export(args) if args.action == "export" else _import(args)


def _export(args: Namespace) -> int:
    if args.output.suffix != ".jsonl":
        raise InputError(f"doccano reads JSON Lines. Name the output {args.output.with_suffix('.jsonl')}.")
    labels = args.output.with_suffix(".labels.json")
    check_outputs([args.output, labels], [args.input])
    pairs = blinded_pairs(read_input(args), args.documents, args.seed)
    write_dataset(Dataset.from_list(pairs), args.output)
    write_text(labels, json.dumps(label_set(args.error_kinds), indent=2) + "\n")
    said = f"Wrote {len(pairs):,} pairs to {args.output}, and their labels to {labels}."
    print(json.dumps({"pairs": len(pairs), "file": str(args.output), "labels": str(labels)}) if args.json else said)
    return 0


def _import(args: Namespace) -> int:
    check_outputs([args.output], [args.input, *args.labels])
    check_rows_file(args.output)
    rows, tally = labelled_rows(read_input(args), read_marks(args.labels))
    if args.output:
        write_dataset(rows, args.output)
    print(json.dumps(asdict(tally)) if args.json else tally)
    return 0
