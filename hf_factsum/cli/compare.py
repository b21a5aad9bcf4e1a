"""`hf-factsum compare`."""

import json
from argparse import Namespace
from dataclasses import asdict
from typing import Any

from datasets import Dataset

from hf_factsum.analysis.comparison import compare
from hf_factsum.analysis.systems import summary_file
from hf_factsum.cli.common import read_input, saved_progress
from hf_factsum.cli.scoring import build_scorers
from hf_factsum.data.columns import DOCUMENT, dataset_columns, named_column, require_text
from hf_factsum.data.files import write_text
from hf_factsum.data.writing import check_outputs, check_rows_file, write_dataset
from hf_factsum.errors import InputError, about
from hf_factsum.scorers.checker import FactChecker
from hf_factsum.scorers.registry import scorer_file
from hf_factsum.settings import parse_setting

_COLUMN = "column:"


def main(args: Namespace) -> int:
    data = read_input(args)
    with about(args.input):
        columns = dataset_columns(data, document=args.document_column, summary=args.summary_column)
        require_text(data, columns[DOCUMENT])
    systems = _systems(args.systems, data)
    files = filter(None, [*map(summary_file, systems.values()), *map(scorer_file, args.metric)])
    check_outputs([args.output, args.html], [args.input, *(path for path, _ in files)])
    check_rows_file(
        args.output, data.select_columns([columns[DOCUMENT]]).take(min(len(data), max(1, args.rows or len(data))))
    )
    decoding = dict(map(parse_setting, args.decode))
    with saved_progress(args, data) as cache_dir:
        comparison = compare(
            data,
            systems,
            baseline=args.baseline,
            metrics=list(build_scorers(args.metric, args).values()) or None,
            judge=FactChecker(args.lang, args.fast, args.judge),
            lang=args.lang,
            document_column=args.document_column,
            summary_column=args.summary_column,
            max_rows=args.rows,
            encoding=args.encoding,
            cache_dir=cache_dir,
            **decoding,
        )
        if args.output:
            write_dataset(comparison.rows(), args.output)
        if args.html:
            write_text(args.html, comparison.html())
    print(json.dumps(asdict(comparison.table)) if args.json else comparison)
    return 0


def _systems(entries: list[str], data: Dataset) -> dict[str, Any]:
    """Each is `SYSTEM` or `NAME=SYSTEM`."""
    systems: dict[str, Any] = {}
    for entry in entries:
        name, named, system = entry.partition("=")
        if not named or "/" in name:  # a path may hold the sign too
            name = system = entry
        if name in systems:
            raise InputError(f"Two systems are called {name!r}. Name them, as in first=runs/a second=runs/b.")
        column = system.removeprefix(_COLUMN)
        systems[name] = system if column == system else data[named_column(data.column_names, column)][:]
    return systems
