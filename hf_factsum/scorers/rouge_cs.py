"""ROUGE-CS (Zvára, 2022), reconstructed from section 4.3 of Halama (2023)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from heapq import heappop, heappush
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

from hf_factsum.data.formats import read_lines
from hf_factsum.errors import InputError, unknown
from hf_factsum.scorers.base import Group
from hf_factsum.scorers.encoders import ModelScorer
from hf_factsum.scorers.rouge import MEASURES, Measure, measured
from hf_factsum.scorers.texts import REFERENCES
from hf_factsum.scorers.word_vectors import WordVectors
from hf_factsum.text import czech
from hf_factsum.text.czech import Term, term
from hf_factsum.text.numbers import TOKEN, number_value
from hf_factsum.text.words import plain, words

_SIZES = (1, 2, 3, 4)


@dataclass
class RougeCs(ModelScorer):
    """`hf_factsum/metrics/cards/rouge_cs.md` describes the method and the options."""

    vectors: Any = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    antonyms: Any = ()
    threshold: float = 0.5
    measure: Measure = "fmeasure"
    lang: str = "cs"

    def __post_init__(self) -> None:
        super().__post_init__()
        self.keys, self.needs = tuple(f"rouge_cs{size}" for size in _SIZES), (REFERENCES,)
        if self.measure not in MEASURES:
            raise unknown("`measure`", self.measure, MEASURES)
        if self.lang not in SUPPORTED_LANGUAGES:
            raise unknown("`lang`", self.lang, SUPPORTED_LANGUAGES)
        self._stop_words = czech.STOP_WORDS if self.lang == "cs" else frozenset()

    def settings(self) -> Any:
        is_default = self.vectors is RougeCs.vectors and not self.antonyms  # files can change under their names
        return super().settings() if is_default else None

    @cached_property
    def _vectors(self) -> WordVectors:
        return WordVectors(self.vectors, self.load)

    @cached_property
    def _antonyms(self) -> dict[str, set[str]]:
        pairs = self.antonyms
        if isinstance(pairs, str | Path):
            pairs = [words(line) for line in read_lines(Path(pairs)) if words(line)]
        opposites: dict[str, set[str]] = {}
        for pair in (*(czech.ANTONYMS if self.lang == "cs" else ()), *pairs):
            if isinstance(pair, str) or len(pair) != 2:
                raise InputError(f"`antonyms` must be pairs of words; {pair!r} is not.")
            first, second = (term(word.lower(), self.lang).lemma for word in pair)
            if first != second:
                opposites.setdefault(first, set()).add(second)
                opposites.setdefault(second, set()).add(first)
        return opposites

    def score_groups(self, groups: list[Group]) -> Iterator[Sequence[float]]:
        terms = {text: self._terms(text) for group in groups for text in (group.target, *group.summaries)}
        self._vectors.fetch([each.lemma for text in terms.values() for each in text])
        for group in groups:
            for summary in group.summaries:
                own, other = terms[summary], terms[group.target]
                yield self._scores(self._content(own, other), self._content(other, own))

    def _terms(self, text: str) -> list[Term]:
        return [
            Term(number_value(word, self.lang) or lemma, negated)
            for word in TOKEN.findall(plain(text).lower())
            for lemma, negated in [term(word, self.lang)]
        ]

    def _content(self, terms: list[Term], other: list[Term]) -> list[Term]:
        """A stop word stays if either text negates it: `byl` and `nebyl` are opposites."""
        negated = {each.lemma for each in (*terms, *other) if each.negated}
        return [each for each in terms if each.lemma not in self._stop_words or each.lemma in negated]

    def _scores(self, summary: list[Term], reference: list[Term]) -> list[float]:
        if not summary or not reference:
            return [0.0] * len(_SIZES)
        first, second = (np.array([each.lemma for each in terms]) for terms in (summary, reference))
        same = first[:, None] == second
        antonyms = np.zeros_like(same)
        for row, each in enumerate(summary):
            for antonym in self._antonyms.get(each.lemma, ()):
                antonyms[row] |= second == antonym
        similarity = np.where(same | antonyms, 1.0, self._vectors.similarity(first.tolist(), second.tolist()))
        one_negated = np.not_equal.outer([each.negated for each in summary], [each.negated for each in reference])
        other_number = np.char.isdigit(first)[:, None] & np.char.isdigit(second) & ~same
        opposite = (antonyms ^ one_negated) | other_number

        scores = []
        for size in _SIZES:
            counts = len(summary) - size + 1, len(reference) - size + 1
            if min(counts) < 1:
                scores.append(0.0)
                continue
            windows = [np.s_[shift : shift + counts[0], shift : shift + counts[1]] for shift in range(size)]
            strength = np.mean([similarity[window] for window in windows], 0)
            against = np.any([opposite[window] for window in windows], 0) | (strength < self.threshold)
            scores.append(measured(self.measure, _paired_total(strength, against), *counts))
        return scores


def _paired_total(strength: np.ndarray, against: np.ndarray) -> float:
    """Pairs n-grams one to one, the most similar first and agreement before opposition, and adds up their credit."""
    priority, total = strength - 1e-6 * against, 0.0
    taken, left = np.zeros(strength.shape[1], bool), min(strength.shape)
    # Each row waits with its best column, and looks again only if that is gone when its turn comes.
    waiting = sorted(zip((-priority.max(1)).tolist(), count(), priority.argmax(1).tolist(), strict=False))
    while left and waiting[0][0] < 0:
        _, row, column = heappop(waiting)
        if taken[column]:
            priority[row, taken] = -np.inf
            column = int(priority[row].argmax())
            heappush(waiting, (-priority.item(row, column), row, column))
        else:
            total += strength.item(row, column) * (-1 if against[row, column] else 1)
            taken[column], left = True, left - 1
    return total
