"""`hf-factsum summarize`."""

import json
import os
import sys
from argparse import Namespace
from collections import Counter
from dataclasses import asdict, fields
from typing import Any

import regex
from datasets import Dataset

from hf_factsum.cli.common import read_input, row_ids, row_names, saved_progress
from hf_factsum.data.columns import (
    DOCUMENT,
    ID,
    REFERENCE,
    SUMMARY,
    column_called,
    column_values,
    dataset_columns,
    has_text,
)
from hf_factsum.data.formats import read_stream
from hf_factsum.data.writing import check_outputs, check_rows_file, write_dataset
from hf_factsum.errors import InputError, about
from hf_factsum.scorers.checker import FactChecker
from hf_factsum.seq2seq.input_format import InputFormat
from hf_factsum.settings import parse_setting, typed_fields
from hf_factsum.summarizer.dataset import DETAILS, summarize_dataset, with_room_for_summaries
from hf_factsum.summarizer.results import EXPLANATIONS
from hf_factsum.summarizer.summarizer import DEFAULT_MODEL, Summarizer
from hf_factsum.text.words import printable, printable_lines

_PROSE = regex.compile(r"(?:\S+\s+){3}(?!.*\.[a-zA-Z]\w{0,6}$).+", regex.S)  # four words or more, and no file's ending


def main(args: Namespace) -> int:
    data, path = _read(args)
    check_outputs([args.output], [path, args.checker])
    check_rows_file(args.output, data)
    with about(path or "The text"):
        data = _with_room(args, data)

    summarizer = Summarizer(args.model or DEFAULT_MODEL, **_options(args))
    with saved_progress(args, data) as cache_dir:
        data = summarize_dataset(summarizer, data, cache_dir=cache_dir)
        if args.output:
            write_dataset(data, args.output)
    rows = data.select_columns([SUMMARY, *DETAILS])
    counts = Counter(column_values(rows, "summary_outcome"))
    if args.json:
        listed = [{"id": name, **row} for name, row in zip(row_ids(data), rows, strict=True)]
        print(json.dumps({"outcomes": counts, "rows": listed}, default=str))
    elif len(rows) == 1 and not args.output:  # the summary alone, for a pipe
        print(printable_lines(rows[0][SUMMARY]))
        print(_outcome(rows[0]), file=sys.stderr)
    else:
        for name, row in () if args.output else zip(row_names(data), rows, strict=True):
            print(f"{printable(name)}: {_outcome(row)}\n{printable_lines(row[SUMMARY])}\n")
        for outcome, count in counts.most_common():
            print(f"{count:,} of {len(rows):,} {outcome}: {EXPLANATIONS[outcome]}")
    return 0


def _with_room(args: Namespace, data: Dataset) -> Dataset:
    columns = dataset_columns(data, document=args.document_column, summary=args.summary_column)
    if not args.output:  # no column is kept, so none is in the way
        columns.pop(SUMMARY if REFERENCE in columns else "", None)
        kept = {*columns.values(), column_called(data.column_names, ID)}
        data = data.select_columns([name for name in data.column_names if name in kept])
    return with_room_for_summaries(data, args.document_column, args.summary_column and columns.get(SUMMARY))


def _read(args: Namespace) -> tuple[Dataset, str | None]:
    """The rows, and the path that they came from."""
    if args.input == "-":
        text = read_stream(sys.stdin.buffer, "Standard input", args.encoding)
    # Unlike `Path.exists`, this does not fail on a text that is too long for a file's name.
    elif _PROSE.match(args.input.strip()) and not os.path.exists(os.path.expanduser(args.input)):  # noqa: PTH110, PTH111
        text = args.input
    else:
        return read_input(args), args.input
    if not has_text(text):
        raise InputError("Standard input is empty.")
    return Dataset.from_dict({DOCUMENT: [text]}), None


def _options(args: Namespace) -> dict[str, Any]:
    options = dict(map(parse_setting, args.set))
    for name in options.keys() & {"model", "tokenizer", "checker"}:
        raise InputError(f"`--set` does not take `{name}`. See `hf-factsum summarize --help`.")
    in_format = {each.name: options.pop(each.name) for each in fields(InputFormat) if each.name in options}
    if in_format:
        options["input_format"] = InputFormat(**typed_fields(InputFormat, in_format))
    checker = asdict(FactChecker.load_settings(args.checker)) if args.checker else {}
    names = ("extractor", "num_candidates", "num_sentences", "max_words", "lang")
    given = {name: getattr(args, name) for name in names if getattr(args, name) is not None}
    return {"guard": not args.no_guard, "checker": checker | ({"fast": True} if args.fast else {})} | options | given


def _outcome(row: dict[str, Any]) -> str:
    outcome = row["summary_outcome"]
    score = f" ({row['summary_score']:.2f})" if outcome in ("supported", "trimmed") else ""
    parts = f", in {row['summary_parts']} parts" if row["summary_parts"] > 1 else ""
    return f"{outcome}{score}: {EXPLANATIONS[outcome]}{parts}. {row['summary_note']}".strip()
