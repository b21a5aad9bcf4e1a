"""The data step that corrupts summaries."""

import logging
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from random import Random
from typing import Any

import pyarrow as pa
from datasets import Dataset

from hf_factsum.counterfactuals.corruption import Corruptible, Corruption, find_mentions
from hf_factsum.counterfactuals.edits import KINDS, Edit, Kind, apply_edits, record
from hf_factsum.counterfactuals.swaps import Source
from hf_factsum.data.columns import DOCUMENT, SUMMARY, column_values, dataset_columns, has_text, require_text
from hf_factsum.data.steps import Columns, run_step, stable_hash
from hf_factsum.errors import InputError
from hf_factsum.scorers.dataset import scored_columns
from hf_factsum.text.language import check_language, detect_language, main_languages
from hf_factsum.text.parsing import load_pipeline, pipeline_for, with_entities

logger = logging.getLogger(__name__)
COUNTERFACTUAL, EDITS, ARCS, UNCORRUPTIBLE = "counterfactual", "edits", "arcs", "uncorruptible"
_PLACE, _SPAN = pa.int32(), pa.list_(pa.int32())
_EDIT = {"kind": pa.string(), "start": _PLACE, "end": _PLACE, "old": pa.string(), "new": pa.string()}
WRITES = {
    COUNTERFACTUAL: pa.large_string(),
    EDITS: pa.list_(pa.struct(_EDIT | {"new_start": _PLACE, "new_end": _PLACE})),
    ARCS: pa.list_(pa.struct({"dependent": _SPAN, "head": _SPAN, "relation": pa.string(), "factual": pa.bool_()})),
    UNCORRUPTIBLE: pa.bool_(),
}
_SOURCE_CHARACTERS = 20_000  # more holds enough replacements, and only costs time


def make_counterfactuals(
    data: Dataset,
    negative_share: float = 0.5,
    *,
    kinds: Sequence[Kind] = KINDS,
    max_edits: int = 1,
    true_arcs: int | None = 10,
    false_arcs: int | None = 5,
    all_arcs: bool = False,
    spacy_model: str | None = None,
    lang: str | None = None,
    seed: int = 0,
    num_proc: int = 1,
    document_column: str | None = None,
    summary_column: str | None = None,
    cache_dir: str | Path | None = None,
) -> Dataset:
    """Adds `counterfactual` (None in a positive row), `edits`, `arcs` and `uncorruptible`. See docs/dasum.md.

    Args:
        negative_share: Each row's chance of being corrupted. One that cannot be stays positive, as `uncorruptible`.
        kinds: Which of `pronoun`, `negation`, `date`, `quantity` and `entity` to use.
        max_edits: In a summary. A sentence gets at most one.
        true_arcs: With `false_arcs`, the most that a row keeps. None keeps all.
        all_arcs: Draw true arcs from the whole parse, not only from those at a word that could be corrupted.
        spacy_model: A pipeline's name or folder. Default: `en_core_web_sm` for English, and none for Czech.
        num_proc: How many processes parse.
    """
    settings = Corruption(negative_share, kinds, max_edits, true_arcs, false_arcs, all_arcs)
    if check_language(lang) not in (None, "en", "cs") and not spacy_model:
        raise InputError(f"Counterfactuals in {lang!r} need a spaCy pipeline. Name one with `spacy_model`.")
    columns = dataset_columns(data, (DOCUMENT, SUMMARY), document=document_column, summary=summary_column)
    reads = {DOCUMENT: scored_columns(data, columns)[0], SUMMARY: columns[SUMMARY]}
    for column in reads.values():
        require_text(data, column, optional=True)
    named = spacy_model and load_pipeline(spacy_model).meta

    # A short or chatty text is easily taken for a language that nothing here can corrupt.
    usual = lang or [*main_languages(filter(has_text, column_values(data, reads[DOCUMENT]))), "en"][0]

    def language_of(text: str) -> str:
        found = lang or detect_language(text)
        return found if found in ("en", "cs") else usual

    def compute(rows: Columns, _: int) -> Columns:
        pairs = [(source or "", text or "") for source, text in zip(rows[DOCUMENT], rows[SUMMARY], strict=True)]
        languages = [language_of(source or text) for source, text in pairs]
        made: dict[tuple[str, str], tuple[Any, ...]] = {}
        for language in set(languages):
            own = list({pair: None for pair, other in zip(pairs, languages, strict=True) if other == language})
            made |= dict(zip(own, _corrupted(own, language, spacy_model, settings, seed, num_proc), strict=True))
        return dict(zip(WRITES, map(list, zip(*(made[pair] for pair in pairs), strict=True)), strict=True))

    data = run_step(
        data,
        compute,
        name="Making counterfactuals",
        reads=reads,
        writes=WRITES,
        shard_rows=512 * num_proc,
        settings=lambda: [asdict(settings), named, lang, usual, seed],
        cache_dir=cache_dir,
    )
    if negative_share:
        negative = sum(map(has_text, column_values(data, COUNTERFACTUAL)))
        left = sum(column_values(data, UNCORRUPTIBLE))
        logger.info(f"Corrupted {negative:,} of {len(data):,} summaries. {left:,} more could not be.")
    return data


def _corrupted(
    pairs: list[tuple[str, str]], lang: str, spacy_model: str | None, settings: Corruption, seed: int, processes: int
) -> list[tuple[Any, ...]]:
    """The values of `WRITES` for each source and summary of one language."""
    pipeline, texts = pipeline_for(lang, spacy_model), [text for _, text in pairs]
    docs = pipeline.pipe(texts, batch_size=64, n_process=processes) if pipeline else [None] * len(texts)
    summaries = [Corruptible(text, lang, doc, settings) for text, doc in zip(texts, docs, strict=True)]
    randoms = [Random(stable_hash(seed, *pair)) for pair in pairs]
    negative = [random.random() < settings.negative_share for random in randoms]

    needed = list(
        {pair[0]: None for pair, each, n in zip(pairs, summaries, negative, strict=True) if n and each.mentions}
    )
    openings = [source[:_SOURCE_CHARACTERS] for source in needed]
    docs = with_entities(pipeline, openings, processes) if pipeline and lang != "cs" else [None] * len(needed)
    sources = {
        source: Source(source, find_mentions(opening, lang, doc), lang)
        for source, opening, doc in zip(needed, openings, docs, strict=True)
    }
    rows = []
    for (source, text), summary, random, chosen in zip(pairs, summaries, randoms, negative, strict=True):
        edits = summary.edits(sources.get(source), random) if chosen else []
        recorded, arcs = [record(edit, edits) for edit in edits], summary.arcs(edits, random)
        rows.append((apply_edits(text, edits) if edits else None, recorded, arcs, chosen and not edits))
    return rows


def check_counterfactuals(data: Dataset) -> None:
    """For columns that the data came with: offsets into a text that has changed since would train on noise."""
    for name in {SUMMARY, COUNTERFACTUAL, EDITS, ARCS} - set(data.column_names):
        raise InputError(f"The data has counterfactual columns, but no `{name}`. `make_counterfactuals` adds them.")
    rows = zip(*(column_values(data, name) for name in (SUMMARY, COUNTERFACTUAL, EDITS)), strict=True)
    for row, (summary, text, edits) in enumerate(rows):
        made = [Edit(*(edit.get(name) for name in Edit._fields)) for edit in edits or ()]
        if (apply_edits(summary or "", made) if made else None) != (text or None):
            raise InputError(
                f"Row {row}: its `{EDITS}` do not turn its `{SUMMARY}` into its `{COUNTERFACTUAL}`. "
                "Run `make_counterfactuals` again."
            )
