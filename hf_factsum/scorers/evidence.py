"""Finds the source sentences that bear on a claim."""

import math
from collections import defaultdict

from hf_factsum.text.sentences import Span, sentence_spans
from hf_factsum.text.words import plain, words

_STEM = 5  # letters: enough to tell words apart, few enough to match most inflected forms
_LONGEST = 600  # characters; text without full stops is searched in pieces of this size


def _stems(text: str) -> set[str]:
    return {word if word.isdigit() else word[:_STEM] for word in words(text)}


def _pieces(text: str, span: Span) -> list[Span]:
    start, pieces = span.start, []
    while span.end - start > _LONGEST:
        space = text.rfind(" ", start + _LONGEST // 2, start + _LONGEST)
        end = space if space > 0 else start + _LONGEST
        pieces.append(Span(start, end))
        start = end + (space > 0)
    return [*pieces, Span(start, span.end)]


class SourceIndex:
    """A source's sentences by the words in them, built once for all of its summaries."""

    def __init__(self, text: str, lang: str) -> None:
        self.text = text
        self.spans = [piece for span in sentence_spans(text, lang) for piece in _pieces(text, span)]
        self._sentences_with: dict[str, list[int]] = defaultdict(list)
        for number, (start, end) in enumerate(self.spans):
            for stem in _stems(text[start:end]):
                self._sentences_with[stem].append(number)

    def evidence(self, claim: str, count: int) -> list[Span]:
        """Up to `count` sentences that cover the claim's rarer words, picked greedily, the most useful first."""
        weights = {
            stem: math.log(1 + len(self.spans) / len(self._sentences_with[stem]))
            for stem in sorted(_stems(claim))
            if stem in self._sentences_with
        }
        chosen: list[int] = []
        while len(chosen) < min(count, len(self.spans)):
            gains = [0.0] * len(self.spans)
            for stem, weight in weights.items():
                for number in self._sentences_with[stem]:
                    gains[number] += weight
            best = max((number for number in range(len(gains)) if number not in chosen), key=gains.__getitem__)
            chosen.append(best)
            # A covered word still breaks ties, so that the remaining places go to related sentences.
            for stem in weights:
                if best in self._sentences_with[stem]:
                    weights[stem] *= 0.2
        return [self.spans[number] for number in chosen]

    def premise(self, spans: list[Span]) -> str:
        """The sentences as one passage, in document order."""
        return plain(" ".join(self.text[start:end] for start, end in sorted(spans)))
