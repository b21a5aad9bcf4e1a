"""PageRank over the content words that sentences share (Mihalcea and Tarau, 2004)."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy import sparse

from hf_factsum.scorers.evidence import stem
from hf_factsum.text.words import words

_DAMPING, _TOLERANCE = 0.85, 1e-10


def text_rank(sentences: Sequence[str], lang: str) -> list[float]:
    """A sentence that repeats an earlier one gets 0 and lends no weight, or boilerplate would win."""
    stop, first_place = _stop_words(lang), dict[tuple[str, ...], int]()
    for place, text in enumerate(sentences):
        first_place.setdefault(tuple(words(text)), place)
    stems = [{stem(word, lang) for word in tokens if word not in stop} for tokens in first_place]
    ranks = np.zeros(len(sentences))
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
