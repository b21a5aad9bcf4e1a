"""Checks BRIO's training rows, and gives those without a reference a target."""

import logging
from heapq import nsmallest
from pathlib import Path
from typing import Any

import pyarrow as pa
from datasets import Dataset

from hf_factsum.brio.columns import CANDIDATES, RANKS, SUPPORTED
from hf_factsum.brio.grounding import masked
from hf_factsum.data.columns import SEEN_SOURCE, SUMMARY, column_values, references
from hf_factsum.data.steps import stable_hash
from hf_factsum.data.tables import with_columns
from hf_factsum.errors import InputError
from hf_factsum.scorers.base import Scorer
from hf_factsum.scorers.dataset import score_dataset
from hf_factsum.seq2seq.input_format import InputFormat

logger = logging.getLogger(__name__)
_SAMPLE, _MOST_INVENTING = 500, 1 / 3


def check_ranks(row: int | str, candidates: list[str] | None, ranks: list[Any] | None) -> None:
    if len(candidates or []) != len(ranks or []) or not all(isinstance(rank, int | float) for rank in ranks or []):
        raise InputError(
            f"Row {row}: `{RANKS}` must hold one number for each of its {len(candidates or [])} candidates. "
            "`rank_candidates` adds them."
        )


def references_invent(data: Dataset) -> bool:
    """Whether many have a name or number that their source lacks.

    Where few do, most of those that the checker rejects are sound, and better targets than the model's own.
    """
    pairs = zip(column_values(data, SEEN_SOURCE), references(data), strict=True)
    sample = nsmallest(_SAMPLE, (pair for pair in pairs if pair[1]), key=stable_hash)
    invented = [masked(text or "", source) != text for source, text in sample]
    return sum(invented) > _MOST_INVENTING * len(invented)


def without_unsupported_references(data: Dataset, checker: Scorer, cache_dir: Path) -> Dataset:
    """They would teach invention. `fill_targets` then gives those rows another target."""
    targets = references(data)
    if not any(targets):
        return data
    checked = score_dataset(data, checker, SUMMARY, SEEN_SOURCE, None, name="Checking references", cache_dir=cache_dir)
    kept = [text if supported else None for text, supported in zip(targets, checked["supported"], strict=True)]
    verdicts = column_values(data, SUPPORTED) if SUPPORTED in data.column_names else [[True]]  # not known yet
    if not any(kept) and not any(any(row or ()) for row in verdicts):
        logger.warning("No reference and no candidate is supported, so the model imitates the references as they are.")
        return data
    logger.info(
        f"{sum(map(bool, kept)):,} of {sum(map(bool, targets)):,} references are supported. The others are left out."
    )
    return _with_targets(data, kept)


def _with_targets(data: Dataset, targets: list[str | None]) -> Dataset:
    return with_columns(data, pa.table({SUMMARY: pa.array(targets, pa.large_string())}))


def fill_targets(data: Dataset, checker: Scorer, cache_dir: Path) -> Dataset:
    """A row without a reference takes its best supported candidate. An unsupported one would teach invention."""
    targets = references(data)
    rows = [row for row, target in enumerate(targets) if target is None]
    lacking = data.select(rows)
    if SUPPORTED in data.column_names:
        verdicts = list(column_values(lacking, SUPPORTED))
    else:
        verdicts = score_dataset(
            lacking, checker, CANDIDATES, SEEN_SOURCE, None, name="Checking candidates", cache_dir=cache_dir
        )["supported"]
    for row, *columns in zip(
        rows, column_values(lacking, RANKS), column_values(lacking, CANDIDATES), verdicts, strict=True
    ):
        supported = [(rank, text) for rank, text, verdict in zip(*(c or [] for c in columns), strict=True) if verdict]
        targets[row] = min(supported)[1] if supported else None

    left = targets.count(None)
    if left == len(data):
        raise InputError(
            "No row has a reference or a supported candidate, so there is nothing to imitate. "
            "Add references, raise `num_candidates`, or start from a better summarizer."
        )
    logger.warning(
        f"{len(rows):,} of {len(data):,} rows have no reference to imitate: {len(rows) - left:,} take their best "
        f"supported candidate as the target, and {left:,} have none and train only the ranking."
    )
    return _with_targets(data, targets)


def report_long_references(data: Dataset, input_format: InputFormat, tokenizer: Any) -> None:
    texts, limit = [text for text in references(data) if text], input_format.max_target_tokens
    shortened = sum(
        len(ids) > (limit or len(ids))
        for start in range(0, len(texts), 1024)
        for ids in tokenizer(text_target=texts[start : start + 1024], verbose=False)["input_ids"]
    )
    if shortened:
        logger.warning(
            f"{shortened:,} of {len(texts):,} references were shortened to {limit} tokens (`max_target_tokens`)."
        )
