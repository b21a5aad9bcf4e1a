"""Judges, scores and measures each system's summaries."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa
from datasets import Dataset

from hf_factsum.analysis.checking import check_dataset
from hf_factsum.data.columns import (
    DOCUMENT,
    REFERENCE,
    SUMMARY,
    column_values,
    dataset_columns,
    has_text,
    whole_sources,
)
from hf_factsum.data.steps import Columns
from hf_factsum.data.tables import with_columns
from hf_factsum.errors import InputError
from hf_factsum.scorers.base import Scorer
from hf_factsum.scorers.checker import FactChecker, SentenceVerdict, Verdict
from hf_factsum.scorers.dataset import score_dataset
from hf_factsum.scorers.registry import ScorerLike, get_scorer
from hf_factsum.scorers.rouge import Rouge
from hf_factsum.scorers.surface import Surface
from hf_factsum.scorers.texts import REFERENCES
from hf_factsum.text.details import Details
from hf_factsum.text.language import detect_language


def _referenced(data: Dataset) -> list[int]:
    references = column_values(data, REFERENCE) if REFERENCE in data.column_names else ()
    return [row for row, text in enumerate(references) if text]


def ready_scorers(
    data: Dataset, judge: ScorerLike, metrics: Sequence[ScorerLike] | None, lang: str | None
) -> tuple[Scorer, list[Scorer]]:
    """Built and checked, so that a wrong name fails before any summary is written."""
    has_references = bool(_referenced(data))
    if metrics is None:
        metrics = [Rouge(keys=("rouge1", "rouge2", "rougeL"))] * has_references
    judge, scorers = get_scorer(judge, **{"lang": lang} if judge == "factsum" else {}), list(map(get_scorer, metrics))
    for scorer in (judge, *scorers):
        if REFERENCES in scorer.needs and (scorer is judge or not has_references):
            problem = "A judge reads the source." if scorer is judge else "The data has none."
            raise InputError(f"{scorer.keys[0]!r} scores against references. {problem}")
        scorer.settings()
    return judge, scorers


def measure_systems(
    data: Dataset,
    summaries: Mapping[str, list[str]],
    judge: Scorer,
    scorers: list[Scorer],
    lang: str | None,
    cache_dir: Any,
) -> tuple[dict[str, list[Verdict]], dict[str, Columns]]:
    documents = whole_sources(data, dataset_columns(data))
    surfaces: dict[str, Columns] = {name: {} for name in summaries}
    for row, document in enumerate(documents):
        surface = Surface(document, lang)
        for name, texts in summaries.items():
            for key, value in surface.measure(texts[row]).items():
                surfaces[name].setdefault(key, []).append(value)
    judged = with_columns(data, pa.table({DOCUMENT: pa.array(documents, pa.large_string())}))
    verdicts, measures, referenced = {}, {}, _referenced(data)
    for name, texts in summaries.items():
        rows = with_columns(judged, pa.table({SUMMARY: pa.array(texts, pa.large_string())}))
        verdicts[name] = _verdicts(rows, judge, lang, cache_dir)
        own = {
            "unsupported": [float(not each.supported) for each in verdicts[name]],
            "judge": [each.score for each in verdicts[name]],
        }
        scores = _scores(rows, scorers, referenced, {*own, *surfaces[name]}, cache_dir)
        measures[name] = own | dict(scores) | surfaces[name]
    return verdicts, measures


def _verdicts(rows: Dataset, judge: Scorer, lang: str | None, cache_dir: Any) -> list[Verdict]:
    if isinstance(judge, FactChecker):
        return check_dataset(rows, judge, SUMMARY, DOCUMENT, cache_dir)
    scores, verdicts = score_dataset(rows, judge, SUMMARY, DOCUMENT, None, name="Judging", cache_dir=cache_dir), []
    for number, (row, score) in enumerate(zip(rows, scores[judge.keys[0]], strict=True)):
        text, passed = row[SUMMARY], bool(scores["supported"][number] if "supported" in scores else score >= 0.5)
        missing = Details(row[DOCUMENT], lang or detect_language(row[DOCUMENT])).missing(text)
        verdicts.append(Verdict.of([SentenceVerdict(text, score, passed, False, [], missing)] * has_text(text)))
    return verdicts


def _scores(
    rows: Dataset, scorers: list[Scorer], referenced: list[int], taken: set[str], cache_dir: Any
) -> Iterator[tuple[str, list[Any]]]:
    """None for a row that lacks the reference that its scorer needs. A key that is taken gets its scorer's number."""
    for number, scorer in enumerate(scorers, 1):
        places = referenced if REFERENCES in scorer.needs else range(len(rows))
        references = REFERENCE if referenced else None
        scores = score_dataset(
            rows.select(places), scorer, SUMMARY, DOCUMENT, references, name="Scoring", cache_dir=cache_dir
        )
        for key, values in scores.items():
            by_row = dict(zip(places, values, strict=True))
            yield f"{key}_{number}" if key in taken else key, list(map(by_row.get, range(len(rows))))
            taken.add(key)
