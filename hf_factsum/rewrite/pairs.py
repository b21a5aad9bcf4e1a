"""Pairs of scattered sentences and a coherent text that says the same (Halama, 2023, section 7.4.1)."""

import logging
from collections.abc import Mapping, Sequence
from itertools import repeat
from pathlib import Path
from typing import Literal

import pyarrow as pa
from datasets import Dataset

from hf_factsum.data.columns import DOCUMENT, SUMMARY, column_values, dataset_columns, require_text
from hf_factsum.data.steps import Columns, run_step
from hf_factsum.data.tables import flattened, with_columns
from hf_factsum.errors import InputError, unknown
from hf_factsum.scorers.base import Table
from hf_factsum.scorers.checker import FactChecker
from hf_factsum.scorers.matching import match_sentences
from hf_factsum.scorers.registry import ScorerLike, get_scorer
from hf_factsum.scorers.rouge import Rouge
from hf_factsum.text.language import check_language
from hf_factsum.text.sentences import split
from hf_factsum.text.words import plain
from hf_factsum.training.filtering import check_selection, filter_dataset

logger = logging.getLogger(__name__)
PairStrategy = Literal["reference", "lead"]
STRATEGIES: tuple[PairStrategy, ...] = ("reference", "lead")
_USUAL_SHARE = 0.2
_PAIRS = "pairs"
_PAIR = pa.struct({DOCUMENT: pa.large_string(), SUMMARY: pa.large_string(), "strategy": pa.string()})


def build_rewrite_pairs(
    data: Dataset,
    by: ScorerLike = "rouge",
    *,
    share: float | None = None,
    threshold: float | None = None,
    strategies: Sequence[PairStrategy] = STRATEGIES,
    num_sentences: int = 3,
    lang: str | None = None,
    document_column: str | None = None,
    summary_column: str | None = None,
    cache_dir: str | Path | None = None,
) -> Dataset:
    """New rows to fine-tune on: `document` (the extract), `summary` (its target), `strategy` and `source_row`.

    Each target sentence takes its best match by mean ROUGE, and the matches stand in document order, as in an extract.

    Args:
        by: The scorer that compares a target with its extract, to drop the pairs that would teach invention.
        share: Keep this share of the pairs. Default: the best 20%, or with the checker, those that it supports.
        threshold: Or keep those that score at least this.
        strategies: The target is the opening of the `reference`, matched in the document; or the document's `lead`,
            matched in the rest of it. A text with too few sentences gives no pair.
        num_sentences: On each side of a pair.
    """
    scorer = get_scorer(by)
    if share is None and threshold is None:
        share, threshold = (None, scorer.threshold) if type(scorer) is FactChecker else (_USUAL_SHARE, None)
    check_selection(share, None, threshold)
    check_language(lang)
    for strategy in set(strategies) - set(STRATEGIES):
        raise unknown("strategy", strategy, STRATEGIES)
    if num_sentences < 1:
        raise InputError(f"`num_sentences` must be at least 1, not {num_sentences}.")
    columns = dataset_columns(data, document=document_column, summary=summary_column)
    reads = {role: columns[role] for role in (DOCUMENT, SUMMARY) if role in columns}
    for role, column in reads.items():
        require_text(data, column, optional=role == SUMMARY)

    require_pairs(data, strategies, num_sentences, lang, reads)

    def pairs_of(text: str, reference: str | None) -> list[dict[str, str]]:
        usable = _tables(text, reference, strategies, num_sentences, lang)
        return [
            {
                DOCUMENT: as_extract([table.sentences[place] for place in sorted(places)]),
                SUMMARY: as_extract(table.targets),
                "strategy": name,
            }
            for (name, table), places in zip(usable.items(), match_sentences(Rouge(), [*usable.values()]), strict=True)
        ]

    def compute(rows: Columns, _: int) -> Columns:
        return {_PAIRS: list(map(pairs_of, rows[DOCUMENT], rows.get(SUMMARY, [None] * len(rows[DOCUMENT]))))}

    writes = {_PAIRS: pa.large_list(_PAIR)}
    found = run_step(data, compute, name="Pairing sentences", reads=reads, writes=writes, shard_rows=1024)
    pairs, owners = flattened(found, _PAIRS)
    logger.info(f"{len(set(owners)):,} of {len(data):,} rows have enough sentences, and give {len(pairs):,} pairs.")
    pairs = with_columns(pairs, pa.table({"source_row": owners}))
    return filter_dataset(pairs, scorer, share=share, threshold=threshold, cache_dir=cache_dir)


def _tables(
    text: str, reference: str | None, strategies: Sequence[str], size: int, lang: str | None
) -> dict[str, Table]:
    """What to match, for each strategy that the row has enough sentences for."""
    document = split(text, lang)
    sentences = document.texts
    tables = {
        "reference": Table(split(reference or "", document.lang).texts[:size], sentences),
        "lead": Table(sentences[:size], sentences[size:]),
    }
    return {name: tables[name] for name in strategies if min(map(len, tables[name])) >= size}


def require_pairs(
    data: Dataset, strategies: Sequence[str], size: int, lang: str | None, columns: Mapping[str, str]
) -> None:
    """Reads only as far as the first row that gives one."""
    summaries = column_values(data, columns[SUMMARY]) if SUMMARY in columns else repeat(None)
    rows = zip(column_values(data, columns[DOCUMENT]), summaries, strict=False)
    if not any(_tables(text, summary, strategies, size, lang) for text, summary in rows):
        raise InputError(
            f"No row gives a pair: that takes a reference of {size} sentences, or a document of {2 * size}. "
            "Lower `num_sentences`."
        )


def as_extract(sentences: Sequence[str]) -> str:
    """What a rewriter reads, in training and in use."""
    return plain(" ".join(sentences))
