"""Summarizing as a data step."""

from dataclasses import asdict
from pathlib import Path

import pyarrow as pa
from datasets import Dataset

from hf_factsum.data.columns import DOCUMENT, HEADLINE, REFERENCE, SUMMARY, dataset_columns, require_free, require_text
from hf_factsum.data.steps import Columns, run_step
from hf_factsum.errors import InputError
from hf_factsum.summarizer.summarizer import Summarizer

_SPANS, _TEXT = pa.list_(pa.list_(pa.int64())), pa.large_string()
_VERDICT = {"text": _TEXT, "score": pa.float64(), "supported": pa.bool_(), "contradicted": pa.bool_()}
# `check` and `score` add `factsum`, `supported` and `sentences`, so these have other names.
DETAILS = {
    "summary_outcome": pa.string(),
    "summary_score": pa.float64(),
    "summary_sentences": pa.list_(pa.struct(_VERDICT | {"evidence": _SPANS, "unsupported_spans": _SPANS})),
    "summary_spans": _SPANS,
    "summary_dropped": pa.list_(_TEXT),
    "summary_parts": pa.int64(),
    "summary_note": _TEXT,
}


def summarize_dataset(
    summarizer: Summarizer,
    data: Dataset,
    *,
    document_column: str | None = None,
    summary_column: str | None = None,
    cache_dir: str | Path | None = None,
) -> Dataset:
    """Adds `summary`, and the other fields of each result as `summary_outcome` and so on.

    An existing summary becomes `reference`. With `cache_dir`, a stopped call continues.
    """
    data = with_room_for_summaries(data, document_column, summary_column)

    def compute(rows: Columns, _: int) -> Columns:
        references = rows.get(REFERENCE)
        first = references and [each[0] if each and isinstance(each, list) else each or "" for each in references]
        results = summarizer(rows[DOCUMENT], first, rows.get(HEADLINE))
        columns = {name: [getattr(each, name.removeprefix("summary_")) for each in results] for name in DETAILS}
        sentences = [list(map(asdict, each.sentences)) for each in results]
        return {SUMMARY: [each.text for each in results]} | columns | {"summary_sentences": sentences}

    return run_step(
        data,
        compute,
        name="Summarizing",
        reads={role: name for role, name in dataset_columns(data).items() if role != SUMMARY},
        writes={SUMMARY: _TEXT} | DETAILS,
        shard_rows=summarizer.rows_at_a_time(),
        settings=summarizer.settings,
        cache_dir=cache_dir,
    )


def with_room_for_summaries(data: Dataset, document_column: str | None, summary_column: str | None) -> Dataset:
    """Nothing is replaced."""
    columns = dataset_columns(data, document=document_column, summary=summary_column)
    for column in columns.values():
        require_text(data, column, optional=True, lists=column == columns.get(REFERENCE))
    require_free(data, DETAILS)
    if SUMMARY in columns:
        if REFERENCE in columns:
            raise InputError(
                f"The input has both `{columns[SUMMARY]}` and `{columns[REFERENCE]}`, so there is no place for a new "
                "summary. Rename or remove one."
            )
        data = data.rename_column(columns[SUMMARY], REFERENCE)
    require_free(data, [SUMMARY])
    if document_column and columns[DOCUMENT] != DOCUMENT:  # so that `check` finds this column, and no other
        require_free(data, [DOCUMENT])
        data = data.rename_column(columns[DOCUMENT], DOCUMENT)
    return data
