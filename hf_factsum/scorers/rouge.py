"""ROUGE (Lin, 2004) for any script: no stemming and no stop words."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property, partial
from itertools import chain, pairwise, repeat
from typing import Any, Literal, get_args

import numpy as np
from rapidfuzz.distance import LCSseq
from rapidfuzz.process import cdist

from hf_factsum.errors import unknown
from hf_factsum.scorers.base import Group, GroupScorer, Table
from hf_factsum.scorers.subsequences import union_words
from hf_factsum.scorers.texts import REFERENCES, SOURCES
from hf_factsum.text.words import ascii_words, words, words_and_marks

_KEYS = ("rouge", "rouge1", "rouge2", "rougeL", "rougeLsum")
_TOKENS = {"words": words, "raw": words_and_marks, "ascii": ascii_words}
Measure = Literal["fmeasure", "precision", "recall"]
MEASURES = get_args(Measure)


def measured(measure: Measure, hits: Any, summary_size: Any, target_size: Any) -> Any:
    """For numbers, or arrays of them."""
    if measure == "fmeasure":
        size = (summary_size + target_size) / 2
    else:
        size = summary_size if measure == "precision" else target_size
    return hits / (abs(size) + (hits == 0))


class SharedGrams:
    """Texts as strings with a character for each n-gram that some target has, for rapidfuzz to compare in bulk."""

    def __init__(self, targets: list[list[str]], texts: list[list[str]], size: int) -> None:
        grams: Any = iter if size == 1 else pairwise
        code = {gram: chr(place) for place, gram in enumerate(dict.fromkeys(chain(*map(grams, targets))))}.get
        self.targets, self.texts = (
            ["".join(filter(None, map(code, grams(text)))) for text in side] for side in (targets, texts)
        )
        self.sorted_texts = ["".join(sorted(text)) if len(text) > 1 else text for text in self.texts]
        self.target_sizes, self.sizes = (np.array(list(map(len, side))) - size + 1 for side in (targets, texts))


def overlaps(targets: list[str], sorted_texts: list[str]) -> Any:
    """[targets, texts]: the characters in common, which in sorted strings are their longest common subsequence."""
    return cdist(["".join(sorted(target)) for target in targets], sorted_texts, scorer=LCSseq.similarity)


class _Text:
    """One text in tokens, worked out once for all that it is compared with."""

    def __init__(self, text: str, tokens: str) -> None:
        self.lines = list(map(_TOKENS[tokens], text.split("\n")))
        self.words = self.lines[0] if len(self.lines) == 1 else list(chain(*self.lines))

    @cached_property
    def with_breaks(self) -> list[str]:
        return list(chain(*chain(*zip(repeat("\n"), self.lines))))


@dataclass
class Rouge(GroupScorer):
    """`rouge` is the mean of ROUGE-1, -2 and -L, as in the thesis. ROUGE-Lsum takes each line for a sentence.

    Attributes:
        measure: `fmeasure`, `precision` or `recall`.
        tokens: `words`; `raw`, which counts punctuation too; or `ascii`, which is `rouge_score`'s.
        against: `references`, or `sources`; precision against the source is the share that is copied.
    """

    keys: tuple[str, ...] = field(default=_KEYS)
    measure: Measure = "fmeasure"
    tokens: Literal["words", "raw", "ascii"] = "words"
    against: Literal["references", "sources"] = "references"

    def __post_init__(self) -> None:
        for kind, value, valid in (
            ("`measure`", self.measure, MEASURES),
            ("`tokens`", self.tokens, tuple(_TOKENS)),
            ("`against`", self.against, (REFERENCES, SOURCES)),
            *(("ROUGE variant", key, _KEYS) for key in self.keys),
        ):
            if value not in valid:
                raise unknown(kind, value, valid)
        self.needs = (self.against,)

    def settings(self) -> Any:
        return ["rouge", asdict(self)]

    def tables(self, tables: Sequence[Table]) -> list[list[list[float]]]:
        if self.keys[0] == "rougeLsum":
            return super().tables(tables)
        return [self._table(*table) if all(table) else [[] for _ in table.targets] for table in tables]

    def _table(self, targets: Sequence[str], sentences: Sequence[str]) -> list[list[float]]:
        tokens = [list(map(_TOKENS[self.tokens], side)) for side in (targets, sentences)]
        one, two = (SharedGrams(tokens[0], tokens[1], size) for size in (1, 2))
        values = {
            key: measured(self.measure, hits, grams.sizes, grams.target_sizes[:, None])
            for key, grams, hits in (
                ("rouge1", one, overlaps(one.targets, one.sorted_texts)),
                ("rouge2", two, overlaps(two.targets, two.sorted_texts)),
                ("rougeL", one, cdist(one.targets, one.texts, scorer=LCSseq.similarity)),
            )
        }
        return (_mean(values) if self.keys[0] == "rouge" else values[self.keys[0]]).tolist()

    def score_groups(self, groups: list[Group]) -> Iterator[Sequence[float]]:
        for group in groups:
            target = _Text(group.target, self.tokens)
            for summary in group.summaries:
                values = self._values(_Text(summary, self.tokens), target)
                yield [values[key] for key in self.keys]

    def _values(self, summary: _Text, target: _Text) -> dict[str, float]:
        measure, lengths = partial(measured, self.measure), (len(summary.words), len(target.words))
        # Most of a source's words are not in the summary, and count only towards its length.
        own = Counter(summary.words)
        shared = list(filter({"\n", *own}.__contains__, target.with_breaks))
        values = {"rouge1": measure(_overlap(own, Counter(shared)), *lengths)}
        if "rouge2" in self.keys or "rouge" in self.keys:
            bigrams = Counter(pairwise(summary.words))
            hits = _overlap(bigrams, Counter(filter(bigrams.__contains__, pairwise(target.words))))
            values["rouge2"] = measure(hits, lengths[0] - 1, lengths[1] - 1)
        values["rougeL"] = values["rougeLsum"] = measure(LCSseq.similarity(summary.words, shared), *lengths)
        if "rougeLsum" in self.keys and len(summary.lines) + len(target.lines) > 2:
            values["rougeLsum"] = measure(_overlap(own, union_words(shared, summary.lines)), *lengths)
        if "rouge" in self.keys:
            values["rouge"] = _mean(values)
        return values


@dataclass
class RougeRaw(Rouge):
    """SumeCzech's ROUGE-RAW, which counts punctuation."""

    keys: tuple[str, ...] = _KEYS[1:]
    tokens: Literal["words", "raw", "ascii"] = "raw"


def _mean(values: dict[str, Any]) -> Any:
    return (values["rouge1"] + values["rouge2"] + values["rougeL"]) / 3


def _overlap(summary: Counter[Any], target: Counter[Any]) -> int:
    return sum(map(min, map(summary.get, target, repeat(0)), target.values()))
