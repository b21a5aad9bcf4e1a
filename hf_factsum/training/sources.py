"""Settles the input format for a data set, and records how much of each source the model sees."""

import logging
from dataclasses import replace
from itertools import repeat
from typing import Any

import pyarrow as pa
from datasets import Dataset

from hf_factsum.data.columns import DOCUMENT, HEADLINE, SEEN_SOURCE, column_values, dataset_columns, require_text
from hf_factsum.data.steps import Columns, run_step
from hf_factsum.errors import InputError
from hf_factsum.seq2seq.input_format import InputFormat, Source, language_codes
from hf_factsum.text.language import main_languages

logger = logging.getLogger(__name__)
_SHORTENED, _CHANGED = "_source_shortened", "_source_changed"


def settle_format(
    model: Any, tokenizer: Any, data: Dataset, input_format: InputFormat | None, document_column: str | None = None
) -> InputFormat:
    """The given settings, then those saved with the tokenizer, then the checkpoint's and the data's own."""
    column = dataset_columns(data, document=document_column)[DOCUMENT]
    require_text(data, column)
    settled = (input_format or InputFormat()).over(InputFormat.saved_in(model, tokenizer))
    if settled.lang is None and language_codes(tokenizer):
        settled = replace(settled, lang=main_languages(column_values(data, column))[0])
    return settled.completed(model, tokenizer)


def source_columns(data: Dataset, input_format: InputFormat, document_column: str | None = None) -> dict[str, str]:
    """The columns that make up a source."""
    columns = dataset_columns(data, document=document_column)
    if input_format.headline and HEADLINE not in columns:
        raise InputError(f"The input format has `headline` on, but the data has no `{HEADLINE}` column.")
    return {role: columns[role] for role in ((DOCUMENT, HEADLINE) if input_format.headline else (DOCUMENT,))}


def encode_rows(rows: Columns, input_format: InputFormat, tokenizer: Any) -> list[Source]:
    headlines = rows.get(HEADLINE, [None] * len(rows[DOCUMENT]))
    return input_format.encode_sources(tokenizer, list(map(input_format.source_text, rows[DOCUMENT], headlines)))


def add_seen_source(
    model: Any,
    tokenizer: Any,
    data: Dataset,
    *,
    input_format: InputFormat | None = None,
    document_column: str | None = None,
) -> Dataset:
    """Adds `seen_source`: each source up to where the model's input is cut. Reports how many were shortened.

    Filtering and ranking score against that column where it exists, since a fact past the cut is an invention as far
    as the model can tell.
    """
    input_format = settle_format(model, tokenizer, data, input_format, document_column)
    reads = source_columns(data, input_format, document_column)
    if SEEN_SOURCE in data.column_names:
        reads[SEEN_SOURCE] = SEEN_SOURCE

    def compute(rows: Columns, _: int) -> Columns:
        sources = encode_rows(rows, input_format, tokenizer)
        seen = [source.seen for source in sources]
        changed = [new != old for new, old in zip(seen, rows.get(SEEN_SOURCE, repeat(None)), strict=False)]
        return {SEEN_SOURCE: seen, _SHORTENED: [source.shortened for source in sources], _CHANGED: changed}

    writes = {SEEN_SOURCE: pa.large_string(), _SHORTENED: pa.bool_(), _CHANGED: pa.bool_()}
    data = run_step(data, compute, name="Measuring sources", reads=reads, writes=writes, shard_rows=256)
    shortened = sum(column_values(data, _SHORTENED))
    if shortened and any(column_values(data, _CHANGED)):  # otherwise an earlier step has said so
        logger.warning(
            f"{shortened:,} of {len(data):,} sources were shortened to {input_format.max_source_tokens} tokens "
            "(`max_source_tokens`)."
        )
    return data.remove_columns([_SHORTENED, _CHANGED])
