"""Labelled pairs of document and claim: their checks, and what a judge reads of them."""

from pathlib import Path

import pyarrow as pa
from datasets import Dataset

from hf_factsum.data.columns import (
    DOCUMENT,
    LABEL,
    SUMMARY,
    dataset_columns,
    read_labels,
    require_text,
)
from hf_factsum.data.steps import Columns, run_step
from hf_factsum.errors import InputError
from hf_factsum.scorers.claims import nearest_premise
from hf_factsum.scorers.evidence import SourceIndex
from hf_factsum.text.language import detect_language

PREMISE = "premise"


def check_pairs(pairs: Dataset) -> None:
    dataset_columns(pairs, (DOCUMENT, SUMMARY))
    for column in (DOCUMENT, SUMMARY):
        require_text(pairs, column)


def binary_labels(pairs: Dataset) -> list[int]:
    check_pairs(pairs)
    labels = read_labels(pairs, LABEL)
    for row in (row for row, label in enumerate(labels) if label not in (0, 1)):
        raise InputError(f"Row {row}: `{LABEL}` is {labels[row]:g}. It must be 1 (supported) or 0 (not).")
    return list(map(int, labels))


def with_premises(data: Dataset, lang: str | None, cache_dir: Path | None) -> Dataset:
    """Adds `premise`: the sentences of the whole document that bear on the claim, as a judge will find them."""

    def compute(rows: Columns, _: int) -> Columns:
        indexes = {text: SourceIndex(text, lang or detect_language(text)) for text in set(rows[DOCUMENT])}
        return {PREMISE: [nearest_premise(indexes[text], claim) for text, claim in zip(*rows.values(), strict=True)]}

    return run_step(
        data,
        compute,
        name="Finding evidence",
        reads={DOCUMENT: DOCUMENT, SUMMARY: SUMMARY},
        writes={PREMISE: pa.large_string()},
        shard_rows=1024,
        settings=lambda: [lang],
        cache_dir=cache_dir,
    )
