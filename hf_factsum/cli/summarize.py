"""`hf-factsum summarize`."""

import json
import os
import sys
from argparse import Namespace
from collections import Counter
from dataclasses import asdict, fields
from typing import Any

import pyarrow as pa
import regex
from datasets import Dataset

from hf_factsum.analysis.verdicts import printable
from hf_factsum.cli.common import require_free, row_ids, row_names
from hf_factsum.data.columns import DOCUMENT, HEADLINE, REFERENCE, SUMMARY, dataset_columns, has_text, require_text
from hf_factsum.data.reading import decode_text, read_dataset
from hf_factsum.data.steps import Columns, run_step, with_columns
from hf_factsum.data.writing import check_outputs, check_rows_file, write_dataset
from hf_factsum.errors import InputError
from hf_factsum.scorers.checker import FactChecker
from hf_factsum.seq2seq.input_format import InputFormat
from hf_factsum.settings import parse_setting, typed_fields
from hf_factsum.summarizer.results import EXPLANATIONS, Summary
from hf_factsum.summarizer.summarizer import DEFAULT_MODEL, Summarizer

# `check` and `score` add `factsum`, `supported` and `sentences`, so these have other names.
_DETAILS = {f"summary_{name}": name for name in ("outcome", "score", "sentences", "spans", "dropped", "parts", "note")}
_PROSE = regex.compile(r"(?:\S+\s+){3}(?!.*\.[a-zA-Z]\w{0,6}$).+", regex.S)  # four words or more, and no file's ending


def main(args: Namespace) -> int:
    data, path = _read(args)
    check_outputs([args.output], [path, args.checker])
    check_rows_file(args.output)
    columns = dataset_columns(data, document=args.document_column, summary=args.summary_column)
    for column in columns.values():
        require_text(data, column, optional=True, lists=column == columns.get(REFERENCE))
    if args.output:
        data = _make_room(data, columns, named=bool(args.document_column))
        columns = dataset_columns(data)

    results = _summarize(Summarizer(args.model or DEFAULT_MODEL, **_options(args)), data, columns)
    rows = [{SUMMARY: result.text} | _details(result) for result in results]
    if args.output:
        write_dataset(with_columns(data, pa.Table.from_pylist(rows)), args.output)
    counts = Counter(result.outcome for result in results)
    if args.json:
        listed = [{"id": name, **row} for name, row in zip(row_ids(data), rows, strict=True)]
        print(json.dumps({"outcomes": counts, "rows": listed}, default=str))
    elif len(results) == 1 and not args.output:  # the summary alone, for a pipe
        print(_shown(results[0]))
        print(_about(results[0]), file=sys.stderr)
    else:
        for name, result in () if args.output else zip(row_names(data), results, strict=True):
            print(f"{printable(name)}: {_about(result)}\n{_shown(result)}\n")
        for outcome, count in counts.most_common():
            print(f"{count:,} of {len(results):,} {outcome}: {EXPLANATIONS[outcome]}")
    return 0


def _read(args: Namespace) -> tuple[Dataset, str | None]:
    """The rows, and the path that they came from."""
    if args.input == "-":
        text = decode_text(sys.stdin.buffer.read(), "Standard input")
    # Unlike `Path.exists`, this does not fail on a text that is too long for a file's name.
    elif _PROSE.match(args.input.strip()) and not os.path.exists(os.path.expanduser(args.input)):  # noqa: PTH110, PTH111
        text = args.input
    else:
        return read_dataset(args.input, args.split), args.input
    if not has_text(text):
        raise InputError("Standard input is empty.")
    return Dataset.from_dict({DOCUMENT: [text]}), None


def _make_room(data: Dataset, columns: dict[str, str], named: bool) -> Dataset:
    """An existing summary becomes the reference. Nothing is replaced."""
    require_free(data, _DETAILS)
    if SUMMARY in columns:
        if REFERENCE in columns:
            raise InputError(
                f"The input has both `{columns[SUMMARY]}` and `{columns[REFERENCE]}`, so there is no place for a new "
                "summary. Rename or remove one."
            )
        data = data.rename_column(columns[SUMMARY], REFERENCE)
    require_free(data, [SUMMARY])
    if named and columns[DOCUMENT] != DOCUMENT:  # so that `check` finds this column, and no other
        require_free(data, [DOCUMENT])
        data = data.rename_column(columns[DOCUMENT], DOCUMENT)
    return data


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


def _summarize(summarizer: Summarizer, data: Dataset, columns: dict[str, str]) -> list[Summary]:
    results: list[Summary] = []

    def compute(rows: Columns, _: int) -> Columns:
        references = rows.get(REFERENCE, rows.get(SUMMARY))
        first = references and [each[0] if each and isinstance(each, list) else each or "" for each in references]
        found = summarizer(rows[DOCUMENT], first, rows.get(HEADLINE))
        results.extend(found)
        return {SUMMARY: [result.text for result in found]}

    writes, size = {SUMMARY: pa.large_string()}, summarizer.rows_at_a_time()
    run_step(data, compute, name="Summarizing", reads=columns, writes=writes, shard_rows=size)
    return results


def _details(result: Summary) -> dict[str, Any]:
    details = {column: getattr(result, name) for column, name in _DETAILS.items()}
    return details | {"summary_sentences": list(map(asdict, result.sentences))}


def _shown(result: Summary) -> str:
    return "\n".join(map(printable, result.text.split("\n")))


def _about(result: Summary) -> str:
    score = f" ({result.score:.2f})" if result.outcome in ("supported", "trimmed") else ""
    parts = f", in {result.parts} parts" if result.parts > 1 else ""
    return f"{result.outcome}{score}: {EXPLANATIONS[result.outcome]}{parts}. {result.note}".strip()
