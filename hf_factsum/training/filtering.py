"""Keeps the rows whose reference summary scores best."""

import logging
from pathlib import Path

from datasets import Dataset

from hf_factsum.data.columns import SUMMARY, column_values, dataset_columns, has_text, missing_column, require_text
from hf_factsum.data.steps import stable_hash
from hf_factsum.errors import InputError
from hf_factsum.scorers.dataset import score_dataset, scored_columns
from hf_factsum.scorers.registry import ScorerLike, get_scorer

logger = logging.getLogger(__name__)


def check_selection(share: float | None, count: int | None, threshold: float | None) -> None:
    if sum(option is not None for option in (share, count, threshold)) != 1:
        raise InputError("Give exactly one of `share`, `count` and `threshold`.")
    if share is not None and not 0 < share <= 1:
        raise InputError(f"`share` must be above 0 and at most 1, not {share}.")
    if count is not None and count < 1:
        raise InputError(f"`count` must be at least 1, not {count}.")


def filter_dataset(
    data: Dataset,
    by: ScorerLike = "factsum",
    *,
    share: float | None = None,
    count: int | None = None,
    threshold: float | None = None,
    document_column: str | None = None,
    summary_column: str | None = None,
    cache_dir: str | Path | None = None,
) -> Dataset:
    """Scores each summary against its source, and returns the best rows in their order, otherwise unchanged.

    The source is `seen_source` where `add_seen_source` has added it. A scorer that compares with a reference (ROUGE,
    BERTScore) gets the source in that place. Rows without a summary are kept, besides those that the rule picks.

    Args:
        by: A scorer, its name, or a `function(summaries, sources, references)`.
        share: Keep this share of the rows,
        count: or this many,
        threshold: or those that score at least this.
        cache_dir: Where to save scores as they come, so that a stopped call continues.
    """
    check_selection(share, count, threshold)
    scorer = get_scorer(by)
    columns = dataset_columns(data, document=document_column, summary=summary_column)
    sources, summaries = scored_columns(data, columns)
    if summaries is None:
        raise missing_column(SUMMARY, data.column_names, "Filtering scores the reference summaries. ")
    require_text(data, summaries, optional=True)
    has_reference = list(map(has_text, column_values(data, summaries)))
    judged = [row for row, present in enumerate(has_reference) if present]
    if not judged:
        raise InputError(f"Filtering scores the reference summaries, and `{summaries}` is empty in every row.")
    whole, data = data, data.select(judged)
    scored = score_dataset(data, scorer, summaries, sources, sources, name="Filtering", cache_dir=cache_dir)
    scores = scored[scorer.keys[0]]

    if threshold is not None:
        kept = [row for row, score in enumerate(scores) if score >= threshold]
        if not kept:
            raise InputError(f"No row reaches the `threshold` of {threshold}; the best scores {max(scores):.3g}.")
    else:
        # Ties are broken by content, so that the choice does not depend on the order of rows.
        ties = list(map(stable_hash, column_values(data, summaries), column_values(data, sources)))
        best_first = sorted(range(len(data)), key=lambda row: (-scores[row], ties[row]))
        kept = sorted(best_first[: count or max(1, round(len(data) * (share or 1)))])
    lowest = min(scores[row] for row in kept)
    logger.info(f"Kept {len(kept):,} of {len(data):,} rows: {scorer.keys[0]} of {lowest:.3g} or more.")
    unjudged = [row for row, present in enumerate(has_reference) if not present]
    if unjudged:
        logger.warning(f"Also kept {len(unjudged):,} rows that have no reference to judge.")
    return whole.select(sorted([*unjudged, *(judged[row] for row in kept)]))
