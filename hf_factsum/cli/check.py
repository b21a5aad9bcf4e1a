"""`hf-factsum check`."""

import json
import sys
from argparse import Namespace
from dataclasses import asdict, replace
from statistics import fmean
from typing import Any

import pyarrow as pa
from datasets import Dataset
from rich.console import Console

from hf_factsum.analysis.checking import check_dataset
from hf_factsum.analysis.verdicts import Checked, html_page, tally, terminal_lines
from hf_factsum.cli.common import read_rows, row_ids, row_names, saved_progress
from hf_factsum.data.columns import DOCUMENT, SUMMARY, has_text, read_labels
from hf_factsum.data.files import write_text
from hf_factsum.data.formats import read_text
from hf_factsum.data.tables import with_columns
from hf_factsum.data.writing import check_outputs, check_rows_file, write_dataset
from hf_factsum.errors import InputError, about
from hf_factsum.scorers.checker import FactChecker, Verdict
from hf_factsum.scorers.thresholds import require_both_labels

_RESULTS = ("factsum", "supported", "sentences")


def main(args: Namespace) -> int:
    check_outputs([args.output, args.html, args.fit], [args.input, args.source, args.summary, args.checker])
    check_rows_file(args.output)
    if args.fail_under is not None and not 0 <= args.fail_under <= 1:
        raise InputError(f"--fail-under is a share from 0 to 1, not {args.fail_under:g}.")
    given = {
        name: getattr(args, name)
        for name in ("lang", "fast", "model", "threshold", "entailment_label")
        if getattr(args, name) is not None
    }
    checker = replace(FactChecker.load_settings(args.checker) if args.checker else FactChecker(), **given)
    data, columns = _read(args, checker)
    labels = []
    if args.fit:
        with about(args.input or args.summary):
            require_both_labels(labels := read_labels(data, args.label_column))

    with saved_progress(args, data) as cache_dir:
        verdicts = check_dataset(data, checker, columns[SUMMARY], columns[DOCUMENT], cache_dir)
        return _report(args, data, columns, checker, verdicts, labels)


def _report(
    args: Namespace,
    data: Dataset,
    columns: dict[str, str],
    checker: FactChecker,
    verdicts: list[Verdict],
    labels: list[float],
) -> int:
    if args.fit:
        checker = checker.with_fitted_threshold([verdict.score for verdict in verdicts], labels)
        checker.save_settings(args.fit)
        verdicts = [verdict.at(checker.threshold) for verdict in verdicts]
        print(f"Saved the threshold {checker.threshold:.3f}. Use it with --checker {args.fit}", file=sys.stderr)

    sources = [text or "" for text in data[columns[DOCUMENT]][:]]
    rows = list(map(Checked, row_names(data) if args.input else [args.summary.name], sources, verdicts))
    results = [_result(verdict) for verdict in verdicts]
    share = fmean(verdict.supported for verdict in verdicts)
    if args.output:
        write_dataset(with_columns(data, pa.Table.from_pylist(results)), args.output)
    if args.html:
        write_text(args.html, html_page(rows))
    if args.json:
        listed = [{"id": name, **result} for name, result in zip(row_ids(data), results, strict=True)]
        print(
            json.dumps(
                {"factsum": fmean(each.score for each in verdicts), "supported": share, "rows": listed}, default=str
            )
        )
    else:
        console = Console(soft_wrap=True)
        for row in () if args.output or args.html else rows:
            console.print(*terminal_lines(row), sep="\n", end="\n\n")
        print(tally(rows))
        if args.html:
            print(f"The page is {args.html}. It needs no other file, and holds the full texts.", file=sys.stderr)
    return int(args.fail_under is not None and share < args.fail_under)


def _read(args: Namespace, checker: FactChecker) -> tuple[Dataset, dict[str, str]]:
    if args.input and not (args.source or args.summary):
        return read_rows(args, [checker], _RESULTS)
    if args.input or not (args.source and args.summary):
        raise InputError("Give either INPUT, or both --source and --summary.")
    source = read_text(args.source, args.encoding)
    if not has_text(source):
        raise InputError(f"{args.source} is empty.")
    data = Dataset.from_dict({DOCUMENT: [source], SUMMARY: [read_text(args.summary, args.encoding)]})
    check_rows_file(args.output, data)
    return data, {DOCUMENT: DOCUMENT, SUMMARY: SUMMARY}


def _result(verdict: Verdict) -> dict[str, Any]:
    sentences = [asdict(sentence) for sentence in verdict.sentences]
    return dict(zip(_RESULTS, (verdict.score, verdict.supported, sentences), strict=True))
