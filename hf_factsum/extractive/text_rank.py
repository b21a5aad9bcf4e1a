"""PageRank over the content words that sentences share (Mihalcea and Tarau, 2004)."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from itertools import chain

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from hf_factsum.scorers.evidence import stem
from hf_factsum.text.words import words

_DAMPING, _TOLERANCE = 0.85, 1e-13
Product = Callable[[np.ndarray], np.ndarray]


def text_rank(sentences: Sequence[str], lang: str) -> list[float]:
    """A sentence that repeats an earlier one gets 0 and lends no weight, or boilerplate would win."""
    stop, first_place = _stop_words(lang), dict[tuple[str, ...], int]()
    for place, text in enumerate(sentences):
        first_place.setdefault(tuple(words(text)), place)
    stems = [{stem(word, lang) for word in tokens if word not in stop} for tokens in first_place]
    ranks = np.zeros(len(sentences))
    if stems:
        ranks[list(first_place.values())] = _page_rank(_weights(stems), len(stems))
    return ranks.round(9).tolist()


def _weights(sentences: list[set[str]]) -> Product:
    """Multiplies by the graph's matrix: shared words over the sum of the logarithms of both lengths, each plus 1.

    The matrix would grow with the square of the document. Sentences of one length share their divisors, so the product
    goes through a table of words by lengths instead.
    """
    uses, sizes = Counter(chain(*sentences)), list(map(len, sentences))
    numbers = {word: number for number, word in enumerate(sorted(word for word, n in uses.items() if n > 1))}
    pairs = sorted((row, numbers[word]) for row, each in enumerate(sentences) for word in each if word in numbers)
    rows, shared = np.array(pairs, int).reshape(-1, 2).T
    lengths, length_of = np.unique(np.log1p(sizes).clip(np.log(2)), return_inverse=True)
    divisors, cells = 1 / (lengths[:, None] + lengths), shared * len(lengths) + length_of[rows]
    with_itself = divisors.diagonal()[length_of[rows]]

    def product(values: np.ndarray) -> np.ndarray:
        table = np.bincount(cells, values[rows], len(numbers) * len(lengths)).reshape(-1, len(lengths)) @ divisors
        return np.bincount(rows, table.ravel()[cells] - with_itself * values[rows], len(sentences))

    return product


def _page_rank(weights: Product, count: int) -> np.ndarray:
    """Solves `ranks = 1 - d + d * W (ranks / totals)`. Scaled by the totals' roots, that system is symmetric."""
    totals = weights(np.ones(count))
    roots = np.sqrt(np.where(totals > 0, totals, 1))
    system = LinearOperator((count, count), lambda x: x - _DAMPING * weights(x / roots) / roots, dtype=float)
    return cg(system, (1 - _DAMPING) / roots, rtol=_TOLERANCE)[0] * roots


@cache
def _stop_words(lang: str) -> set[str]:
    from spacy.util import get_lang_class  # slow to import

    try:
        return set(get_lang_class(lang).Defaults.stop_words)
    except ImportError:
        return set()
