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
from hf_factsum.data.steps import Columns, stable_hash
from hf_factsum.data.writing import check_rows_file
from hf_factsum.errors import InputError, unknown
from hf_factsum.scorers.base import REFERENCES, SOURCES, Scorer
from hf_factsum.scorers.dataset import score_dataset
from hf_factsum.scorers.registry import get_scorer, scorer_options
from hf_factsum.settings import parse_setting

_NOT_WORTH_SAVING = 32  # rows


def read_input(args: Namespace) -> Dataset:
    return read_dataset(args.input, args.split, encoding=args.encoding)


@contextmanager
def about(name: str) -> Iterator[None]:
    """Names the input in an error about its rows or columns."""
    try:
        yield
    except InputError as error:
        counting = " (Rows count from 0, below any header.)" * str(error).startswith("Row ")
        raise InputError(f"{name}: {error}{counting}") from error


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


def build_scorers(names: list[str], args: Namespace) -> dict[str, Scorer]:
    """`--set key=value` reaches every metric that has the option, and `--set metric.key=value` only that one."""
    options: dict[str, dict[str, Any]] = {name: {} for name in names}
    for key, value in map(parse_setting, args.set):
        takers = [name for name in names if key.removeprefix(f"{name}.") in scorer_options(name)]
        if not takers:
            raise unknown("option", key, {option for name in names for option in scorer_options(name)})
        for name in takers:
            options[name][key.removeprefix(f"{name}.")] = value
    for name in names:
        if args.lang and "lang" in scorer_options(name):
            options[name].setdefault("lang", args.lang)
    return {name: get_scorer(name, **values) for name, values in options.items()}


def result_names(scorers: dict[str, Scorer]) -> dict[tuple[str, str], str]:
    """For each metric and key. A key that two metrics have gets each metric's name before it."""
    pairs = [(name, key) for name, scorer in scorers.items() for key in scorer.keys]
    keys = [key for _, key in pairs]
    return {(name, key): key if keys.count(key) == 1 or key == name else f"{name}.{key}" for name, key in pairs}


def score_rows(
    data: Dataset, columns: dict[str, str], scorers: dict[str, Scorer], cache_dir: Path | None = None
) -> Columns:
    names, texts = result_names(scorers), (columns[SUMMARY], columns.get(DOCUMENT), columns.get(REFERENCE))
    return {
        names[name, key]: values
        for name, scorer in scorers.items()
        for key, values in score_dataset(data, scorer, *texts, name=f"Scoring {name}", cache_dir=cache_dir).items()
    }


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
