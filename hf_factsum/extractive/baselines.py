"""Extractors that need no training."""

import sys
from collections.abc import Sequence
from functools import cache

import numpy as np
import regex
from scipy import sparse

from hf_factsum.errors import InputError
from hf_factsum.extractive.labels import oracle_sentences
from hf_factsum.extractive.selection import Extractor, Selection, best_first
from hf_factsum.scorers.evidence import stem
from hf_factsum.scorers.rouge import Rouge
from hf_factsum.text.sentences import Sentences
from hf_factsum.text.words import words

_DAMPING, _TOLERANCE = 0.85, 1e-10


class First(Extractor):
    """The opening sentences."""

    name, selection, gaps = "first", Selection(block_trigrams=False), False

    def order(self, documents: list[Sentences], references: Sequence[str] | None) -> list[list[int]]:
        return [list(range(len(document.spans))) for document in documents]


class TextRank(Extractor):
    """PageRank over the content words that sentences share (Mihalcea and Tarau, 2004)."""

    name = "textrank"

    def order(self, documents: list[Sentences], references: Sequence[str] | None) -> list[list[int]]:
        return [best_first(text_rank(document)) for document in documents]


class Oracle(Extractor):
    """Each reference sentence's best match by mean ROUGE: a ceiling to compare with, since it reads the reference."""

    name, selection = "oracle", Selection(sys.maxsize, block_trigrams=False)

    def order(self, documents: list[Sentences], references: Sequence[str] | None) -> list[list[int]]:
        if references is None:
            raise InputError("The oracle needs reference summaries.")
        texts, langs = [each.texts for each in documents], [each.lang for each in documents]
        return oracle_sentences(texts, list(references), langs, Rouge(), "match")

    def note(self, document: Sentences, order: list[int]) -> str:
        return "" if order else "The reference is empty."


def baseline(name: str) -> Extractor | None:
    """The baseline of that name, in any case. `lead-2` is `first` with two sentences."""
    if lead := regex.fullmatch(r"(?:lead|first)-(\d+)", name.lower()):
        first = First()
        first.selection = first.selection.changed(int(lead[1]), None, None)
        return first
    return next((kind() for kind in (First, TextRank, Oracle) if kind.name == name.lower()), None)


def text_rank(document: Sentences) -> list[float]:
    """A sentence that repeats an earlier one gets 0 and lends no weight, or boilerplate would win."""
    stop, first_place = _stop_words(document.lang), dict[tuple[str, ...], int]()
    for place, text in enumerate(document.texts):
        first_place.setdefault(tuple(words(text)), place)
    stems = [{stem(word, document.lang) for word in tokens if word not in stop} for tokens in first_place]
    ranks = np.zeros(len(document.spans))
    if stems:
        ranks[list(first_place.values())] = _page_rank(similarities(stems))
    return ranks.round(9).tolist()


def similarities(sentences: list[set[str]]) -> sparse.csr_array:
    """Shared words over the sum of the logarithms of both lengths. A length counts one more, so that none is 0."""
    numbers: dict[str, int] = {}
    columns = [numbers.setdefault(word, len(numbers)) for each in sentences for word in each]
    sizes = np.array(list(map(len, sentences)))
    has = sparse.csr_array((np.ones(len(columns)), columns, [0, *sizes.cumsum()]), (len(sentences), len(numbers)))
    shared, logs = (has @ has.T).tocoo(), np.log1p(sizes)
    shared.data *= (shared.row != shared.col) / (logs[shared.row] + logs[shared.col])
    return shared.tocsr()


def _page_rank(weights: sparse.csr_array) -> np.ndarray:
    totals = weights.sum(1)
    totals[totals == 0] = 1
    ranks, previous = np.ones(len(totals)), np.zeros(len(totals))
    while np.abs(ranks - previous).max() > _TOLERANCE:
        ranks, previous = 1 - _DAMPING + _DAMPING * (weights @ (ranks / totals)), ranks
    return ranks


@cache
def _stop_words(lang: str) -> set[str]:
    from spacy.util import get_lang_class  # slow to import

    try:
        return set(get_lang_class(lang).Defaults.stop_words)
    except ImportError:
        return set()
