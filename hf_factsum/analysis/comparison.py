"""Systems side by side: the same documents, the same decoding, and a judge that is named."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
from datasets import Dataset

from hf_factsum.analysis import systems as sources
from hf_factsum.analysis.judging import measure_systems, ready_scorers
from hf_factsum.analysis.table import Table
from hf_factsum.data import columns as names
from hf_factsum.data.columns import DOCUMENT, HEADLINE, REFERENCE, SUMMARY, column_values, has_text
from hf_factsum.data.steps import Columns
from hf_factsum.data.tables import with_columns
from hf_factsum.errors import InputError, unknown
from hf_factsum.scorers.base import Scorer
from hf_factsum.scorers.checker import FactChecker, Verdict
from hf_factsum.scorers.registry import ScorerLike
from hf_factsum.scorers.texts import REFERENCES
from hf_factsum.text.language import check_language
from hf_factsum.uploads import public_name

SYSTEM = "system"


@dataclass(frozen=True)
class Comparison:
    """The `table`, and for each system its `summaries`, `verdicts` and `measures`, in the order of `data`."""

    table: Table
    data: Dataset
    summaries: dict[str, list[str]]
    verdicts: dict[str, list[Verdict]]
    measures: dict[str, Columns]

    def __str__(self) -> str:
        return str(self.table)

    def rows(self) -> Dataset:
        """One for each document and system, which `annotations`, `check` and `score` read as they are."""
        pairs = [(row, name) for row in range(len(self.data)) for name in self.summaries]
        columns: Columns = {SYSTEM: [name for _, name in pairs], SUMMARY: [self.summaries[n][row] for row, n in pairs]}
        for key in self.measures[self.table.baseline]:
            columns[f"measured_{key}"] = [self.measures[name][key][row] for row, name in pairs]
        return with_columns(self.data.select([row for row, _ in pairs]), pa.table(columns))

    def html(self, logs: Sequence[Sequence[Mapping[str, float]]] = ()) -> str:
        """One self-contained page. Each of `logs` is a trainer's `state.log_history`, drawn as curves."""
        from hf_factsum.analysis.comparison_page import comparison_page

        return comparison_page(self, logs)


def compare(
    data: Dataset,
    systems: Mapping[str, Any] | Sequence[str],
    *,
    baseline: str | None = None,
    metrics: Sequence[ScorerLike] | None = None,
    judge: ScorerLike = "factsum",
    lang: str | None = None,
    document_column: str | None = None,
    summary_column: str | None = None,
    max_rows: int | None = None,
    note: str = "",
    encoding: str | None = None,
    cache_dir: str | Path | None = None,
    **decoding: Any,
) -> Comparison:
    """See docs/comparing.md.

    Args:
        data: Documents, with reference summaries if there are any.
        systems: By name: a model's or baseline's name, `guarded:` and one, a `Summarizer`, or summaries as a list, a
            data set or a file.
        baseline: The system that the others are measured against. Default: the first.
        metrics: Scorers for the table. Default: ROUGE, where there are references.
        judge: The scorer that says what is unsupported: by its key `supported`, or else under 0.5.
        note: Goes above the table.
        encoding: That of the files among the systems, if it is not UTF-8. JSON among them is always UTF-8.
        decoding: `max_source_tokens` and options for `generate`, for every model that is given by name.
    """
    systems = dict(systems) if isinstance(systems, Mapping) else {str(each): each for each in systems}
    if not systems:
        raise InputError("Name at least one system to compare.")
    if (baseline := baseline or next(iter(systems))) not in systems:
        raise unknown("baseline", baseline, systems)
    data, lang = _usual_columns(data, document_column, summary_column), check_language(lang)
    decoding = sources.shared_decoding(decoding)
    if max_rows is not None and max_rows < 1:
        raise InputError(f"The number of rows must be at least 1, not {max_rows}.")
    whole, data = data, data.take(min(max_rows or len(data), len(data)))
    judge, scorers = ready_scorers(data, judge, metrics, lang)
    given = {
        name: sources.given_summaries(name, system, data, len(whole), encoding) for name, system in systems.items()
    }
    named = [
        str(systems[name]) for name, texts in given.items() if texts is None and isinstance(systems[name], str | Path)
    ]
    writes = not all(list(map(sources.picks_sentences, named)))
    summaries = {
        name: sources.written_summaries(systems[name], data, decoding, lang, cache_dir) if texts is None else texts
        for name, texts in given.items()
    }
    if any(map(sources.is_guarded, systems.values())):
        own = " It is the judge too, which flatters it." * (type(judge) is FactChecker and not judge.model)
        note = f"{note} A guarded system has its own search, and the fact checker picks from it.{own}".strip()
    if any(REFERENCES in scorer.needs for scorer in scorers):
        references = data[REFERENCE][:]
        for name, texts in summaries.items():
            if texts == references:
                note = f"{note} The summaries of {name} are the references.".strip()

    verdicts, measures = measure_systems(data, summaries, judge, scorers, lang, cache_dir)
    documents = data[DOCUMENT][:]
    return Comparison(
        Table.of(measures, documents, baseline, _named(judge), decoding if writes else {}, note),
        data,
        summaries,
        verdicts,
        measures,
    )


def _usual_columns(data: Dataset, document_column: str | None, summary_column: str | None) -> Dataset:
    """Only `id`, `document`, `headline` and `reference`."""
    columns = names.dataset_columns(data, document=document_column, summary=summary_column)
    names.require_text(data, columns[DOCUMENT])
    reference = columns[SUMMARY] if summary_column else columns.get(REFERENCE, columns.get(SUMMARY))
    kept = {columns[DOCUMENT]: DOCUMENT, columns.get(HEADLINE): HEADLINE, reference: REFERENCE}
    kept.setdefault(names.column_called(data.column_names, names.ID), names.ID)
    kept = {old: new for old, new in kept.items() if old in data.column_names}
    data = data.with_format(None).select_columns(list(kept)).rename_columns({o: n for o, n in kept.items() if o != n})
    if reference:
        names.require_text(data, REFERENCE, optional=True, lists=True)
        texts = [each if isinstance(each, list) or has_text(each) else None for each in column_values(data, REFERENCE)]
        data = with_columns(data, pa.table({REFERENCE: texts}))
    return data


def _named(judge: Scorer) -> str:
    """Without any local path, so that it may stand on a model's card."""
    model = getattr(judge, "checkpoint", None) or getattr(judge, "model", None)
    if isinstance(model, str):
        return public_name(model) or f"the local model {Path(model).name}"
    if isinstance(judge, FactChecker):
        return "the fast fact checker" if judge.fast else "the fact checker"
    return f"the scorer {judge.keys[0]}"
