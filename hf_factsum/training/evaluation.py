"""Scores the summaries that a trainer generates in evaluation."""

from statistics import fmean
from typing import Any

from datasets import Dataset

from hf_factsum.data.columns import (
    DOCUMENT,
    SEEN_SOURCE,
    SUMMARY,
    column_values,
    has_text,
    missing_column,
    require_text,
)
from hf_factsum.errors import unknown
from hf_factsum.scorers.base import REFERENCES, Scorer
from hf_factsum.scorers.registry import get_scorer, scorer_names


def evaluation_scorers(args: Any, own_metrics: set[str], has_compute_metrics: bool) -> list[Scorer] | None:
    """Those that the arguments name, with the one that picks the best checkpoint. None leaves it to the data."""
    scorers = None if args.eval_scorers is None else [get_scorer(name) for name in args.eval_scorers]
    best = (args.metric_for_best_model or "loss").removeprefix("eval_")
    if best in own_metrics or any(best in scorer.keys for scorer in scorers or []):
        return scorers
    by_key = {key: name for name in reversed(scorer_names()) for key in get_scorer(name).keys}
    if best in by_key and not has_compute_metrics:
        return [*(scorers or []), get_scorer(best if best in scorer_names() else by_key[best])]
    # With several evaluation sets, the metric's name starts with the set's.
    if has_compute_metrics or any(best.endswith(f"_{key}") for key in (*own_metrics, *by_key)):
        return scorers
    raise unknown("`metric_for_best_model`", best, {*own_metrics, *by_key})


def default_scorers(data: Dataset) -> list[Scorer]:
    has_references = SUMMARY in data.column_names and all(map(has_text, column_values(data, SUMMARY)))
    return [get_scorer(name) for name in (("factsum", "rouge") if has_references else ("factsum",))]


def check_references(data: Dataset, scorers: list[Scorer]) -> None:
    """Fails before training starts rather than at its first evaluation."""
    for scorer in scorers:
        if REFERENCES in scorer.needs:
            if SUMMARY not in data.column_names:
                raise missing_column(SUMMARY, data.column_names, f"The scorer {scorer.keys[0]!r} needs references. ")
            require_text(data, SUMMARY)


def mean_scores(summaries: list[str], data: Dataset, scorers: list[Scorer]) -> dict[str, float]:
    rows = data.with_format(None)[: len(summaries)]
    references = [text or "" for text in rows[SUMMARY]] if SUMMARY in rows else None
    scores = [scorer.score(summaries, rows.get(SEEN_SOURCE, rows[DOCUMENT]), references) for scorer in scorers]
    return {key: fmean(values) for each in scores for key, values in each.items()}
