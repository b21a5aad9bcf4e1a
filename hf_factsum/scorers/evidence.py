"""Finds the source sentences that bear on a claim."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

from hf_factsum.text.sentences import Span, sentence_spans
from hf_factsum.text.words import plain, words

_STEM = 5  # letters: enough to tell words apart, few enough to match most inflected forms
_LONGEST = 600  # characters; text without full stops is taken in pieces of this size


def stems(text: str, lang: str) -> set[str]:
    """Czech's negation prefix goes, so that a claim finds the sentence that says its opposite."""
    found = (word.removeprefix("ne") if lang == "cs" and len(word) > 4 else word for word in words(text))
    return {word if word.isdigit() else word[:_STEM] for word in found}


def passages(text: str, lang: str) -> list[Span]:
    """The sentences, with any that is too long for a model in pieces."""
    pieces = []
    for start, stop in sentence_spans(text, lang):
        while stop - start > _LONGEST:
            middle = start + min(_LONGEST, (stop - start) // 2 + 40)  # leaves no scrap at the end
            space = text.rfind(" ", start + _LONGEST // 3, middle)
            end = space if space > 0 else middle
            pieces.append(Span(start, end))
            start = end + (space > 0)
        pieces.append(Span(start, stop))
    return pieces


class SourceIndex:
    """A source's sentences by the words in them, built once for all of its summaries."""

    def __init__(self, text: str, lang: str) -> None:
        self.text, self.lang, self.spans = text, lang, passages(text, lang)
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
            if not spans or span.end - span.start <= characters:
                spans.append(span)
                characters -= span.end - span.start
        return sorted(spans)

    def stems_in(self, spans: list[Span]) -> set[str]:
        return stems(self.premise(spans), self.lang)

    def premise(self, spans: list[Span]) -> str:
        return plain(" ".join(self.text[start:end] for start, end in spans))
