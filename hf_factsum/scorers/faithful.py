"""The `faithful` order of candidates: EFactSum's two tiers (Dixit et al., 2023), each ordered by how much they say."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache
from itertools import compress
from typing import Any

from hf_factsum.scorers.base import Scores, Texts
from hf_factsum.scorers.checker import FactChecker
from hf_factsum.scorers.rouge import Rouge
from hf_factsum.scorers.surface import Surface
from hf_factsum.text.words import words

_ROUGE, _LENGTH, _DETAILS, _COPYING, _REPEATS = 2.0, 0.5, 0.45, -0.35, -1.0  # weights; the checker's is 1
_USUAL_WORDS, _WORDS_PER_DETAIL = 20, 3  # in place of a reference; and in a summary that is full of details
_SURE = 0.8  # a higher score from the checker mostly means a closer copy
_LOOP = 0.2  # with this share of repeated trigrams, a summary goes round in circles
_ENOUGH = 0.4  # of the reference's length; the upper tier would otherwise go to whatever says least
_TIER = 6.0  # more than all the rest can add up to


@dataclass
class Faithful(FactChecker):
    """Supported summaries first. docs/metrics.md has the formula. It takes the checker's options, with `fast` on."""

    fast: bool = True

    def __post_init__(self) -> None:
        super().__post_init__()
        self._checker = FactChecker(**asdict(self))
        self.keys = ("faithful", *self._checker.keys)

    def settings(self) -> Any:
        constants = _ROUGE, _LENGTH, _DETAILS, _COPYING, _REPEATS, _SURE, _LOOP, _ENOUGH, _TIER
        return [self.keys, self._checker.settings(), *constants]

    def compute(self, summaries: Sequence[str], sources: Texts, references: Texts) -> Scores:
        assert sources is not None
        references = references or [""] * len(sources)
        surface = cache(lambda source: Surface(source, self.lang))
        measures = [surface(source).measure(text) for source, text in zip(sources, summaries, strict=True)]
        # As in the guard, a name or number that the source lacks is not put to the models. Nor is a loop.
        asked = [not each["unsupported_details"] and each["repeated_trigrams"] < _LOOP for each in measures]
        answers = self._checker.score(*(list(compress(texts, asked)) for texts in (summaries, sources)))
        checked = {key: _spread(values, asked) for key, values in answers.items()}
        targets = [own if words(own) else source for source, own in zip(sources, references, strict=True)]
        rouge = Rouge(keys=("rouge",))(summaries, references=targets)
        rows = zip(checked["supported"], checked["factsum"], rouge, measures, summaries, references, strict=True)
        return {"faithful": [_value(*row) for row in rows], **checked}


def _spread(values: list[float], asked: list[bool]) -> list[float]:
    given = iter(values)
    return [next(given) if each else 0.0 for each in asked]


def _value(
    supported: float, score: float, rouge: float, measure: dict[str, float], summary: str, reference: str
) -> float:
    """The checker alone would favour a summary that says nothing, or copies, and length alone one that repeats."""
    length = len(words(reference)) or _USUAL_WORDS
    details = measure["supported_details"] * _WORDS_PER_DETAIL
    content = [word for word in words(summary) if len(word) > 3]
    return (
        _TIER * supported * (measure["words"] >= _ENOUGH * length)
        + min(score, _SURE)
        + _ROUGE * rouge
        + _LENGTH * min(1, measure["words"] / length)
        + _DETAILS * min(1, details / length)
        + _COPYING * measure["copied_bigrams"]
        + _REPEATS * (len(content) - len(set(content))) / max(1, measure["words"])
    )
