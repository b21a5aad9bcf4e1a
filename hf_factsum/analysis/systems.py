"""From whatever is compared to one summary for each row."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from datasets import Dataset

from hf_factsum.data.columns import DOCUMENT, SUMMARY, column_values, dataset_columns, require_text
from hf_factsum.data.reading import FORMATS, file_format, read_dataset
from hf_factsum.errors import InputError
from hf_factsum.extractive.baselines import baseline
from hf_factsum.extractive.loading import is_extractive
from hf_factsum.scorers.base import check_summaries
from hf_factsum.seq2seq.input_format import InputFormat
from hf_factsum.summarizer.dataset import summarize_dataset
from hf_factsum.summarizer.summarizer import Summarizer
from hf_factsum.text.words import plain

GUARDED = "guarded:"
# Every setting that checkpoints commonly differ in, so that none of theirs counts.
DECODING = {
    "max_source_tokens": 512,
    "max_new_tokens": 128,
    "num_beams": 4,
    "do_sample": False,
    "length_penalty": 1.0,
    "early_stopping": False,
    "no_repeat_ngram_size": 3,
    "repetition_penalty": 1.0,
}


def given_summaries(name: str, system: Any, data: Dataset) -> list[str] | None:
    """Those of a list, a data set or a file. None for a system that has yet to write them."""
    if isinstance(system, str | Path) and file_format(Path(system)) in FORMATS:
        system = read_dataset(system)
    try:
        if isinstance(system, Dataset):
            system = _matched(system, data)
        if isinstance(system, str | Path | Summarizer):
            return None
        texts = check_summaries("summaries", system, missing="")
        if len(texts) != len(data):
            raise InputError(f"There are {len(data):,} documents but {len(texts):,} summaries.")
    except InputError as error:
        raise InputError(f"The system {name!r}: {error}") from error
    return texts


def _matched(rows: Dataset, data: Dataset) -> Sequence[str | None]:
    """By document, or else by id, or else by place."""
    columns = dataset_columns(rows, (SUMMARY,))
    require_text(rows, columns[SUMMARY], optional=True)
    summaries = list(column_values(rows, columns[SUMMARY]))
    own, role = (columns[DOCUMENT], DOCUMENT) if DOCUMENT in columns else ("id", "id")
    if own not in rows.column_names or role not in data.column_names:
        return summaries
    keys, wanted = ([plain(str(value)) for value in column_values(*each)] for each in ((rows, own), (data, role)))
    if keys[: len(wanted)] == wanted:
        return summaries[: len(wanted)]
    found: dict[str, set[str | None]] = {}
    for key, summary in zip(keys, summaries, strict=True):
        found.setdefault(key, set()).add(summary)
    for row, key in enumerate(wanted):
        if len(found.get(key, ())) != 1:
            raise InputError(f"It has {len(found.get(key, ()))} summaries for the {role} of row {row}, and needs one.")
    return [next(iter(found[key])) for key in wanted]


def picks_sentences(name: str) -> bool:
    """It raises for a name that is no model's, so ask before any long work."""
    name = name.removeprefix(GUARDED)
    return bool(baseline(name)) or is_extractive(name)


def written_summaries(
    system: str | Path | Summarizer, data: Dataset, decoding: Mapping[str, Any], lang: str | None, cache_dir: Any
) -> list[str]:
    if not isinstance(system, Summarizer):
        name, options = str(system), dict(decoding)
        options |= {"input_format": InputFormat(max_source_tokens=options.pop("max_source_tokens")), "in_parts": False}
        if guard := name.startswith(GUARDED):
            options.pop("num_beams")  # the guard has a search of its own
        system = Summarizer(
            name.removeprefix(GUARDED), guard=guard, lang=lang, **{} if picks_sentences(name) else options
        )
    return list(column_values(summarize_dataset(system, data, cache_dir=cache_dir), SUMMARY))
