"""Scores the summaries that a trainer generates in evaluation."""

from collections.abc import Mapping, Sequence
from typing import Any

from datasets import Dataset

from hf_factsum.data.columns import (
    DOCUMENT,
    SEEN_SOURCE,
    SUMMARY,
    missing_column,
    references,
    require_text,
)
from hf_factsum.errors import unknown
from hf_factsum.scorers.base import Scorer, means
from hf_factsum.scorers.judges import FactCc
from hf_factsum.scorers.registry import ScorerLike, get_scorer_with, scorer_names
from hf_factsum.scorers.texts import REFERENCES


def evaluation_scorers(args: Any, checker: Mapping[str, Any], built: Sequence[Scorer]) -> list[Scorer] | None:
    """Those that the arguments name, with the one that picks the best checkpoint. None leaves it to the data."""
    by_key = {key: scorer for scorer in built for key in scorer.keys}

    def find(name: ScorerLike) -> Scorer:
        return by_key[name] if isinstance(name, str) and name in by_key else get_scorer_with(checker, name)

    scorers = None if args.eval_scorers is None else list(map(find, args.eval_scorers))
    # With several evaluation sets, the metric's name starts with the set's.
    best = f"_{args.metric_for_best_model}"
    if best != "_None" and not any(best.endswith(f"_{key}") for scorer in scorers or [] for key in scorer.keys):
        for name in sorted([*by_key, *scorer_names()], key=lambda name: not best.endswith(f"_{name}")):
            if any(best.endswith(f"_{key}") for key in find(name).keys):
                scorers = [*(scorers or []), find(name)]
                break
    for scorer in scorers or []:
        if isinstance(scorer, FactCc):
            scorer.settings()  # one without a checkpoint fails now, not after training
    return scorers


def check_best_metric(args: Any, terms: Mapping[str, Sequence[str]], scorers: list[Scorer]) -> None:
    """`terms` has the loss terms that each evaluation set gives, under the set's name, or "" for the only one."""
    best = (args.metric_for_best_model or "").removeprefix("eval_")
    keys = [key for scorer in scorers for key in scorer.keys]
    prefixes = {name: f"{name}_" if name else "" for name in terms}
    given = {prefixes[name] + key for name, own in terms.items() for key in (*own, *keys, *["loss"] * bool(own))}
    if best and best not in given:
        possible = {prefix + name for prefix in prefixes.values() for name in scorer_names()}
        raise unknown("`metric_for_best_model` for this evaluation data:", best, given | possible)


def check_references(data: Dataset, scorers: list[Scorer]) -> None:
    """Fails before training starts rather than at its first evaluation."""
    for scorer in scorers:
        if REFERENCES in scorer.needs:
            if SUMMARY not in data.column_names:
                raise missing_column(SUMMARY, data.column_names, f"The scorer {scorer.keys[0]!r} needs references. ")
            require_text(data, SUMMARY)


def mean_scores(summaries: list[str], data: Dataset, scorers: list[Scorer]) -> dict[str, float]:
    """Scorers that need references are left out unless every row has one."""
    scorers = [each for each in scorers if REFERENCES not in each.needs or all(references(data))]
    rows = data.with_format(None)[: len(summaries)]
    targets = [text or "" for text in rows[SUMMARY]] if SUMMARY in rows else None
    return means(scorers, summaries, rows.get(SEEN_SOURCE, rows[DOCUMENT]), targets)
