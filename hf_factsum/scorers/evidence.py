"""Finds the source sentences that bear on a claim."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

from hf_factsum.text.sentences import Span, split
from hf_factsum.text.words import plain, tidy, words

_STEM = 5  # letters: enough to tell words apart, few enough to match most inflected forms


def stem(word: str, lang: str) -> str:
    """Czech's negation prefix goes, so that a claim finds the sentence that says its opposite."""
    word = word.removeprefix("ne") if lang == "cs" and len(word) > 4 else word
    return word if word.isdigit() else word[:_STEM]


def stems(text: str, lang: str) -> set[str]:
    return {stem(word, lang) for word in words(text)}


class SourceIndex:
    """A source's sentences by the words in them, built once for all of its summaries."""

    def __init__(self, text: str, lang: str) -> None:
        self.text, self.lang, self.spans = split(text, lang)
        self._sentences_with: dict[str, list[int]] = defaultdict(list)
        for number, (start, end) in enumerate(self.spans):
            for stem in stems(text[start:end], lang):
                self._sentences_with[stem].append(number)

    def search(self, claim: str, count: int) -> list[int]:
        """The numbers of up to `count` sentences that cover the claim's rarer words, the most useful first."""
        return list(islice(self._greedy(claim), count))

    def _greedy(self, claim: str) -> Iterator[int]:
        weights = {
            stem: math.log(1 + len(self.spans) / len(self._sentences_with[stem]))
            for stem in sorted(stems(claim, self.lang))
            if stem in self._sentences_with
        }
        left = list(range(len(self.spans)))
        while left:
            gains = [0.0] * len(self.spans)
            for stem, weight in weights.items():
                for number in self._sentences_with[stem]:
                    gains[number] += weight
            best = max(left, key=gains.__getitem__)
            left.remove(best)
            yield best
            # A covered word still breaks ties, so that the remaining places go to related sentences.
            for stem in weights:
                if best in self._sentences_with[stem]:
                    weights[stem] *= 0.2

    def fitting(self, numbers: Iterable[int], characters: int) -> list[Span]:
        """As many of these sentences as fit, by priority, in document order. The first always does."""
        spans: list[Span] = []
        for span in (self.spans[number] for number in dict.fromkeys(numbers) if 0 <= number < len(self.spans)):
            size = len(tidy(self.text[span.start : span.end]))
            if not spans or size <= characters:
                spans.append(span)
                characters -= size
        return sorted(spans)

    def stems_in(self, spans: list[Span]) -> set[str]:
        return stems(self.premise(spans), self.lang)

    def premise(self, spans: list[Span]) -> str:
        return plain(" ".join(self.text[start:end] for start, end in spans))
