"""Reads a recipe's data and sets aside the rows that training must not see."""

import logging
from typing import NamedTuple

from datasets import Dataset

from hf_factsum.data.columns import DOCUMENT, SUMMARY, column_values, has_text, require_text, with_usual_names
from hf_factsum.data.reading import read_dataset
from hf_factsum.data.steps import stable_hash
from hf_factsum.errors import InputError, about
from hf_factsum.runner.recipe import Recipe
from hf_factsum.runner.training import Training
from hf_factsum.text.words import words

logger = logging.getLogger(__name__)
_MOST_SET_ASIDE = 5  # at most one document in this many goes to the report, and again to evaluation


class Splits(NamedTuple):
    train: Dataset
    eval: Dataset | None  # picks the best checkpoint, so the report cannot use it
    report: Dataset


def load_splits(recipe: Recipe) -> Splits:
    """Splits by document, in an order that depends only on the texts and the seed."""
    settings = recipe.data
    data, documents = _read(recipe, str(settings.path), settings.split)
    share = len(documents) // _MOST_SET_ASIDE
    if recipe.report.data:
        other, reported = _read(recipe, recipe.report.data, recipe.report.split)
        reported = dict(list(reported.items())[: settings.held_back])
        report = other.select([rows[0] for rows in reported.values()])
        if leaked := sum(len(documents.pop(key, [])) for key in reported):
            logger.warning(f"Left out {leaked:,} training rows whose document is in the report's data.")
    elif not share:
        raise InputError(f"{settings.path} has {len(documents)} distinct documents; a run needs at least 5.")
    else:
        report = _take(data, documents, min(settings.held_back, share))

    evaluates = any(
        isinstance(step, Training) and step.training_arguments().eval_strategy != "no" for step in recipe.steps_to_run
    )
    evaluation = _take(data, documents, max(1, min(settings.eval_rows, share))) if evaluates else None
    # In the file's order, so that runs with the same rows share their candidates. Trainers shuffle.
    rows = sorted([row for rows in documents.values() for row in rows][: settings.max_rows])
    if not rows:
        raise InputError("No rows are left to train on: every document is held back for the report or evaluation.")
    logger.info(f"{len(rows):,} of {len(data):,} rows go to training, and {len(report):,} to the report.")
    return Splits(data.select(rows), evaluation, report)


def _read(recipe: Recipe, path: str, split: str) -> tuple[Dataset, dict[int, list[int]]]:
    """The data, and each distinct document's rows, shuffled."""
    settings = recipe.data
    data = read_dataset(path, split, settings.config, settings.encoding)
    documents: dict[int, list[int]] = {}
    empty = []
    with about(path):
        data = with_usual_names(
            data, document=settings.document_column, summary=settings.summary_column, headline=settings.headline_column
        )
        for column in {DOCUMENT, SUMMARY} & set(data.column_names):
            require_text(data, column, optional=True)
    for row, text in enumerate(column_values(data, DOCUMENT)):
        if has_text(text):
            documents.setdefault(stable_hash(recipe.seed, " ".join(words(text))), []).append(row)
        else:
            empty.append(row)
    if not documents:
        raise InputError(f"{path}: every document is empty.")
    if empty:
        logger.warning(f"{path}: left out {len(empty):,} rows with an empty document; the first is row {empty[0]}.")
    if SUMMARY not in data.column_names:
        logger.warning(
            f"{path} has no reference summaries (columns: {', '.join(data.column_names)}). "
            "If one of these holds them, name it with `data.summary_column`."
        )
    return data, dict(sorted(documents.items()))


def _take(data: Dataset, documents: dict[int, list[int]], count: int) -> Dataset:
    """One row for each of the first `count` documents, which leave `documents` with all their rows."""
    return data.select([documents.pop(key)[0] for key in list(documents)[:count]])
