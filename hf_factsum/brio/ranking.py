"""Puts each document's candidates in order."""

import logging
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
from datasets import Dataset
from pyarrow import compute

from hf_factsum.brio.columns import CANDIDATES, RANKS, SCORES, SUPPORTED
from hf_factsum.data.columns import column_values, dataset_columns, without
from hf_factsum.data.tables import with_columns
from hf_factsum.errors import InputError
from hf_factsum.scorers.dataset import score_table, scored_columns
from hf_factsum.scorers.registry import ScorerLike, get_scorer

logger = logging.getLogger(__name__)


def dense_ranks(keys: Sequence[float]) -> list[int]:
    """0 for the lowest key, 1 for the next, and the same rank for equal keys."""
    rank_of = {key: rank for rank, key in enumerate(sorted(set(keys)))}
    return [rank_of[key] for key in keys]


def require_candidates(data: Dataset) -> None:
    if CANDIDATES not in data.column_names:
        raise InputError(f"The data has no `{CANDIDATES}` column. `generate_candidates` adds it.")
    for row, texts in enumerate(column_values(data, CANDIDATES)):
        if not isinstance(texts, list | None) or not all(isinstance(text, str) for text in texts or []):
            raise InputError(f"Row {row}: `{CANDIDATES}` must be a list of texts.")


def rank_candidates(
    data: Dataset,
    by: ScorerLike = "faithful",
    *,
    document_column: str | None = None,
    summary_column: str | None = None,
    cache_dir: str | Path | None = None,
) -> Dataset:
    """Adds `candidate_ranks` (0 is the best; ties share a rank) and `candidate_scores`. `candidates` keeps its order.

    Candidates are scored against `seen_source` where it exists. If the checker took part, its verdicts are added as
    `candidate_supported`.

    Args:
        by: `faithful` (first the supported candidates that say enough), any scorer or its name,
            or a `function(summaries, sources, references)` that returns a number for each summary, higher for better.
        cache_dir: Where to save scores as they come, so that a stopped call continues.
    """
    scorer = get_scorer(by)
    columns = dataset_columns(data, document=document_column, summary=summary_column)
    require_candidates(data)
    scored = score_table(
        data, scorer, CANDIDATES, *scored_columns(data, columns), name="Ranking candidates", cache_dir=cache_dir
    )
    scores = scored[scorer.keys[0]].cast(pa.list_(pa.float64()))
    ranks = (dense_ranks([-score for score in row.as_py()]) for row in scores)
    added = {RANKS: pa.array(ranks, pa.list_(pa.int32()), size=len(scores)), SCORES: scores}
    if "supported" in scored.column_names:
        added[SUPPORTED] = scored["supported"].cast(pa.list_(pa.bool_()))
        logger.info(
            f"{compute.mean(compute.list_flatten(added[SUPPORTED])).as_py() or 0:.0%} of the candidates are supported."
        )
    return with_columns(without(data, SUPPORTED), pa.table(added))
