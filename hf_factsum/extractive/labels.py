"""Which sentences of each document an extractive model should learn to pick."""

from pathlib import Path
from typing import Literal

import pyarrow as pa
from datasets import Dataset

from hf_factsum.data.columns import DOCUMENT, SUMMARY, column_values, dataset_columns, has_text, require_text
from hf_factsum.data.steps import Columns, run_step
from hf_factsum.errors import InputError, unknown
from hf_factsum.scorers.base import Scorer, Table
from hf_factsum.scorers.matching import greedy_sentences, match_sentences
from hf_factsum.scorers.registry import ScorerLike, get_scorer
from hf_factsum.text.language import check_language, detect_language
from hf_factsum.text.sentences import split

SENTENCES, LABELS = "document_sentences", "sentence_labels"
OracleKind = Literal["match", "greedy"]
_GREEDY_SENTENCES = 3
_TEXTS = pa.large_list(pa.large_string())


def check_oracle(oracle: str, by: ScorerLike, max_sentences: int | None) -> None:
    if oracle not in ("match", "greedy"):
        raise unknown("oracle", oracle, ("match", "greedy"))
    if oracle == "greedy" and by != "rouge":
        raise InputError("The greedy oracle is defined by ROUGE. For another scorer, use the oracle `match`.")
    if max_sentences is not None and max_sentences < 1:
        raise InputError(f"`max_sentences` must be at least 1, not {max_sentences}.")


def oracle_sentences(
    documents: list[list[str]],
    references: list[str],
    langs: list[str],
    scorer: Scorer,
    oracle: str,
    max_sentences: int | None = None,
) -> list[list[int]]:
    """For each document, the places of the sentences that stand in for its reference."""
    if oracle == "greedy":
        most = max_sentences or _GREEDY_SENTENCES
        return [greedy_sentences(*pair, most) for pair in zip(references, documents, strict=True)]
    targets = (split(*pair).texts[:max_sentences] for pair in zip(references, langs, strict=True))
    return match_sentences(scorer, list(map(Table, targets, documents)))


def label_sentences(
    data: Dataset,
    by: ScorerLike = "rouge",
    *,
    oracle: OracleKind = "match",
    max_sentences: int | None = None,
    lang: str | None = None,
    document_column: str | None = None,
    summary_column: str | None = None,
    cache_dir: str | Path | None = None,
) -> Dataset:
    """Adds `document_sentences`, unless the data has its own, and `sentence_labels`: 1 to pick a sentence, else 0.

    Args:
        by: A scorer, its name, or a `function(summaries, sources, references)`. The thesis's EXT-R is `rouge`, and its
            EXT-B is `bertscore`.
        oracle: With `match`, each reference sentence takes its best source sentence. `greedy` adds sentences while
            ROUGE-1 + ROUGE-2 against the whole reference rises.
        max_sentences: The most to pick. Default: one for each reference sentence, or 3 with `greedy`.
        cache_dir: Where to save labels as they come, so that a stopped call continues.
    """
    check_oracle(oracle, by, max_sentences)
    check_language(lang)
    scorer = get_scorer(by)
    columns = dataset_columns(data, (DOCUMENT, SUMMARY), document=document_column, summary=summary_column)
    reads = {role: columns[role] for role in (DOCUMENT, SUMMARY)}
    for column in reads.values():
        require_text(data, column)
    if SENTENCES in data.column_names:
        require_sentences(data)
        reads[SENTENCES] = SENTENCES

    def compute(rows: Columns, _: int) -> Columns:
        langs = [lang or detect_language(text) for text in rows[DOCUMENT]]
        documents = rows.get(SENTENCES) or [split(*pair).texts for pair in zip(rows[DOCUMENT], langs, strict=True)]
        picks = oracle_sentences(documents, rows[SUMMARY], langs, scorer, oracle, max_sentences)
        labels = [[0] * len(sentences) for sentences in documents]
        for row, places in zip(labels, picks, strict=True):
            for place in places:
                row[place] = 1
        return {SENTENCES: documents, LABELS: labels}

    return run_step(
        data,
        compute,
        name="Labelling sentences",
        reads=reads,
        writes={SENTENCES: _TEXTS, LABELS: pa.large_list(pa.int8())},
        shard_rows=scorer.rows_at_a_time(),
        settings=lambda: (own := scorer.settings()) and [own, oracle, max_sentences, lang],
        cache_dir=cache_dir,
    )


def with_sentences(data: Dataset, lang: str | None) -> Dataset:
    """Adds `document_sentences` if the data lacks them, and checks any labels against them."""
    if SENTENCES in data.column_names:
        require_sentences(data)
    else:
        require_text(data, DOCUMENT)
        data = run_step(
            data,
            lambda rows, _: {SENTENCES: [split(text, lang).texts for text in rows[DOCUMENT]]},
            name="Splitting sentences",
            reads={DOCUMENT: DOCUMENT},
            writes={SENTENCES: _TEXTS},
            shard_rows=1024,
        )
    if LABELS in data.column_names:
        for row, pair in enumerate(zip(column_values(data, SENTENCES), column_values(data, LABELS), strict=True)):
            check_labels(row, *pair)
    return data


def require_sentences(data: Dataset) -> None:
    for row, sentences in enumerate(column_values(data, SENTENCES)):
        if not isinstance(sentences, list) or not all(map(has_text, sentences)):
            raise InputError(f"Row {row}: `{SENTENCES}` must be a list of texts, none of them empty.")


def check_labels(row: int | str, sentences: list[str], labels: object) -> None:
    numbers = isinstance(labels, list) and all(isinstance(each, int | float) and 0 <= each <= 1 for each in labels)
    if not (isinstance(labels, list) and numbers and len(labels) == len(sentences)):
        raise InputError(
            f"Row {row}: `{LABELS}` must hold a number from 0 to 1 for each of its {len(sentences)} sentences. "
            f"If you split the document yourself, put your sentences in `{SENTENCES}`."
        )
