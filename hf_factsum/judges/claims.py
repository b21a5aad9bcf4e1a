"""A judge's training data: sentences that their document supports, each beside a corruption of it."""

import logging
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from typing import Any, Literal, get_args

import pyarrow as pa
from datasets import Dataset, concatenate_datasets

from hf_factsum.counterfactuals.edits import KINDS, Kind
from hf_factsum.counterfactuals.step import ARCS, COUNTERFACTUAL, EDITS, WRITES, make_counterfactuals
from hf_factsum.data.columns import (
    DOCUMENT,
    LABEL,
    SUMMARY,
    column_values,
    dataset_columns,
    require_text,
    with_usual_names,
)
from hf_factsum.data.steps import Columns, run_step, stable_hash
from hf_factsum.data.tables import as_dataset, flattened, with_columns
from hf_factsum.errors import InputError, unknown
from hf_factsum.judges.pairs import binary_labels
from hf_factsum.text.language import detect_language
from hf_factsum.text.sentences import split

logger = logging.getLogger(__name__)
Origin = Literal["source", "summary", "reference"]
KIND = "kind"
_WORDS = range(6, 51)  # in a claim from the source: fewer are captions and headings
_CLAIM = pa.large_list(pa.struct({"origin": pa.string(), "claim": pa.large_string()}))


def check_origins(origins: Sequence[str], per_document: int) -> None:
    if isinstance(origins, str) or not origins:
        raise InputError(f"`origins` must be a list of some of: {', '.join(get_args(Origin))}.")
    for origin in set(origins) - set(get_args(Origin)):
        raise unknown("origin of claims", origin, get_args(Origin))
    if per_document < 1:
        raise InputError(f"`per_document` must be at least 1, not {per_document}.")


def make_claims(
    data: Dataset,
    origins: Sequence[Origin] = ("source",),
    per_document: int = 2,
    *,
    kinds: Sequence[Kind] = KINDS,
    spacy_model: str | None = None,
    lang: str | None = None,
    seed: int = 0,
    document_column: str | None = None,
    summary_column: str | None = None,
    cache_dir: str | Path | None = None,
) -> Dataset:
    """New rows of `document`, `summary` (the claim), `label`, `kind` (of the pair's corruption) and `arcs`.

    Each true claim is followed by its corruption. One that cannot be corrupted is left out, and counted.

    Args:
        origins: `source` takes a document's own sentences, as FactCC does. `summary` takes its reference's, as DAE
            does. `reference` holds those against the reference itself, as Memes-CS does.
        per_document: The most sentences from each origin.
    """
    check_origins(origins, per_document)
    needed = (DOCUMENT,) if set(origins) == {"source"} else (DOCUMENT, SUMMARY)
    columns = dataset_columns(data, needed, document=document_column, summary=summary_column)
    reads = {role: columns[role] for role in needed}
    for column in reads.values():
        require_text(data, column, optional=True)

    def drawn(document: str, summary: str) -> Iterator[dict[str, str]]:
        language = lang or detect_language(document)
        for origin in origins if document.strip() else ():
            texts = split(document if origin == "source" else summary, language).texts
            texts = [text for text in dict.fromkeys(texts) if origin != "source" or len(text.split()) in _WORDS]
            chosen = Random(stable_hash(seed, origin, document)).sample(texts, min(per_document, len(texts)))
            yield from ({"origin": origin, "claim": text} for text in chosen)

    def compute(rows: Columns, _: int) -> Columns:
        pairs = zip(rows[DOCUMENT], rows.get(SUMMARY, [""] * len(rows[DOCUMENT])), strict=True)
        return {"claims": [list(drawn(document or "", summary or "")) for document, summary in pairs]}

    data = with_usual_names(data.select_columns(list(reads.values())), **reads)
    reads = {role: role for role in reads}
    data = run_step(data, compute, name="Drawing claims", reads=reads, writes={"claims": _CLAIM}, shard_rows=1024)
    claims, owners = flattened(data, "claims")
    if not len(claims):
        raise InputError(f"The data has no sentence to take a claim from (`origins` is {list(origins)}).")
    rows = with_columns(data.remove_columns("claims").select(owners), claims.data.table)

    options: dict[str, Any] = {"true_arcs": None, "false_arcs": None, "all_arcs": True, "kinds": kinds, "lang": lang}
    options |= {"spacy_model": spacy_model, "seed": seed, "cache_dir": cache_dir}
    options |= {"document_column": reads[DOCUMENT], "summary_column": "claim"}
    false = make_counterfactuals(rows, 1, **options)
    kept = [row for row, edits in enumerate(column_values(false, EDITS)) if edits]
    if not kept:
        raise InputError("No claim could be corrupted. A language other than English and Czech needs a `spacy_model`.")
    logger.info(f"Left out the {len(rows) - len(kept):,} of {len(rows):,} claims that could not be corrupted.")
    false = false.select(kept)
    sides = (
        _labelled(make_counterfactuals(rows.select(kept), 0, **options), false, 1, reads),
        _labelled(false, false, 0, reads),
    )
    return concatenate_datasets(list(sides)).select(
        [row + side for row in range(len(kept)) for side in (0, len(kept))]
    )


def _labelled(data: Dataset, corrupted: Dataset, label: int, columns: dict[str, str]) -> Dataset:
    def compute(rows: Columns, _: int) -> Columns:
        own = [SUMMARY if origin == "reference" else DOCUMENT for origin in rows["origin"]]
        return {DOCUMENT: [rows[role][row] for row, role in enumerate(own)], SUMMARY: rows["claim"], ARCS: rows[ARCS]}

    reads = columns | {"origin": "origin", "claim": "claim" if label else COUNTERFACTUAL, ARCS: ARCS}
    writes = {DOCUMENT: pa.large_string(), SUMMARY: pa.large_string(), ARCS: WRITES[ARCS]}
    data = run_step(data, compute, name="Labelling claims", reads=reads, writes=writes, shard_rows=1024)
    kinds = [edits[0]["kind"] for edits in column_values(corrupted, EDITS)]
    return with_columns(data.select_columns(list(writes)), pa.table({LABEL: [label] * len(data), KIND: kinds}))


def with_labelled_pairs(claims: Dataset, pairs: Dataset) -> Dataset:
    """Adds rows of `document`, `summary` and `label`, which have no arcs."""
    count = len(pairs)
    added = {LABEL: binary_labels(pairs), KIND: ["labelled"] * count, ARCS: pa.array([[]] * count, WRITES[ARCS])}
    texts = {name: pa.array(list(column_values(pairs, name)), pa.large_string()) for name in (DOCUMENT, SUMMARY)}
    return concatenate_datasets([claims, as_dataset(pa.table(texts | added)).select_columns(claims.column_names)])
