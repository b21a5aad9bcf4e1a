"""What the commands that read rows of summaries share."""

import shutil
from argparse import Namespace
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from datasets import Dataset

from hf_factsum import processes
from hf_factsum.data.columns import (
    DOCUMENT,
    ID,
    REFERENCE,
    SUMMARY,
    column_called,
    dataset_columns,
    require_free,
    require_text,
)
from hf_factsum.data.files import shared_cache
from hf_factsum.data.reading import read_dataset
from hf_factsum.data.steps import stable_hash
from hf_factsum.data.writing import check_rows_file
from hf_factsum.errors import about
from hf_factsum.scorers.base import Scorer
from hf_factsum.scorers.texts import REFERENCES, SOURCES

_NOT_WORTH_SAVING = 32  # rows


def read_input(args: Namespace) -> Dataset:
    return read_dataset(args.input, args.split, encoding=args.encoding)


def read_rows(
    args: Namespace, scorers: Iterable[Scorer], results: Iterable[str] = ()
) -> tuple[Dataset, dict[str, str]]:
    """The input and its columns, checked for all that the scorers need, and for the output with its `results`."""
    data = read_input(args)
    chosen = {role: getattr(args, f"{role}_column", None) for role in (DOCUMENT, SUMMARY, REFERENCE)}
    needs = {need for scorer in scorers for need in scorer.needs}
    needed = [SUMMARY, *[DOCUMENT] * (SOURCES in needs), *[REFERENCE] * (REFERENCES in needs)]
    with about(args.input):
        columns = dataset_columns(data, required=needed, **chosen)
        for role in needed:
            require_text(data, columns[role], lists=role == REFERENCE, beside=columns[SUMMARY])
        if results and args.output:
            require_free(data, results)
            check_rows_file(args.output, data)
    return data, columns


def row_ids(data: Dataset) -> list[Any]:
    column = column_called(data.column_names, ID)
    return data[column][:] if column else [None] * len(data)


def row_names(data: Dataset) -> list[str]:
    return [f"No. {row}" if name in (None, "") else str(name) for row, name in enumerate(row_ids(data), 1)]


@contextmanager
def saved_progress(args: Namespace, data: Dataset) -> Iterator[Path | None]:
    """A cache that lets the command continue if it is stopped, and goes when it is done."""
    if len(data) <= _NOT_WORTH_SAVING:
        yield None
        return
    folder = shared_cache() / "unfinished" / f"{stable_hash(str(Path.cwd()), str(vars(args))):032x}"
    yield folder
    processes.gather(lambda: None)  # all have read what they need
    shutil.rmtree(folder, ignore_errors=True)
