"""Checks the lists of texts that users pass to a scorer."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from hf_factsum.errors import InputError
from hf_factsum.text.limit import require_size

SOURCES, REFERENCES = "sources", "references"


def check_summaries(name: str, texts: Any, missing: str | None = None) -> list[str]:
    """`missing` stands in for None, which is otherwise refused."""
    return [_text(name, row, missing if text is None else text) for row, text in enumerate(_rows(name, texts, None))]


def check_targets(name: str, texts: Any, summaries: Sequence[str], needed: bool = True) -> list[str]:
    """One for each summary. A needed one may be empty only beside an empty summary, which scores 0 anyway."""
    rows = enumerate(_rows(name, texts, len(summaries)))
    return [_text(name, row, text, needed and bool(summaries[row].strip())) for row, text in rows]


def check_references(references: Any, summaries: Sequence[str], needed: bool) -> list[list[str]]:
    """One or more for each summary."""
    rows = _rows(REFERENCES, references, len(summaries))
    groups = [(list(each) or [""]) if isinstance(each, list | tuple | np.ndarray) else [each] for each in rows]
    return [
        [_text(REFERENCES, row, text, needed and bool(summaries[row].strip())) for text in group]
        for row, group in enumerate(groups)
    ]


def _rows(name: str, texts: Any, count: int | None) -> list[Any]:
    if isinstance(texts, str) or not isinstance(texts, Iterable):
        raise InputError(f"`{name}` must be a list of texts, not {'one text' if isinstance(texts, str) else texts}.")
    rows = list(texts)
    if count is not None and len(rows) != count:
        raise InputError(f"There are {count} summaries but {len(rows)} `{name}`.")
    return rows


def _text(name: str, row: int, text: Any, needed: bool = False) -> str:
    if not isinstance(text, str):
        raise InputError(f"`{name}`, row {row}: expected text, got {type(text).__name__}.")
    if needed and (not text or text.isspace()):
        raise InputError(f"`{name}`, row {row}: the text is empty.")
    return require_size(text, f"`{name}`, row {row}: the text")
