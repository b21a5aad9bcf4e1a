"""From a command's `--metric` and `--set` to columns of scores."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from datasets import Dataset

from hf_factsum.data.columns import (
    DOCUMENT,
    REFERENCE,
    SUMMARY,
)
from hf_factsum.data.steps import Columns
from hf_factsum.errors import unknown
from hf_factsum.scorers.base import Scorer
from hf_factsum.scorers.dataset import score_dataset
from hf_factsum.scorers.registry import get_scorer, scorer_options
from hf_factsum.settings import parse_setting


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
