"""Runs a scorer over a data set."""

from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from datasets import Dataset
from pyarrow.compute import list_flatten

from hf_factsum.data.columns import DOCUMENT, SEEN_SOURCE, SUMMARY, column_values, missing_column, require_text
from hf_factsum.data.steps import Columns, run_step
from hf_factsum.scorers.base import Scorer
from hf_factsum.scorers.texts import REFERENCES, SOURCES

_SUMMARIES = "summaries"


def scored_columns(data: Dataset, columns: Mapping[str, str]) -> tuple[str, str | None]:
    """The columns that training data is scored against: the source as the model sees it, and the reference if any."""
    return SEEN_SOURCE if SEEN_SOURCE in data.column_names else columns[DOCUMENT], columns.get(SUMMARY)


def score_dataset(data: Dataset, scorer: Scorer, summaries: str, *texts: str | None, **options: Any) -> Columns:
    """`score_table` as lists, which take several times the memory."""
    return dict(score_table(data, scorer, summaries, *texts, **options).to_pydict())


def score_table(
    data: Dataset,
    scorer: Scorer,
    summaries: str,
    sources: str | None,
    references: str | None,
    *,
    name: str,
    cache_dir: str | Path | None = None,
) -> pa.Table:
    """The scores under each key. Where the column `summaries` holds a list for each row, so do they."""
    reads = {_SUMMARIES: summaries}
    if sources is not None:
        require_text(data, sources, optional=SOURCES not in scorer.needs, beside=summaries)
        reads[SOURCES] = sources
    if references is not None:
        require_text(data, references, optional=REFERENCES not in scorer.needs, lists=True, beside=summaries)
        reads[REFERENCES] = references
    elif REFERENCES in scorer.needs:
        raise missing_column(SUMMARY, data.column_names, f"The scorer {scorer.keys[0]!r} needs references. ")
    nested = hasattr(data.features[summaries], "feature")

    def compute(rows: Columns, _: int) -> Columns:
        groups = [texts or [] if nested else [texts or ""] for texts in rows[_SUMMARIES]]
        repeated = {
            role: [text or "" for text, group in zip(rows[role], groups, strict=True) for _ in group]
            for role in reads.keys() - {_SUMMARIES}
        }
        scores = scorer.score([text for group in groups for text in group], **repeated)
        values = {key: iter(scores[key]) for key in scorer.keys}
        return {key: [list(islice(values[key], len(group))) for group in groups] for key in scorer.keys}

    # Rows that share a source go side by side, so that one shard does the work on it.
    first_rows: dict[int, int] = {}
    keys = column_values(data, sources) if sources and SOURCES in scorer.needs else range(len(data))
    order = np.argsort([first_rows.setdefault(hash(key), row) for row, key in enumerate(keys)], kind="stable")
    inputs = data.select_columns(list(set(reads.values())))
    scored = run_step(
        inputs if len(first_rows) == len(data) else inputs.select(order),
        compute,
        name=name,
        reads=reads,
        writes=dict.fromkeys(scorer.keys, pa.large_list(pa.float64())),
        shard_rows=scorer.rows_at_a_time(),
        settings=scorer.settings,
        cache_dir=cache_dir,
    )
    table = scored.select_columns(list(scorer.keys)).with_format("arrow")[:]
    table = table if len(first_rows) == len(data) else table.take(order.argsort())
    return table if nested else pa.table({key: list_flatten(table[key]) for key in scorer.keys})
