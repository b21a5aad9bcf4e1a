"""Language detection."""

from collections import Counter
from collections.abc import Iterable
from itertools import islice

import py3langid

from hf_factsum.errors import InputError
from hf_factsum.text.words import tidy

_MISTAKEN = {"cz": "cs", "ces": "cs", "cze": "cs", "eng": "en", "us": "en", "gb": "en"}
_ENGLISH_WORDS, _CHARACTERS_PER_ENGLISH_WORD = (" the ", " and ", " that ", " with ", " from ", " his ", " you "), 130
_ENOUGH, _SAMPLE = 2000, 50  # characters of a text, and texts of a data set


def detect_language(text: str) -> str:
    """An ISO 639 code, such as `en` or `cs`."""
    opening = tidy(text[:_ENOUGH])
    # The library takes longer than labelling a document does, and most English needs no second look.
    if sum(map(opening.count, _ENGLISH_WORDS)) >= max(5, len(opening) / _CHARACTERS_PER_ENGLISH_WORD):
        return "en"
    return str(py3langid.classify(opening)[0])


def check_language(lang: str | None) -> str | None:
    if lang is not None and not (isinstance(lang, str) and lang.isalpha() and lang.islower() and len(lang) in (2, 3)):
        raise InputError(f"`lang` must be an ISO 639 code such as en or cs, not {lang!r}.")
    if lang in _MISTAKEN:
        raise InputError(f"`lang` is {lang!r}. Use the two-letter code {_MISTAKEN[lang]!r}.")
    return lang


def main_languages(documents: Iterable[str]) -> list[str]:
    """By the first documents: the most common language, and any other that is more than a stray."""
    counts = Counter(map(detect_language, islice(documents, _SAMPLE)))
    return [
        lang for place, (lang, count) in enumerate(counts.most_common()) if not place or count > counts.total() / 10
    ]
