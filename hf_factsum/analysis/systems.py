"""From whatever is compared to one summary for each row."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from datasets import Dataset
from transformers import GenerationConfig

from hf_factsum.data.columns import (
    DOCUMENT,
    ID,
    REFERENCE,
    SUMMARY,
    column_called,
    column_values,
    dataset_columns,
    require_text,
)
from hf_factsum.data.formats import FORMATS, TEXT, file_format, read_lines
from hf_factsum.data.reading import read_dataset
from hf_factsum.errors import InputError, about
from hf_factsum.extractive.baselines import baseline
from hf_factsum.extractive.loading import is_extractive
from hf_factsum.scorers.texts import check_summaries
from hf_factsum.seq2seq.input_format import InputFormat
from hf_factsum.settings import require_known, typed_fields
from hf_factsum.summarizer.dataset import summarize_dataset
from hf_factsum.summarizer.summarizer import Summarizer
from hf_factsum.text.words import plain
from hf_factsum.training.decoding import NO_REPEATS, without_repeats

GUARDED = "guarded:"
# Every setting that checkpoints commonly differ in, so that none of theirs counts.
_DECODING = {
    "max_source_tokens": 512,
    "max_new_tokens": 128,
    "num_beams": 4,
    "do_sample": False,
    "length_penalty": 1.0,
    "early_stopping": False,
    "repetition_penalty": 1.0,
}
_NEUTRAL: dict[str, Any] = {"min_length": 0, "encoder_no_repeat_ngram_size": 0, "encoder_repetition_penalty": 1.0}
_NEUTRAL |= dict.fromkeys(("min_new_tokens", "suppress_tokens", "sequence_bias", "exponential_decay_length_penalty"))


def shared_decoding(given: Mapping[str, Any]) -> dict[str, Any]:
    require_known(given, ["max_source_tokens", NO_REPEATS, *vars(GenerationConfig())])
    usual = {key: value for key, value in _DECODING.items() if key != "max_new_tokens" or "max_length" not in given}
    typed = typed_fields(InputFormat, {k: v for k, v in given.items() if k == "max_source_tokens"})
    return usual | without_repeats(dict(given)) | typed


def summary_file(system: Any) -> tuple[str, str | None] | None:
    """The file and any column that `FILE` or `FILE:COLUMN` names."""
    if not isinstance(system, str | Path):
        return None
    path, _, column = str(system).rpartition(":")
    if file_format(Path(path)) in FORMATS:
        return path, column
    return (str(system), None) if Path(system).is_file() or file_format(Path(system)) in FORMATS + TEXT else None


def given_summaries(name: str, system: Any, data: Dataset, uncut_rows: int, encoding: str | None) -> list[str] | None:
    """Those of a list, a data set or a file. None for a system that has yet to write them."""
    column = None
    if file := summary_file(system):
        path, column = Path(file[0]), file[1]
        if file_format(path).startswith(".json"):  # as `summarize` writes it, whatever its input was in
            encoding = None
        system = read_dataset(path, encoding=encoding) if file_format(path) in FORMATS else read_lines(path, encoding)
    with about(f"The system {name!r}"):
        if isinstance(system, Dataset):
            rows, system = system, _matched(system, data, column)
            if not column and REFERENCE in data.column_names and system == data[REFERENCE][:]:
                raise InputError(f"Its summaries are the references. Name one of {rows.column_names}, as FILE:COLUMN.")
        if isinstance(system, str | Path | Summarizer):
            return None
        texts = check_summaries("summaries", system, missing="")
        if len(texts) not in (len(data), uncut_rows):
            raise InputError(f"There are {len(data):,} documents but {len(texts):,} summaries.")
    return texts[: len(data)]


def _matched(rows: Dataset, data: Dataset, column: str | None) -> Sequence[str | None]:
    """By document, or else by id, or else by place."""
    columns = dataset_columns(rows, (), summary=column)
    if SUMMARY not in columns:
        raise InputError(f"It has no column `{SUMMARY}`. Name one of {rows.column_names}, as FILE:COLUMN.")
    require_text(rows, columns[SUMMARY], optional=True)
    summaries, problem = list(column_values(rows, columns[SUMMARY])), ""
    for own, role in ((columns.get(DOCUMENT), DOCUMENT), (column_called(rows.column_names, ID), ID)):
        if own is None or role not in data.column_names:
            continue
        keys, wanted = ([plain(str(value)) for value in column_values(*each)] for each in ((rows, own), (data, role)))
        if keys[: len(wanted)] == wanted:
            return summaries[: len(wanted)]
        found: dict[str, set[str | None]] = {}
        for key, summary in zip(keys, summaries, strict=True):
            found.setdefault(key, set()).add(summary)
        counts = [len(found.get(key, ())) for key in wanted]
        if set(counts) == {1}:
            return [next(iter(found[key])) for key in wanted]
        if role == DOCUMENT and 0 in counts:  # two files may number different documents alike
            raise InputError(
                f"It has 0 summaries for the document of row {counts.index(0)}. If its documents are the same ones "
                f"in another form, remove its column {own!r} to match by id or place."
            )
        row = next(row for row, count in enumerate(counts) if count != 1)
        problem = problem or f"It has {counts[row]} summaries for the {role} of row {row}, and needs one."
    if problem:
        raise InputError(problem)
    return summaries


def is_guarded(system: Any) -> bool:
    if isinstance(system, Summarizer):
        return bool(system.guard)
    return isinstance(system, str | Path) and str(system).startswith(GUARDED)


def picks_sentences(name: str) -> bool:
    """It raises for a name that is no model's, so ask before any long work."""
    name = name.removeprefix(GUARDED)
    return bool(baseline(name)) or is_extractive(name)


def written_summaries(
    system: str | Path | Summarizer, data: Dataset, decoding: Mapping[str, Any], lang: str | None, cache_dir: Any
) -> list[str]:
    if not isinstance(system, Summarizer):
        name, options = str(system), _NEUTRAL | dict(decoding)
        options |= {"input_format": InputFormat(max_source_tokens=options.pop("max_source_tokens")), "in_parts": False}
        if guard := is_guarded(system):
            options.pop("num_beams")  # the guard has a search of its own
        else:
            options = {"num_beam_groups": 1, "diversity_penalty": 0.0} | options
        system = Summarizer(
            name.removeprefix(GUARDED), guard=guard, lang=lang, **{} if picks_sentences(name) else options
        )
    return list(column_values(summarize_dataset(system, data, cache_dir=cache_dir), SUMMARY))
